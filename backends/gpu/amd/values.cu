/* HIP promises its stream waits only on its own signal memory, which processes can't share. Kernels
 * of one thread stand in. The wait ends at its deadline as a stream's does: the library raises the
 * value. */
#include "gpu/gpu.h"

struct stream_value {
    uint64_t *address;
    uint64_t value;
};

static __global__ void write_value(stream_value with)
{
    gpu_store_release(*with.address, with.value);
}

static __global__ void wait_for_value(stream_value with)
{
    while (gpu_load_acquire(with.address) < with.value)
        __builtin_amdgcn_s_sleep(8);
}

static weft_status enqueue(void (*kernel)(stream_value), stream_value with, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    return gpu_result(gpu_launch(kernel, 1, 1, as_stream(stream), false, with),
                      "enqueueing a stream memory operation");
}

weft_status vendor_prepare_values(int)
{
    const char *doing = "loading the stream memory operations";
    GPU_TRY(gpu_load_kernel(write_value), doing);
    return gpu_result(gpu_load_kernel(wait_for_value), doing);
}

weft_status vendor_write_value(uint64_t *address, uint64_t value, weft_native stream)
{
    return enqueue(write_value, {address, value}, stream);
}

weft_status vendor_wait_value(uint64_t *address, uint64_t value, weft_native stream)
{
    return enqueue(wait_for_value, {address, value}, stream);
}
