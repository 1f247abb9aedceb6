# Finds Intel's DPC++ compiler, and oneMKL beside it or at MKLROOT, and adds sycl to WEFT_BACKENDS.
# CMake has one C++ compiler a build, and that stays the system's, so SYCL has commands of its own.

if(NOT WEFT_SYCL)
  return()
endif()

find_program(WEFT_SYCL_COMPILER NAMES icpx HINTS ENV CMPLR_ROOT PATH_SUFFIXES bin
             DOC "A DPC++ compiler: icpx, or the open-source clang++ that takes -fsycl")
if(NOT WEFT_SYCL_COMPILER AND WEFT_SYCL STREQUAL "AUTO")
  message(STATUS "No icpx: building without the SYCL back end")
  return()
elseif(NOT WEFT_SYCL_COMPILER)
  message(FATAL_ERROR "WEFT_SYCL is ON, but icpx is not on PATH. Set WEFT_SYCL_COMPILER.")
endif()

file(REAL_PATH ${WEFT_SYCL_COMPILER} sycl_prefix)
cmake_path(GET sycl_prefix PARENT_PATH sycl_prefix)
cmake_path(GET sycl_prefix PARENT_PATH sycl_prefix)

# The oldest release whose extensions the back end has been built with.
file(WRITE ${PROJECT_BINARY_DIR}/sycl/probe.cpp "#include <sycl/version.hpp>
#if __LIBSYCL_MAJOR_VERSION < 8\n#error weft needs DPC++ 2025 or later\n#endif\n")
execute_process(COMMAND ${WEFT_SYCL_COMPILER} -fsycl -fsyntax-only probe.cpp
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/sycl RESULT_VARIABLE failed ERROR_VARIABLE cause)
if(failed AND WEFT_SYCL STREQUAL "AUTO")
  message(STATUS "${WEFT_SYCL_COMPILER} can't build the SYCL back end: ${cause}")
  return()
elseif(failed)
  message(FATAL_ERROR "${WEFT_SYCL_COMPILER} can't build the SYCL back end: ${failed} ${cause}")
endif()
list(APPEND WEFT_BACKENDS sycl)

# icpx relaxes floating point unless told not to. One image a kernel keeps each JIT run short.
set(WEFT_SYCL_FLAGS "" CACHE STRING "More flags for the SYCL compiler, such as -fsycl-targets=...")
separate_arguments(sycl_driver UNIX_COMMAND "${WEFT_SYCL_FLAGS}")
list(PREPEND sycl_driver -fsycl -fsycl-device-code-split=per_kernel -ffp-model=precise -O2)
set(sycl_flags -std=c++17 -fPIC -fvisibility=hidden -fno-sycl-id-queries-fit-in-int
               -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla)
if(WEFT_WERROR)
  list(APPEND sycl_flags -Werror)
endif()
foreach(folder include src backends tool tests)
  list(APPEND sycl_flags -I${PROJECT_SOURCE_DIR}/${folder})
endforeach()

option(WEFT_ONEMKL "Let the SYCL back end multiply with oneMKL, where it is found" ON)
function(weft_find_onemkl)
  set(hints HINTS ${MKLROOT} ENV MKLROOT ${sycl_prefix} NO_DEFAULT_PATH)
  find_path(WEFT_ONEMKL_INCLUDE_DIR oneapi/mkl/blas.hpp ${hints} PATH_SUFFIXES include)
  set(libraries)
  # Intel's Python packages have only the versioned names.
  foreach(part sycl_blas.so.5 intel_ilp64.so.2 sequential.so.2 core.so.2)
    string(REGEX MATCH "^[^.]+" name ${part})
    find_library(WEFT_ONEMKL_${name} NAMES mkl_${name} libmkl_${part} ${hints} PATH_SUFFIXES lib)
    if(NOT WEFT_ONEMKL_${name} OR NOT WEFT_ONEMKL_INCLUDE_DIR)
      return()
    endif()
    list(APPEND libraries ${WEFT_ONEMKL_${name}})
  endforeach()
  cmake_path(GET WEFT_ONEMKL_core PARENT_PATH folder)
  # Unlike a run path, an old-style one also leads oneMKL's libraries to the compiler's.
  set(WEFT_ONEMKL_LINK -Wl,--no-as-needed,--disable-new-dtags,-rpath,${folder} ${libraries}
      PARENT_SCOPE)
endfunction()
if(WEFT_ONEMKL)
  weft_find_onemkl()
endif()
if(WEFT_ONEMKL_LINK)
  list(APPEND sycl_flags -DWEFT_HAVE_ONEMKL -DMKL_ILP64 -isystem${WEFT_ONEMKL_INCLUDE_DIR})
  message(STATUS "SYCL: ${WEFT_SYCL_COMPILER}, with oneMKL in ${WEFT_ONEMKL_INCLUDE_DIR}")
else()
  message(STATUS "SYCL: ${WEFT_SYCL_COMPILER}, without oneMKL")
endif()

# For clang-tidy and editors.
list(JOIN sycl_flags "\n" lines)
file(WRITE ${PROJECT_BINARY_DIR}/sycl/compile_flags.txt "-fsycl\n${lines}\n")

# A toolchain that brings a newer libstdc++ than the system's needs it. The loader looks for this
# link, and loads it ahead of any plugin that would bring in the system's.
function(weft_find_libstdcxx compiler result)
  execute_process(COMMAND ${compiler} -print-file-name=libstdc++.so.6
                  OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH "${path}" path)
  string(REGEX MATCH "[0-9][0-9.]*$" version "${path}")
  set(${result} ${path} PARENT_SCOPE)
  set(${result}_version "${version}" PARENT_SCOPE)
endfunction()
weft_find_libstdcxx(${WEFT_SYCL_COMPILER} theirs)
weft_find_libstdcxx(${CMAKE_C_COMPILER} WEFT_SYSTEM_LIBSTDCXX)
set(WEFT_SYCL_LIBSTDCXX ${PROJECT_BINARY_DIR}/lib/weft/libstdc++.so.6)
file(REMOVE ${WEFT_SYCL_LIBSTDCXX})
if(theirs_version VERSION_GREATER WEFT_SYSTEM_LIBSTDCXX_version)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weft)
  file(CREATE_LINK ${theirs} ${WEFT_SYCL_LIBSTDCXX} SYMBOLIC)
