/* The conformance suite's kernels on the strict back end. */
#include "conformance/host_kernels.h"
#include "kernels/table.h"
#include "strict/launch.h"

static void run_step(void *argument)
{
    step *taken = argument;
    taken->shared = strict_reach(taken->shared, sizeof *taken->shared);
    step_on_host(taken);
}

static bool launch_step(step taken, weft_stream *stream)
{
    return launch_on_its_device(stream, run_step, &taken, sizeof taken) == WEFT_SUCCESS;
}

static void run_blend(void *argument)
{
    blend *task = argument;
    for (int i = 0; i < MAX_ARRAYS; i++) {
        int64_t lead = task->before * task->input_bytes[i];
        int64_t bytes = lead + (task->count + task->after) * task->input_bytes[i];
        if (bytes)
            task->inputs[i] =
                (uint8_t *)strict_reach(task->inputs[i] - lead, (uint64_t)bytes) + lead;
        task->outputs[i] =
            strict_reach(task->outputs[i], (uint64_t)(task->count * task->output_bytes[i]));
    }
    blend_on_host(task);
}

/* On the current device, which the pipeline promises to have chosen. */
static bool launch_blend(const blend *task, weft_stream *stream)
{
    return strict_launch(weft_stream_native(stream), run_blend, task, sizeof *task) == WEFT_SUCCESS;
}

const test_kernels *test_kernels_entry(void)
{
    static const test_kernels table = {.launch_step = launch_step, .launch_blend = launch_blend};
    return &table;
}
