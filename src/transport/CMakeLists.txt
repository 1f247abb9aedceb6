target_sources(weft-mpi PRIVATE
  checks.c choose.c communicator.c connect.c control.c engine.c gpu_aware.c inquest.c jobs.c
  measure.c memory.c node.c open.c paths.c proof.c pump.c run.c schedule.c settings.c)
