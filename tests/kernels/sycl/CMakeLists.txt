if(NOT sycl IN_LIST WEFT_BACKENDS)
  return()
endif()

weft_add_sycl_target(weft-test-sycl tests/lib/weft-test-sycl.so SOURCES kernels.cpp LIBRARIES weft)
add_dependencies(weft-conformance weft-sycl weft-tool-sycl weft-test-sycl)
