target_sources(weft-tool PRIVATE
  by_hand.c floats.c job.c kernels.c library.c limit.c methods.c pieces.c trace.c)
weft_gpu_sources(weft-tool kernels.cu)
