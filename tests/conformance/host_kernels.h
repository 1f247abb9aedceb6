/* The suite's kernels as host functions. */
#ifndef WEFT_TESTS_HOST_KERNELS_H
#define WEFT_TESTS_HOST_KERNELS_H

#include "barrier/step.h"
#include "pipeline/blend.h"

#include <time.h>

static inline void step_on_host(void *argument)
{
    const step *taken = argument;
    tally *shared = taken->shared;
    uint32_t mine = shared->steps[taken->runner];
    for (uint32_t other = 0; other < taken->runners; other++)
        if (__atomic_load_n(&shared->steps[other], __ATOMIC_RELAXED) - mine > 1)
            __atomic_store_n(&shared->out_of_step, 1, __ATOMIC_RELAXED);
    long nanoseconds = (long)(1e9 * taken->delay);
    if (nanoseconds)
        nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
    __atomic_store_n(&shared->steps[taken->runner], mine + 1, __ATOMIC_RELAXED);
}

static inline void blend_on_host(void *argument)
{
    const blend *task = argument;
    for (int64_t i = 0; i < task->count; i++)
        blend_element(task, i);
}

#endif
