add_executable(example-contract product.c)
target_link_libraries(example-contract PRIVATE weft)
weft_add_test(example.contract COMMAND $<TARGET_FILE:example-contract>)

add_executable(example-contract-ranks ranks.c)
target_link_libraries(example-contract-ranks PRIVATE weft-mpi)
weft_add_test(example.contract-ranks RANKS 4 ENVIRONMENT OPENBLAS_NUM_THREADS=1
  COMMAND $<TARGET_FILE:example-contract-ranks>)
