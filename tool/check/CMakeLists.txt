target_sources(weft-harness PRIVATE ../harness/collect.c ../harness/pulse.c)
target_sources(weft-tool PRIVATE job.c launch.c summary.c)
target_compile_definitions(weft-tool PRIVATE BUILT_MPIEXEC="${MPIEXEC_EXECUTABLE}")
