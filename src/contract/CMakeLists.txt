target_sources(weft PRIVATE
  equation.c gemm.c manifest.c nest.c parcel.c plan.c problem.c route.c scalapack.c schedule.c
  tensor.c tile.c tiling.c
  api.c arguments.c multiply.c post.c prepare.c run.c runner.c transfer.c)
