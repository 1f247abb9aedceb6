set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
add_subdirectory(ranks)
add_subdirectory(contract)
add_subdirectory(bandwidth)
