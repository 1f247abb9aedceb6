/* The vendor's 16-bit types. They convert to and from float. */
#ifndef WEFT_AMD_HALVES_H
#define WEFT_AMD_HALVES_H

#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

using gpu_f16 = __half;
using gpu_bf16 = hip_bfloat16;

#endif
