target_sources(weft-tool PRIVATE all_pairs.c by_hand.c job.c library.c methods.c pair.c)
