target_sources(weft-conformance PRIVATE
  calls.c cases.c errors.c faces.c model.c property.c property_lists.c shapes.c)

weft_add_conformance(halo RANKS 4 ENVIRONMENT OMPI_MCA_btl_vader_single_copy_mechanism=none)
weft_add_conformance(halo-calls VARIANT ranks-4 RANKS 4)
foreach(ranks 1 2 6)
  weft_add_conformance(halo-property VARIANT ranks-${ranks} RANKS ${ranks})
endforeach()
weft_add_conformance(halo-property VARIANT two-nodes RANKS 4 ENVIRONMENT WEFT_RANKS_PER_NODE=2)
weft_add_conformance(halo-property VARIANT no-thread RANKS 4
  ENVIRONMENT WEFT_RANKS_PER_NODE=2 WEFT_TEST_THREADS=single)

set(halo ${PROJECT_SOURCE_DIR}/src/halo)
weft_add_unit_test(halo-planning planning.c
  ${halo}/geometry.c ${halo}/layout.c ${halo}/pieces.c ${halo}/schedule.c)
target_link_libraries(unit-halo-planning PRIVATE MPI::MPI_C)
weft_add_command_test(halo-command test_halo.py LABELS mpi)

# Two libraries to preload into the command: the strict back end's GPU-aware MPI, and a log of sends.
add_library(strict-mpi MODULE ../strict/mpi.c)
target_link_libraries(strict-mpi PRIVATE weft-strict MPI::MPI_C)
add_library(mpi-log MODULE mpi_log.c)
target_link_libraries(mpi-log PRIVATE MPI::MPI_C)
weft_add_command_test(halo-baselines test_baselines.py BACKENDS cpu strict LABELS mpi
  ENVIRONMENT WEFT_TEST_STRICT_MPI=$<TARGET_FILE:strict-mpi> WEFT_TEST_MPI_LOG=$<TARGET_FILE:mpi-log>)
