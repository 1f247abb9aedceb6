target_sources(weft-conformance PRIVATE barrier.c repeats.c rig.c)
target_link_libraries(weft-conformance PRIVATE weft-mpi weft-harness)

weft_add_conformance(rank-barrier RANKS 4)
weft_add_conformance(rank-barrier VARIANT two-nodes RANKS 3 ENVIRONMENT WEFT_RANKS_PER_NODE=2)
weft_add_conformance(repeats RANKS 2 ENVIRONMENT CUDA_DEVICE_MAX_CONNECTIONS=32)
