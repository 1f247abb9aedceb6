/* What NVIDIA's GPUs do in their own way, under CUDA and under HIP. Only names.h includes this. */
#ifndef WEFT_NVIDIA_PLATFORM_H
#define WEFT_NVIDIA_PLATFORM_H

#include "gpu/nvidia/driver.h"

#include <atomic>
#include <weft/core.h>

#define GPU_PLATFORM_NAME "cuda"
#define GPU_NCCL_LIBRARY "libnccl.so.2"

/* Without it, an urgent stream's kernels lose their priority in a graph. */
constexpr unsigned GPU_GRAPH_FLAGS = cudaGraphInstantiateFlagUseNodePriority;

/* What an event needs for the host and other devices to see the writes before it. */
constexpr unsigned GPU_EVENT_FLAGS = 0;

inline gpu_error from_cuda(cudaError_t error)
{
#if GPU_IS_HIP
    return hipCUDAErrorTohipError(error);
#else
    return error;
#endif
}

/* HIP 5 has this call only for AMD. */
inline gpu_error gpu_exchange_capture_mode(cudaStreamCaptureMode *mode)
{
    return from_cuda(cudaThreadExchangeStreamCaptureMode(mode));
}

/* The context that the runtime uses for a device, or null. It stays until the process ends. */
inline CUcontext primary_context(int ordinal)
{
    static const auto retain = CUDA_DRIVER(cuDevicePrimaryCtxRetain);
    static std::atomic<CUcontext> contexts[WEFT_MAX_DEVICES];
    CUcontext context = contexts[ordinal];
    if (!context && retain(&context, ordinal) == CUDA_SUCCESS)
        contexts[ordinal] = context;
    return context;
}

/* Makes a device current, or none for GPU_NO_DEVICE. A thread that has chosen none counts as being
 * on device 0, and going back there by cudaSetDevice would start a context on it in every rank. */
inline gpu_error gpu_switch_device(int ordinal, int *previous)
{
    static const auto get_context = CUDA_DRIVER(cuCtxGetCurrent);
    static const auto set_context = CUDA_DRIVER(cuCtxSetCurrent);
    cudaError_t error = cudaGetDevice(previous);
    if (error != cudaSuccess)
        return from_cuda(error);
    CUcontext context = nullptr;
    if (get_context(&context) == CUDA_SUCCESS && !context)
        *previous = GPU_NO_DEVICE;
    if (*previous == ordinal)
        return GPU(Success);
    context = ordinal == GPU_NO_DEVICE ? nullptr : primary_context(ordinal);
    if ((context || ordinal == GPU_NO_DEVICE) && set_context(context) == CUDA_SUCCESS)
        return GPU(Success);
    return GPU(SetDevice)(ordinal); /* which names the cause */
}

#ifdef __CUDACC__
/* Marks a kernel argument that is read in place, through pointers too. */
#define GPU_GRID_CONSTANT __grid_constant__

/* The widest words that a thread loads or stores at once. Arrays of them stay in registers. */
using gpu_word16 = uint4;
using gpu_word8 = uint2;

/* A kernel's only argument, for a kernel that reads it through a pointer that varies. */
template <typename Argument> __device__ const Argument &gpu_in_place(const Argument *argument)
{
    return *argument;
}

/* Leaves registers for that many blocks on a multiprocessor. */
#define GPU_LAUNCH_BOUNDS(threads, blocks) __launch_bounds__(threads, blocks)

/* Nanoseconds on a clock that all of the device shares. It may tick as rarely as every 1 us. */
__device__ inline unsigned long long gpu_nanoseconds()
{
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

/* Goes before a block's barrier, so that any one thread's fence after it covers the stores of all.
 * Here the barrier sees to that. */
__device__ inline void gpu_await_own_stores()
{
}

/* Kernels call this in place of __threadfence_system. */
__device__ inline void gpu_fence_system()
{
    __threadfence_system();
}

/* Loads and stores that order other accesses as seen by the host and by every device. */
__device__ inline uint64_t gpu_load_acquire(const uint64_t *address)
{
    uint64_t value;
    asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
    return value;
}

__device__ inline void gpu_store_release(uint64_t &word, uint64_t value)
{
    asm volatile("st.release.sys.global.u64 [%0], %1;" ::"l"(&word), "l"(value) : "memory");
}

/* For the block that counts last: also releases what the others had stored when they counted. */
__device__ inline void gpu_store_release_all(uint64_t &word, uint64_t value)
{
    asm volatile("fence.acq_rel.sys; st.relaxed.sys.global.u64 [%0], %1;" ::"l"(&word), "l"(value)
                 : "memory");
}

/* For a store that only has to follow earlier kernels, and loads whose values have been used. */
__device__ inline void gpu_store_relaxed(uint64_t &word, uint64_t value)
{
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(&word), "l"(value) : "memory");
}

/* Two words at an address that is aligned to both. Each word is whole, but the two may arrive
 * apart, and they order nothing else. */
__device__ inline void gpu_store_pair(void *address, uint64_t first, uint64_t second)
{
    asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" ::"l"(address), "l"(first), "l"(second)
                 : "memory");
}

__device__ inline void gpu_load_pair(const uint64_t *address, uint64_t &first, uint64_t &second)
{
    asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(first), "=l"(second)
                 : "l"(address)
                 : "memory");
}

/* Orders this block's accesses around a count that the blocks of one kernel share. */
__device__ inline void gpu_fence_device()
{
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

/* A kernel that is launched `early` may start before the one ahead of it has ended. It calls the
 * first of these before anything else, and may call the second to let its own successor start. */
__device__ inline void gpu_await_earlier_kernel()
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ inline void gpu_admit_next_kernel()
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* On the current device. Graphs can hold such launches from CUDA 12.3 on. */
template <typename Kernel> bool gpu_can_launch_early(Kernel kernel)
{
    cudaFuncAttributes attributes;
    int driver = 0;
    return !cudaFuncGetAttributes(&attributes, kernel) && attributes.ptxVersion >= 90 &&
           !cudaDriverGetVersion(&driver) && driver >= 12030;
}

/* Unlike the <<< >>> form, this reports its own error and never one of the application's. */
template <typename Argument>
gpu_error gpu_launch(void (*kernel)(Argument), uint32_t blocks, uint32_t threads, gpu_stream stream,
                     bool early, const Argument &argument, size_t shared_bytes = 0)
{
    cudaLaunchAttribute attribute = {};
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t launch = {blocks, threads, shared_bytes, stream, &attribute, early};
    void *arguments[] = {const_cast<Argument *>(&argument)};
    return from_cuda(
        cudaLaunchKernelExC(&launch, reinterpret_cast<const void *>(kernel), arguments));
}
#endif

#endif
