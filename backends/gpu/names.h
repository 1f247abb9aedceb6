/* The map from vendor-neutral names to the runtime's. GPU(StreamCreate) is cudaStreamCreate or
 * hipStreamCreate. Names that differ by more than the prefix are listed below, and what differs
 * with the hardware is in its platform.h. The command's kernels use this too. */
#ifndef WEFT_GPU_NAMES_H
#define WEFT_GPU_NAMES_H

#include <cstdint>

#if defined(__HIP_PLATFORM_AMD__) || defined(__HIP_PLATFORM_NVIDIA__)
#include <hip/hip_runtime.h>

#define GPU(name) hip##name
#define GPU_IS_HIP 1
#define GPU_BACKEND_NAME "hip"
#define GPU_HOST_ALLOCATE hipHostMalloc
#define GPU_HOST_FREE hipHostFree
/* Kernels poll pinned memory, and may cache it unless it is coherent. */
#define GPU_HOST_FLAGS (hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent)

using gpu_device_properties = hipDeviceProp_t;
#else
#include <cuda_runtime.h>

#define GPU(name) cuda##name
#define GPU_IS_HIP 0
#define GPU_BACKEND_NAME "cuda"
#define GPU_HOST_ALLOCATE cudaHostAlloc
#define GPU_HOST_FREE cudaFreeHost
#define GPU_HOST_FLAGS (cudaHostAllocPortable | cudaHostAllocMapped)

using gpu_device_properties = cudaDeviceProp;
#endif

using gpu_error = GPU(Error_t);
using gpu_stream = GPU(Stream_t);
using gpu_event = GPU(Event_t);

constexpr int GPU_NO_DEVICE = -1;

#ifdef __HIP_PLATFORM_AMD__
#include "gpu/amd/platform.h"
#else
#include "gpu/nvidia/platform.h"
#endif

/* Makes a device current for the length of a scope. */
class device_scope
{
  public:
    explicit device_scope(int ordinal)
    {
        error = ordinal < 0 ? GPU(ErrorInvalidDevice) : GPU(GetDevice)(&previous);
        if (error == GPU(Success) && previous != ordinal) {
            error = gpu_switch_device(ordinal, &previous);
            switched = error == GPU(Success);
        }
    }
    ~device_scope()
    {
        int left = 0;
        if (switched)
            (void)gpu_switch_device(previous, &left);
    }
    device_scope(const device_scope &) = delete;
    device_scope &operator=(const device_scope &) = delete;

    gpu_error error;

  private:
    int previous = GPU_NO_DEVICE;
    bool switched = false;
};

#endif
