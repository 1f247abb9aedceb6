#include "transport/exec/executor.h"

/* Those that run on a stream. Stream memory operations come first: their clear-to-send signals must
 * not queue behind a kernel that waits. They finish last, as that is where they wait themselves. */
static const weft_executor *const EXECUTORS[] = {&weft_memops_executor, &weft_nccl_executor,
                                                 &weft_kernel_executor};

enum { EXECUTOR_COUNT = sizeof EXECUTORS / sizeof(const weft_executor *) };

weft_status weft_executors_enqueue(const weft_batch *batch)
{
    for (int i = 0; i < EXECUTOR_COUNT; i++)
        WEFT_TRY(EXECUTORS[i]->enqueue(batch));
    for (int i = EXECUTOR_COUNT - 1; i >= 0; i--)
        if (EXECUTORS[i]->finish)
            WEFT_TRY(EXECUTORS[i]->finish(batch));
    return WEFT_SUCCESS;
}

void weft_executors_flush(weft_communicator *communicator)
{
    for (int i = 0; i < EXECUTOR_COUNT; i++)
        if (EXECUTORS[i]->flush)
            EXECUTORS[i]->flush(communicator);
}
