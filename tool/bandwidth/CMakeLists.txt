target_sources(weft-tool PRIVATE directions.c job.c kernels.c methods.c numa.c series.c)
weft_gpu_sources(weft-tool kernels.cu)
