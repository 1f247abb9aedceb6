if(NOT sycl IN_LIST WEFT_BACKENDS)
  return()
endif()

list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_flags)
list(APPEND mpi_flags -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX)
list(JOIN mpi_flags "\n" lines)
file(APPEND ${PROJECT_BINARY_DIR}/sycl/compile_flags.txt "${lines}\n")

set(mpi_link ${MPI_C_LIBRARIES})
foreach(library IN LISTS MPI_C_LIBRARIES)
  cmake_path(GET library PARENT_PATH folder)
  list(APPEND mpi_link -Wl,-rpath,${folder})
endforeach()

weft_add_sycl_target(example-sycl-halo examples/bin/example-sycl-halo
  SOURCES halo.cpp FLAGS ${mpi_flags} LIBRARIES weft weft-mpi LINK ${mpi_link})
add_dependencies(example-sycl-halo weft-sycl)
weft_add_test(sycl.example.halo RANKS 2 LABELS sycl
  COMMAND ${PROJECT_BINARY_DIR}/examples/bin/example-sycl-halo)

weft_add_sycl_target(heat-sycl lib/heat-sycl.so SOURCES heat.cpp FLAGS ${mpi_flags})
add_dependencies(heat-problem weft-sycl heat-sycl)
