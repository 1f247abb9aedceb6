target_sources(weft-conformance PRIVATE nodes.c peers.c sheet.c threads.c)

weft_add_conformance(threads-between-ranks RANKS 2)
weft_add_command_test(killed test_killed.py LABELS mpi
  ENVIRONMENT WEFT_TEST_CONFORMANCE=$<TARGET_FILE:weft-conformance>)
weft_add_command_test(scarcity test_scarcity.py LABELS mpi)

foreach(backend IN LISTS WEFT_BACKENDS)
  set(suite $<TARGET_FILE:weft-conformance> ${backend})
  foreach(absence never_calls stalls)
    weft_add_test(${backend}.peer-faults.${absence} RANKS 4 LABELS ${backend}
                  COMMAND ${suite} peer-faults *${absence})
  endforeach()
  foreach(group nodes halo-property)
    weft_add_test(${backend}.cluster.${group} LABELS ${backend} mpi
      ENVIRONMENT WEFT_TEST_CASES=15
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cluster.sh ${MPIEXEC_EXECUTABLE} ${suite} ${group})
  endforeach()
endforeach()
