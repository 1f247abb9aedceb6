/* The parts of the CUDA and HIP modules that call the runtime as an application would. */
#ifndef WEFT_TESTS_KERNELS_NATIVE_H
#define WEFT_TESTS_KERNELS_NATIVE_H

#include "gpu/names.h"
#include "kernels/table.h"

inline bool succeeded(gpu_error error)
{
    return error == GPU(Success);
}

extern const native_objects gpu_objects;
extern const native_capture gpu_capture;
extern const int gpu_unshareable_kinds;
void *gpu_allocate_unshareable(int kind);

#endif
