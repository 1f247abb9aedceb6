target_sources(weft-conformance PRIVATE table.c)

# Makes a plugin, named weft-test-BACKEND, the suite's module for that back end.
function(weft_use_test_kernels target)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE weft)
  add_dependencies(weft-conformance ${target})
endfunction()

weft_add_gpu_plugins(weft-test gpu.cu native.cu)
foreach(flavour IN LISTS WEFT_GPU_FLAVOURS)
  weft_use_test_kernels(weft-test-${flavour})
  add_dependencies(weft-conformance weft-tool-${flavour})
endforeach()
add_subdirectory(sycl)
