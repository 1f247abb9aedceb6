/* The command's pattern kernels on the strict back end, which the tests between ranks use. */
#include "kernels/plugin.h"
#include "strict/launch.h"

#include <string.h>

typedef struct pattern_task {
    region where;
    pattern what;
    uint64_t *first_wrong;
} pattern_task;

static void run_fill(void *argument)
{
    const pattern_task task = *(pattern_task *)argument;
    char *bytes = strict_reach(task.where.data, task.where.bytes);
    for (uint64_t at = 0; at < task.where.bytes; at += 8) {
        uint64_t word = pattern_stretch_word(task.what, at / 8);
        memcpy(bytes + at, &word, task.where.bytes - at < 8 ? task.where.bytes - at : 8);
    }
}

static void run_increment(void *argument)
{
    const pattern_task *task = argument;
    double *doubles = strict_reach(task->where.data, task->where.bytes);
    for (uint64_t left = task->where.bytes / 8; left > 0; left--)
        *doubles++ += 1;
}

static void run_compare(void *argument)
{
    const pattern_task task = *(pattern_task *)argument;
    const uint8_t *bytes = strict_reach(task.where.data, task.where.bytes);
    uint64_t *first = strict_reach(task.first_wrong, sizeof *first);
    uint64_t word = 0;
    for (uint64_t at = 0; at < task.where.bytes; at++) {
        word = at % 8 ? word >> 8 : pattern_stretch_word(task.what, at / 8);
        if (bytes[at] != (uint8_t)word) {
            *first = at < *first ? at : *first;
            return;
        }
    }
}

static weft_status launch(void (*kernel)(void *), pattern_task task)
{
    return launch_on_its_device(task.where.stream, kernel, &task, sizeof task);
}

static weft_status fill(region target, pattern with)
{
    return launch(run_fill, (pattern_task){target, with, NULL});
}

static weft_status increment(region doubles)
{
    return launch(run_increment, (pattern_task){.where = doubles});
}

static weft_status compare(region found, pattern expected, uint64_t *first)
{
    return launch(run_compare, (pattern_task){found, expected, first});
}

static void attach(failure_reporter *report)
{
    (void)report;
}

static weft_status preload(int ordinal)
{
    (void)ordinal;
    return WEFT_SUCCESS;
}

WEFT_API const plugin_calls plugin_entry = {.attach = attach, .preload = preload};
WEFT_API const pattern_kernels pattern_gpu_kernels = {
    .fill = fill, .increment = increment, .compare = compare};
