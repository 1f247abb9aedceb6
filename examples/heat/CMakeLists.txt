# The problem and its kernels, which the benchmark's plain MPI solver uses too.
add_library(heat-problem STATIC problem.c)
target_include_directories(heat-problem PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(heat-problem PUBLIC weft::weft-mpi m ${CMAKE_DL_LIBS})
weft_add_example_kernels(heat heat-problem update.cu)

add_executable(example-heat heat.c)
target_link_libraries(example-heat PRIVATE heat-problem)
weft_add_command_test(example.heat ${PROJECT_SOURCE_DIR}/tests/halo/test_heat.py LABELS mpi
  ENVIRONMENT WEFT_TEST_HEAT=$<TARGET_FILE:example-heat>)
