# ScaLAPACK is built for one MPI, and Debian names its libraries after that.
include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_C)
check_symbol_exists(OPEN_MPI mpi.h WEFT_MPI_IS_OPEN_MPI)
set(scalapack scalapack-mpich)
if(WEFT_MPI_IS_OPEN_MPI)
  set(scalapack scalapack-openmpi)
endif()
find_library(WEFT_SCALAPACK ${scalapack} DOC "A ScaLAPACK for this MPI, to test against")

if(NOT WEFT_SCALAPACK)
  weft_add_test(cpu.contract-pdgemm LABELS cpu
    COMMAND sh -c "echo 'skipped: lib${scalapack} was not found (set WEFT_SCALAPACK)' && exit 77")
  return()
endif()

add_library(pdgemm-pair STATIC pair.c)
target_include_directories(pdgemm-pair PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pdgemm-pair PUBLIC weft-mpi ${WEFT_SCALAPACK} m)

add_executable(pdgemm-agreement agreement.c)
target_link_libraries(pdgemm-agreement PRIVATE pdgemm-pair)
foreach(backend IN LISTS WEFT_BACKENDS)
  weft_add_test(${backend}.contract-pdgemm RANKS 4 LABELS ${backend}
    ENVIRONMENT WEFT_BACKEND=${backend} OPENBLAS_NUM_THREADS=1
    COMMAND $<TARGET_FILE:pdgemm-agreement>)
endforeach()
