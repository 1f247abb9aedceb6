if(NOT sycl IN_LIST WEFT_BACKENDS)
  return()
endif()

weft_add_sycl_target(weft-test-sycl tests/lib/weft-test-sycl.so SOURCES kernels.cpp LIBRARIES weft)
add_dependencies(weft-conformance weft-sycl weft-tool-sycl weft-test-sycl)

weft_add_sycl_target(sycl-faults tests/bin/sycl-faults SOURCES faults.cpp LIBRARIES weft)
add_dependencies(sycl-faults weft-sycl)
foreach(thrower host-function host-task)
  weft_add_test(sycl.faults.${thrower} LABELS sycl
    COMMAND ${PROJECT_BINARY_DIR}/tests/bin/sycl-faults ${thrower})
endforeach()

weft_add_command_test(loading test_loading.py BACKENDS sycl
  ENVIRONMENT WEFT_TEST_OLD_LIBSTDCXX=${WEFT_SYSTEM_LIBSTDCXX})

# Any MPI can take the CPU device's memory, so this runs the path for a GPU-aware one.
weft_add_test(sycl.halo-property.gpu-aware RANKS 2 LABELS sycl
  ENVIRONMENT ONEAPI_DEVICE_SELECTOR=opencl:cpu WEFT_GPU_AWARE_MPI=1 WEFT_RANKS_PER_NODE=1
  COMMAND $<TARGET_FILE:weft-conformance> sycl halo-property)
