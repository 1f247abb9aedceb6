target_sources(weft-mpi PRIVATE exchange.c geometry.c grid.c layout.c plan.c schedule.c tables.c)
