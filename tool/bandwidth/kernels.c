#include "bandwidth/kernels.h"

#include "harness/failure.h"
#include "kernels/kernels.h"

#include <string.h>

static void copy_on_host(void *argument)
{
    const bandwidth_copy *copy = argument;
    memcpy(copy->target, copy->source, copy->bytes);
}

static weft_status launch_copy(bandwidth_copy copy, weft_stream *stream)
{
    return weft_stream_call(stream, copy_on_host, &copy, sizeof copy);
}

weft_status bandwidth_kernels_find(const weft_context *context, const bandwidth_kernels **kernels)
{
    static const bandwidth_kernels on_host = {launch_copy};
    const void *found = NULL;
    TRY(kernels_find(context, "bandwidth_gpu_kernels", &on_host, &found));
    *kernels = found;
    return WEFT_SUCCESS;
}
