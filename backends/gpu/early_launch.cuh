/* Programmatic dependent launch: a kernel starts while the one before it in the stream still runs,
 * and must call gpu_await_earlier_kernel before it touches what that one uses. */
#ifndef WEFT_GPU_EARLY_LAUNCH_CUH
#define WEFT_GPU_EARLY_LAUNCH_CUH

#include "gpu/launch_cache.h"

#include <atomic>

enum class early_launches { UNKNOWN, POSSIBLE, IMPOSSIBLE };

/* The kernel starts in its turn after all if the stream has a launch cache, or if the GPU, its
 * driver or the kernel's code can't do otherwise. Kernels with one type of argument must be
 * compiled for the same architectures. The device must be current. */
template <typename Argument>
gpu_error gpu_launch_early(void (*kernel)(Argument), uint32_t blocks, uint32_t threads,
                           weft_native stream, const Argument &argument, size_t shared_bytes = 0)
{
    static_assert(sizeof argument <= GPU_MOST_ARGUMENT_BYTES, "the limit on kernel arguments");
    if (stream.launch_cache)
        return gpu_launch_cached({reinterpret_cast<const void *>(kernel), blocks, threads,
                                  shared_bytes, &argument, sizeof argument},
                                 stream);
    static std::atomic<early_launches> on_device[WEFT_MAX_DEVICES];
    std::atomic<early_launches> &known = on_device[stream.ordinal];
    if (known == early_launches::UNKNOWN)
        known =
            gpu_can_launch_early(kernel) ? early_launches::POSSIBLE : early_launches::IMPOSSIBLE;
    return gpu_launch(kernel, blocks, threads, as_stream(stream), known == early_launches::POSSIBLE,
                      argument, shared_bytes);
}

#endif
