target_sources(weft-mpi PRIVATE
  boxes.c directory.c exchange.c faces.c geometry.c grid.c layout.c lists.c neighbours.c pieces.c
  plan.c program.c schedule.c)
