target_sources(weft-conformance PRIVATE crowd.c errors.c mutation.c native.c order.c race.c replay.c)
set_source_files_properties(mutation.c TARGET_DIRECTORY weft-conformance
  PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)

# Streams that share a hardware queue wait for each other anyway, which would hide a missing wait.
weft_add_conformance(barrier ENVIRONMENT CUDA_DEVICE_MAX_CONNECTIONS=32 CUDA_MODULE_LOADING=LAZY)
weft_add_conformance(barrier-mutation ENVIRONMENT CUDA_DEVICE_MAX_CONNECTIONS=32)

weft_add_conformance(barrier-crowd ENVIRONMENT CUDA_DEVICE_MAX_CONNECTIONS=8)
foreach(flavour IN LISTS WEFT_GPU_FLAVOURS)
  foreach(queues 1 32)
    weft_add_test(${flavour}.barrier-crowd.queues-${queues} LABELS ${flavour}
      ENVIRONMENT CUDA_DEVICE_MAX_CONNECTIONS=${queues} GPU_MAX_HW_QUEUES=${queues}
      COMMAND $<TARGET_FILE:weft-conformance> ${flavour} barrier-crowd)
  endforeach()
endforeach()

weft_add_command_test(sync test_sync.py)
