weft_gpu_sources(weft tensor.cpp blas.cpp copy.cu gather.cu thin.cu)

if(WEFT_HAVE_CUDA)
  target_sources(weft-cuda PRIVATE cuda/prepare.cu $<TARGET_OBJECTS:weft-cuda-hopper>)
  # Warpgroup instructions exist in sm_90a alone. No other GPU launches this code.
  add_library(weft-cuda-hopper OBJECT cuda/split.cu)
  set_target_properties(weft-cuda-hopper PROPERTIES CUDA_ARCHITECTURES OFF)
  target_compile_options(weft-cuda-hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)
  target_include_directories(weft-cuda-hopper PRIVATE $<TARGET_PROPERTY:weft-cuda,INCLUDE_DIRECTORIES>)
endif()
