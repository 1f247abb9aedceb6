# HIP on NVIDIA GPUs, where it is a set of headers over CUDA. Sets hip_obstacle if it can't be built.

if(NOT WEFT_HAVE_CUDA)
  set(hip_obstacle "its NVIDIA platform needs the CUDA back end")
  return()
endif()

function(weft_try_hip_headers result)
  if(NOT ${result})
    try_compile(${result} ${PROJECT_BINARY_DIR}/CMakeFiles/hip_probe ${probe}
      CMAKE_FLAGS -DINCLUDE_DIRECTORIES=${WEFT_HIP_INCLUDE_DIR}
      COMPILE_DEFINITIONS -D__HIP_PLATFORM_NVIDIA__ ${ARGN})
  endif()
endfunction()

weft_try_hip_headers(WEFT_HIP_FITS_CUDA)
if(NOT WEFT_HIP_FITS_CUDA)
  set(adapter ${PROJECT_SOURCE_DIR}/backends/gpu/hip/new_cuda.h)
  weft_try_hip_headers(WEFT_HIP_ADAPTS_TO_CUDA -include ${adapter})
  if(NOT WEFT_HIP_ADAPTS_TO_CUDA)
    set(hip_obstacle "its headers don't compile with CUDA ${CUDAToolkit_VERSION}")
    return()
  endif()
  target_compile_options(weft-hip-runtime INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX,CUDA>:SHELL:-include \"${adapter}\">")
endif()
target_compile_definitions(weft-hip-runtime INTERFACE __HIP_PLATFORM_NVIDIA__)
target_link_libraries(weft-hip-runtime INTERFACE weft-cuda-runtime)

# weft_hip_sources(TARGET SOURCES...) adds HIP sources to a target that links weft-hip-runtime.
function(weft_hip_sources target)
  target_sources(${target} PRIVATE ${ARGN})
endfunction()
