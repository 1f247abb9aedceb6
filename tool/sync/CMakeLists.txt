target_sources(weft-tool PRIVATE job.c kernels.c methods.c proof.c rounds.c)
weft_gpu_sources(weft-tool kernels.cu)
