/* The parts of the CUDA and HIP modules that call the runtime as an application would. */
#ifndef WEFT_TESTS_KERNELS_NATIVE_H
#define WEFT_TESTS_KERNELS_NATIVE_H

#include "gpu/names.h"
#include "kernels/table.h"

inline bool succeeded(gpu_error error)
{
    return error == GPU(Success);
}

/* Not const, for the reason that gpu/gpu.h gives. */
extern native_objects gpu_objects;
extern native_capture gpu_capture;
extern const int gpu_unshareable_kinds;
void *gpu_allocate_unshareable(int kind);

#endif
