target_sources(weft-mpi PRIVATE
  bootstrap.c checks.c communicator.c diagnosis.c group.c link.c link_set.c
  move_table.c preemption.c progress.c queries.c requests.c stream_pool.c turns.c
  nccl/api.c nccl/comm.c setup/nccl_world.c setup/tuning_file.c setup/tuning_table.c
  setup/choose.c setup/close.c setup/connect.c setup/descriptors.c setup/end.c setup/gpu_aware.c
  setup/handshake.c setup/select.c setup/settings.c setup/sparse.c setup/survey.c
  setup/tune.c)

# A path or an executor is a file, and a row in that folder's table.c.
file(GLOB modules CONFIGURE_DEPENDS path/*.c exec/*.c)
target_sources(weft-mpi PRIVATE ${modules})
