# Finds a HIP toolchain, if there is one, and adds hip to WEFT_BACKENDS and WEFT_GPU_FLAVOURS.
#
# CMake's own HIP language is of no use here: before 3.28 it knows neither Debian's layout nor the
# NVIDIA platform. Kernels go to hipcc for AMD, and to the CUDA compiler for NVIDIA.
include(${CMAKE_CURRENT_LIST_DIR}/Gpu.cmake)

set(WEFT_HAVE_HIP OFF)
if(NOT WEFT_HIP)
  return()
endif()

set(platform amd)
if("$ENV{HIP_PLATFORM}" STREQUAL "nvidia")
  set(platform nvidia)
endif()
set(WEFT_HIP_PLATFORM ${platform} CACHE STRING "The GPUs that HIP is built for: amd or nvidia")
if(NOT WEFT_HIP_PLATFORM MATCHES "^(amd|nvidia)$")
  message(FATAL_ERROR "WEFT_HIP_PLATFORM is '${WEFT_HIP_PLATFORM}', and must be amd or nvidia")
endif()

# A toolchain that is missing or broken is an error only if HIP was asked for.
macro(weft_do_without_hip cause)
  if(NOT WEFT_HIP STREQUAL "AUTO")
    message(FATAL_ERROR "WEFT_HIP is ${WEFT_HIP}, but ${cause}")
  endif()
  message(STATUS "Building without the HIP back end: ${cause}")
  return()
endmacro()

find_program(WEFT_HIPCC hipcc HINTS ENV HIP_PATH ENV ROCM_PATH PATHS /opt/rocm PATH_SUFFIXES bin)
set(roots $ENV{HIP_PATH} $ENV{ROCM_PATH})
if(WEFT_HIPCC)
  file(REAL_PATH ${WEFT_HIPCC} hipcc)
  cmake_path(GET hipcc PARENT_PATH hipcc_folder)
  list(PREPEND roots ${hipcc_folder}/..)
endif()
find_path(WEFT_HIP_INCLUDE_DIR hip/hip_runtime.h HINTS ${roots} PATH_SUFFIXES include)
if(NOT WEFT_HIP_INCLUDE_DIR)
  weft_do_without_hip("hip/hip_runtime.h was not found")
endif()

set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/hip_probe.cu)
file(CONFIGURE OUTPUT ${probe} CONTENT
  "#include <hip/hip_runtime.h>\n__global__ void kernel() {}\nint main() { return 0; }\n")
add_library(weft-hip-runtime INTERFACE)
target_include_directories(weft-hip-runtime SYSTEM INTERFACE ${WEFT_HIP_INCLUDE_DIR})
if(WEFT_HIP_PLATFORM STREQUAL "amd")
  include(${CMAKE_CURRENT_LIST_DIR}/HipAmd.cmake)
else()
  include(${CMAKE_CURRENT_LIST_DIR}/HipNvidia.cmake)
endif()
if(hip_obstacle)
  weft_do_without_hip("${hip_obstacle}")
endif()

set(WEFT_HAVE_HIP ON)
list(APPEND WEFT_GPU_FLAVOURS hip)
list(APPEND WEFT_BACKENDS hip)
