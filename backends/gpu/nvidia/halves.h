/* The vendor's 16-bit types. They convert to and from float. */
#ifndef WEFT_NVIDIA_HALVES_H
#define WEFT_NVIDIA_HALVES_H

#include <cuda_bf16.h>
#include <cuda_fp16.h>

using gpu_f16 = __half;
using gpu_bf16 = __nv_bfloat16;

#endif
