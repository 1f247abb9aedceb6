target_sources(weft-tool PRIVATE ipc_check.c nccl.c timer.c traffic.c)