else()
  unset(WEFT_SYCL_LIBSTDCXX)
endif()

# weft_add_sycl_target(NAME OUTPUT SOURCES ... [FLAGS ...] [LIBRARIES targets...] [LINK ...])
# OUTPUT is a path under the build tree: a module if it ends in .so, and otherwise a program.
function(weft_add_sycl_target name output)
  cmake_parse_arguments(PARSE_ARGV 2 sycl "" "" "SOURCES;FLAGS;LIBRARIES;LINK")
  set(output ${PROJECT_BINARY_DIR}/${output})
  cmake_path(GET output PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  set(objects)
  foreach(source IN LISTS sycl_SOURCES)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(object ${PROJECT_BINARY_DIR}/sycl/${name}-${stem}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMENT "Building SYCL object ${name}-${stem}.o"
      COMMAND ${WEFT_SYCL_COMPILER} ${sycl_driver} ${sycl_flags} ${sycl_FLAGS}
              -MMD -MF ${object}.d -c ${source} -o ${object})
    list(APPEND objects ${object})
  endforeach()

  if(output MATCHES "\\.so$")
    list(APPEND sycl_LINK -shared -Wl,--no-undefined)
  endif()
  file(RELATIVE_PATH to_libraries ${folder} ${PROJECT_BINARY_DIR}/lib)
  list(TRANSFORM sycl_LIBRARIES REPLACE .+ "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
  # The toolchain's C library may be older than the one that weft and MPI were built against.
  add_custom_command(OUTPUT ${output} DEPENDS ${objects} VERBATIM COMMENT "Linking ${name}"
    COMMAND ${WEFT_SYCL_COMPILER} ${sycl_driver} ${objects} ${files} -o ${output}
            -Wl,--allow-shlib-undefined,--enable-new-dtags
            -Wl,-rpath,$ORIGIN/${to_libraries}:${sycl_prefix}/lib ${sycl_LINK})
  add_custom_target(${name} ALL DEPENDS ${output})
  if(sycl_LIBRARIES)
    add_dependencies(${name} ${sycl_LIBRARIES})
  endif()
endfunction()
