add_subdirectory(${PROJECT_SOURCE_DIR}/backends/strict ${PROJECT_BINARY_DIR}/backends/strict)

weft_add_plugin(weft-test-strict test_kernels.c)
weft_use_test_kernels(weft-test-strict)
target_link_libraries(weft-test-strict PRIVATE weft-strict)

weft_add_plugin(weft-tool-strict pattern.c)
target_include_directories(weft-tool-strict PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/tool)
target_link_libraries(weft-tool-strict PRIVATE weft weft-strict)

target_sources(weft-conformance PRIVATE mpi.c)
target_link_libraries(weft-conformance PRIVATE weft-strict)
add_dependencies(weft-conformance weft-tool-strict)
