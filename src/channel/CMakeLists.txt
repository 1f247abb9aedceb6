target_sources(weft-mpi PRIVATE channel.c rank_barrier.c)
