if(WEFT_HAVE_CUDA)
  add_executable(bandwidth-plain plain.cu)
endif()
