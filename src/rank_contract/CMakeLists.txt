target_sources(weft-mpi PRIVATE api.c carrier.c fingerprint.c)
