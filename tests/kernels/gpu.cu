/* The kernels of the CUDA and HIP modules. */
#include "kernels/native.h"

#include <cstring>

static __global__ void step_kernel(step taken)
{
    volatile tally *shared = taken.shared;
    uint32_t mine = shared->steps[taken.runner];
    for (uint32_t other = threadIdx.x; other < taken.runners; other += blockDim.x)
        if (shared->steps[other] - mine > 1)
            shared->out_of_step = 1;
    unsigned long long started = gpu_nanoseconds();
    while (static_cast<double>(gpu_nanoseconds() - started) < 1e9 * taken.delay) {
    }
    __syncthreads();
    if (threadIdx.x == 0)
        shared->steps[taken.runner] = mine + 1;
}

static __global__ void blend_kernel(blend task)
{
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < task.count;
         i += gridDim.x * blockDim.x)
        blend_element(&task, i);
}

template <int N> static __global__ void unused_kernel()
{
}

static gpu_stream native(const weft_stream *stream)
{
    return static_cast<gpu_stream>(weft_stream_native(stream));
}

static int ordinal_of(const weft_stream *stream)
{
    weft_device_info info = WEFT_INIT(weft_device_info);
    weft_context_get_device_info(weft_stream_context(stream), weft_stream_device(stream), &info);
    return info.ordinal;
}

static bool launch_step(step taken, weft_stream *stream)
{
    device_scope entered(ordinal_of(stream));
    step_kernel<<<1, 64, 0, native(stream)>>>(taken);
    return succeeded(GPU(GetLastError)());
}

/* A pipeline makes the chunk's device current. */
static bool launch_blend(const blend *task, weft_stream *stream)
{
    blend_kernel<<<64, 256, 0, native(stream)>>>(*task);
    return succeeded(GPU(GetLastError)());
}

static bool launch_unused(weft_stream *stream)
{
    static void (*const kernels[])() = {unused_kernel<0>, unused_kernel<1>, unused_kernel<2>,
                                        unused_kernel<3>, unused_kernel<4>, unused_kernel<5>,
                                        unused_kernel<6>, unused_kernel<7>};
    static size_t used;
    if (used == sizeof kernels / sizeof *kernels)
        return false;
    device_scope entered(ordinal_of(stream));
    void (*kernel)() = kernels[used++];
    kernel<<<1, 64, 0, native(stream)>>>();
    return succeeded(GPU(GetLastError)());
}

static bool stall()
{
    void *memory = nullptr;
    if (!succeeded(GPU(Malloc)(&memory, 2 << 20)))
        return false;
    unused_kernel<8><<<1, 1>>>();
    return succeeded(GPU(GetLastError)()) && succeeded(GPU(Free)(memory));
}

static uint64_t free_device_bytes()
{
    size_t free_bytes = 0;
    size_t total = 0;
    return succeeded(GPU(MemGetInfo)(&free_bytes, &total)) ? free_bytes : 0;
}

const test_kernels *test_kernels_entry(void)
{
    static const test_kernels table = {launch_step,
                                       launch_blend,
                                       &gpu_objects,
                                       &gpu_capture,
                                       launch_unused,
                                       stall,
                                       gpu_allocate_unshareable,
                                       gpu_unshareable_kinds,
                                       free_device_bytes,
                                       !strcmp(GPU_PLATFORM_NAME, "hip"),
                                       true,
                                       true};
    return &table;
}
