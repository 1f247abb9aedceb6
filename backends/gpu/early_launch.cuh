/* Programmatic dependent launch: a kernel starts while the one before it in the stream still runs,
 * and must call gpu_await_earlier_kernel before it touches what that one uses. */
#ifndef WEFT_GPU_EARLY_LAUNCH_CUH
#define WEFT_GPU_EARLY_LAUNCH_CUH

#include "gpu/gpu.h"

#include <atomic>

/* One answer serves all kernels on a device, so all must be compiled for the same architectures:
 * one that is compiled for an older GPU does not wait. */
enum class early_launches { UNKNOWN, POSSIBLE, IMPOSSIBLE };
inline std::atomic<early_launches> gpu_early_launches[WEFT_MAX_DEVICES];

/* Where the GPU or its driver can't, this is an ordinary launch. The device must be current. */
template <typename Argument>
gpu_error gpu_launch_early(void (*kernel)(Argument), uint32_t blocks, uint32_t threads,
                           weft_native stream, const Argument &argument, size_t shared_bytes = 0)
{
    static_assert(sizeof argument <= 4096, "the limit on kernel arguments");
    std::atomic<early_launches> &known = gpu_early_launches[stream.ordinal];
    if (known == early_launches::UNKNOWN)
        known =
            gpu_can_launch_early(kernel) ? early_launches::POSSIBLE : early_launches::IMPOSSIBLE;
    return gpu_launch(kernel, blocks, threads, as_stream(stream), known == early_launches::POSSIBLE,
                      argument, shared_bytes);
}

#endif
