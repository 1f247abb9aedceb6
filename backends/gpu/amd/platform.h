/* What AMD's GPUs do in their own way. Only names.h includes this, and nvidia/platform.h has the
 * contracts.
 *
 * The threads of a wavefront run in step, so a kernel must never spin on one of its own threads. */
#ifndef WEFT_AMD_PLATFORM_H
#define WEFT_AMD_PLATFORM_H

#define GPU_PLATFORM_NAME "hip"
#define GPU_NCCL_LIBRARY "librccl.so.1"

constexpr unsigned GPU_GRAPH_FLAGS = 0;

/* By default an event is only promised to publish earlier writes to its own device. */
constexpr unsigned GPU_EVENT_FLAGS = hipEventReleaseToSystem;

inline gpu_error gpu_switch_device(int ordinal, int *previous)
{
    gpu_error error = hipGetDevice(previous);
    return error == hipSuccess ? hipSetDevice(ordinal) : error;
}

inline gpu_error gpu_exchange_capture_mode(hipStreamCaptureMode *mode)
{
    return hipThreadExchangeStreamCaptureMode(mode);
}

#ifdef __HIP__
#define GPU_GRID_CONSTANT

/* HIP's uint4 and uint2 are classes, and the compiler keeps arrays of them in scratch memory. */
using gpu_word16 = uint32_t __attribute__((ext_vector_type(4)));
using gpu_word8 = uint32_t __attribute__((ext_vector_type(2)));

/* The compiler would give every thread a copy, in scratch memory. Outside a kernel's own body the
 * built-in is null, so this must be inlined even at -O0. */
template <typename Argument>
__device__ __forceinline__ const Argument &gpu_in_place(const Argument *)
{
    return *(const Argument *)__builtin_amdgcn_kernarg_segment_ptr();
}

/* Here the bound counts wavefronts on each of a compute unit's four SIMD units. */
#define GPU_LAUNCH_BOUNDS(threads, blocks)                                                         \
    __launch_bounds__(threads, ((threads) * (blocks) + 255) / 256)

/* The wall clock ticks at a fixed rate, unlike clock64: 25 MHz up to MI200, then 100 MHz. */
__device__ inline unsigned long long gpu_nanoseconds()
{
#if defined(__gfx900__) || defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__)
    constexpr unsigned long long TICK = 40;
#else
    constexpr unsigned long long TICK = 10;
#endif
#ifdef __HIP_DEVICE_COMPILE__
    return TICK * static_cast<unsigned long long>(wall_clock64());
#else
    return TICK; /* HIP 5 declares no wall clock in the host's pass, which never runs this */
#endif
}

/* s_barrier does not wait for a wavefront's stores, and a fence waits only for those of its own
 * wavefront. From gfx10 on, stores have a counter of their own, which the fence knows. */
__device__ inline void gpu_await_own_stores()
{
#ifdef __GFX9__
    asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#else
    __threadfence();
#endif
}

/* A fence starts a write-back of the L2 cache (buffer_wbl2). The compiler drops the wait for it
 * where it sees no store outstanding, although other wavefronts' stores are in that cache. */
__device__ inline void gpu_fence_system()
{
    __threadfence_system();
    gpu_await_own_stores();
}

/* These built-ins have the scope of the system. */
__device__ inline uint64_t gpu_load_acquire(const uint64_t *address)
{
    return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}

__device__ inline void gpu_store_release(uint64_t &word, uint64_t value)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "");
    gpu_await_own_stores(); /* as in gpu_fence_system */
    __atomic_store_n(&word, value, __ATOMIC_RELAXED);
}

/* What earlier kernels wrote may still be in this device's cache. */
__device__ inline void gpu_store_relaxed(uint64_t &word, uint64_t value)
{
    gpu_store_release(word, value);
}

__device__ inline void gpu_store_pair(void *address, uint64_t first, uint64_t second)
{
    __atomic_store_n(static_cast<uint64_t *>(address), first, __ATOMIC_RELAXED);
    __atomic_store_n(static_cast<uint64_t *>(address) + 1, second, __ATOMIC_RELAXED);
}

__device__ inline void gpu_load_pair(const uint64_t *address, uint64_t &first, uint64_t &second)
{
    first = __atomic_load_n(&address[0], __ATOMIC_RELAXED);
    second = __atomic_load_n(&address[1], __ATOMIC_RELAXED);
}

/* A device may have several L2 caches, and the block that signals writes back only its own. */
__device__ inline void gpu_fence_device()
{
    gpu_fence_system();
}

__device__ inline void gpu_store_release_all(uint64_t &word, uint64_t value)
{
    gpu_fence_device();
    gpu_store_release(word, value);
}

/* No kernel starts early. */
__device__ inline void gpu_await_earlier_kernel()
{
}

__device__ inline void gpu_admit_next_kernel()
{
}

template <typename Kernel> bool gpu_can_launch_early(Kernel)
{
    return false;
}

template <typename Argument>
gpu_error gpu_launch(void (*kernel)(Argument), uint32_t blocks, uint32_t threads, gpu_stream stream,
                     bool, const Argument &argument, size_t shared_bytes = 0)
{
    void *arguments[] = {const_cast<Argument *>(&argument)};
    return hipLaunchKernel(reinterpret_cast<const void *>(kernel), blocks, threads, arguments,
                           shared_bytes, stream);
}
#endif

#endif
