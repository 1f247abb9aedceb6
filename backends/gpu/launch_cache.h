/* Graphs of one kernel each, for launches that the host waits for. Such a graph takes the host half
 * as long to launch as its kernel does. But the kernel can't start early, so this would slow a
 * stream that the host keeps filled. */
#ifndef WEFT_GPU_LAUNCH_CACHE_H
#define WEFT_GPU_LAUNCH_CACHE_H

#include "gpu/gpu.h"

constexpr size_t GPU_MOST_ARGUMENT_BYTES = 4096;

struct kernel_launch {
    const void *kernel;
    uint32_t blocks, threads;
    size_t shared_bytes;
    const void *argument;
    size_t argument_bytes;
};

weft_status gpu_create_launch_cache(int ordinal, void **cache);
void gpu_destroy_launch_cache(void *cache);

/* For a stream that has a cache. The device must be current. */
gpu_error gpu_launch_cached(const kernel_launch &launch, weft_native stream);

#endif
