/* The copy kernel of `weft bandwidth` on the strict back end, which checks what it touches. */
#include "bandwidth/kernels.h"
#include "strict/launch.h"

#include <string.h>

static void run_copy(void *argument)
{
    const bandwidth_copy *copy = argument;
    memcpy(strict_reach(copy->target, copy->bytes), strict_reach(copy->source, copy->bytes),
           copy->bytes);
}

static weft_status launch_copy(bandwidth_copy copy, weft_stream *stream)
{
    return launch_on_its_device(stream, run_copy, &copy, sizeof copy);
}

WEFT_API const bandwidth_kernels bandwidth_gpu_kernels = {.copy = launch_copy};
