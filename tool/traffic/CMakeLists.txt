target_sources(weft-tool PRIVATE ipc_check.c nccl.c timer.c traffic.c)

# The baseline must load the library that the HIP back end does, which depends on the GPUs' maker.
if(WEFT_HIP_PLATFORM STREQUAL "nvidia")
  target_compile_definitions(weft-tool PRIVATE HIP_NCCL_LIBRARY="libnccl.so.2")
else()
  target_compile_definitions(weft-tool PRIVATE HIP_NCCL_LIBRARY="librccl.so.1")
endif()
