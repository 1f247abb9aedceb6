target_sources(weft-conformance PRIVATE cases.c crowding.c errors.c lost.c property.c
  reproducible.c)

weft_add_conformance(allreduce VARIANT ranks-3 RANKS 3)
foreach(ranks 1 2)
  weft_add_conformance(allreduce-property VARIANT ranks-${ranks} RANKS ${ranks})
endforeach()
foreach(backend IN LISTS WEFT_BACKENDS)
  foreach(ranks 3 6 8 9)
    weft_add_test(${backend}.allreduce-property.ranks-${ranks} RANKS ${ranks} LABELS ${backend}
      ENVIRONMENT WEFT_TEST_CASES=6
      COMMAND $<TARGET_FILE:weft-conformance> ${backend} allreduce-property)
  endforeach()
endforeach()
weft_add_conformance(allreduce-property VARIANT two-nodes RANKS 4 ENVIRONMENT WEFT_RANKS_PER_NODE=2)
weft_add_conformance(allreduce-property VARIANT uneven-nodes RANKS 5
  ENVIRONMENT WEFT_RANKS_PER_NODE=3 WEFT_TEST_THREADS=single)
weft_add_conformance(allreduce-property VARIANT seven-nodes RANKS 7
  ENVIRONMENT WEFT_RANKS_PER_NODE=1 WEFT_TEST_CASES=6)
weft_add_conformance(allreduce-large VARIANT ranks-2 RANKS 2)
foreach(backend IN LISTS WEFT_BACKENDS)
  weft_add_test(${backend}.allreduce-large.uneven-nodes RANKS 5 LABELS ${backend}
    ENVIRONMENT WEFT_RANKS_PER_NODE=3
    COMMAND $<TARGET_FILE:weft-conformance> ${backend} allreduce-large *pieces)
endforeach()
# It may take the blocks of several waiting ranks to cover a GPU.
foreach(ranks 2 4)
  weft_add_conformance(crowding VARIANT ranks-${ranks} RANKS ${ranks})
endforeach()
weft_add_conformance(crowding VARIANT uneven-nodes RANKS 7 ENVIRONMENT WEFT_RANKS_PER_NODE=6)
weft_add_conformance(allreduce-lost VARIANT ranks-2 RANKS 2 LABELS faults)
weft_add_conformance(allreduce-lost VARIANT three-nodes RANKS 6 LABELS faults
  ENVIRONMENT WEFT_RANKS_PER_NODE=2)

weft_add_unit_test(allreduce-schedule schedule.c ${PROJECT_SOURCE_DIR}/src/collective/schedule.c)
