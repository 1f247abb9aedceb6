target_sources(weft-tool PRIVATE
  by_hand.c field.c field_methods.c gather.c indexed.c job.c kernels.c lattice.c library.c)
weft_gpu_sources(weft-tool kernels.cu)
