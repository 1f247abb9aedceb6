/* What all of the plugin's launchers share. */
#include "kernels/gpu.h"
#include "kernels/plugin.h"

#include <algorithm>
#include <cstdio>

static failure_reporter *report_failure;
static const preloaded_kernel *preloaded_kernels;

preloaded_kernel::preloaded_kernel(const void *kernel) noexcept
    : function(kernel), next(preloaded_kernels)
{
    preloaded_kernels = this;
}

weft_status kernel_fail(weft_status status, const char *doing, const char *cause)
{
    report_failure(status, "%s: %s", doing, cause);
    return status;
}

weft_status kernel_result(gpu_error error, const char *doing)
{
    if (error == GPU(Success))
        return WEFT_SUCCESS;
    /* Clears the runtime's last error, which the next launch would otherwise report as its own. */
    (void)GPU(GetLastError)();
    return kernel_fail(error == GPU(ErrorMemoryAllocation) ? WEFT_ERROR_MEMORY : WEFT_ERROR_BACKEND,
                       doing, GPU(GetErrorString)(error));
}

static weft_device_info describe_device(const weft_stream *stream)
{
    weft_device_info info = WEFT_INIT(weft_device_info);
    weft_context_get_device_info(weft_stream_context(stream), weft_stream_device(stream), &info);
    return info;
}

stream_scope::stream_scope(const weft_stream *on)
    : stream(static_cast<gpu_stream>(weft_stream_native(on))), device(describe_device(on)),
      entered(device.ordinal)
{
}

weft_status stream_scope::launched(const char *what) const
{
    return kernel_result(entered.error != GPU(Success) ? entered.error : GPU(GetLastError)(), what);
}

unsigned stream_scope::blocks(uint64_t items, unsigned threads) const
{
    const uint64_t blocks_per_unit = 32;
    uint64_t most = blocks_per_unit * static_cast<uint64_t>(std::max(device.compute_units, 1));
    return static_cast<unsigned>(std::clamp<uint64_t>((items + threads - 1) / threads, 1, most));
}

static void attach(failure_reporter *report)
{
    report_failure = report;
}

static weft_status preload(int ordinal)
{
    /* The device stays current, as a GPU-aware MPI needs for the hand-written methods. */
    gpu_error error = GPU(SetDevice)(ordinal);
    GPU(FuncAttributes) attributes;
    for (const preloaded_kernel *kernel = preloaded_kernels; kernel && error == GPU(Success);
         kernel = kernel->next)
        error = GPU(FuncGetAttributes)(&attributes, kernel->function);
    return kernel_result(error, "loading the command's kernels");
}

KERNEL_TABLE(plugin_calls, plugin_entry) = {attach, preload, GPU_NCCL_LIBRARY};

extern "C" WEFT_API runtime_describer plugin_runtime;

void plugin_runtime(char *text, size_t capacity)
{
    int version = 0;
    if (GPU(RuntimeGetVersion)(&version) != GPU(Success))
        return;
    /* HIP on AMD gives 60400000 for 6.4. CUDA, and HIP on it, give 13000 for 13.0. */
    if (version >= 10000000)
        snprintf(text, capacity, "HIP %d.%d", version / 10000000, version / 100000 % 100);
    else
        snprintf(text, capacity, "CUDA %d.%d", version / 1000, version / 10 % 100);
}
