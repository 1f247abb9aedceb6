/* The transfer kernel: one launch runs the ports of all of a batch's links. */
#include "transport/move_table.h"

/* Only the application's stream needs a port that just waits for the host. */
static bool is_launched(const weft_batch *batch, const weft_link *link)
{
    return link->plan.on_stream == &weft_kernel_executor &&
           (batch->kind == WEFT_BATCH_IN_ORDER || link->plan.stream_moves_data);
}

/* All launches that may wait at the same time split the rank's share of the device. */
static weft_polling share_device(const weft_batch *batch)
{
    weft_link *first = batch->operations->link;
    weft_polling polling = first->communicator->polling;
    if (batch->kind != WEFT_BATCH_LEFT_RUNNING)
        return polling;
    polling.blocks /= WEFT_MAX_STARTED_KERNELS;
    /* On a GPU, cudaFree and its like wait for the kernel unseen, so its time always counts. */
    if (!weft_communicator_device(first->communicator)->is_gpu)
        polling.clock = &first->waited;
    return polling;
}

/* The first stream to ask keeps the right. So only a zero-copy send asks, and not for a blocking
 * call, whose stream is borrowed or has a launch cache. */
static bool may_spread(const weft_batch *batch)
{
    bool sends = false;
    for (size_t i = 0; i < batch->count; i++)
        sends |=
            batch->operations[i].link->plan.zero_copy && batch->operations[i].link->request.sending;
    return sends && batch->kind == WEFT_BATCH_IN_ORDER && !batch->stream->native.launch_cache &&
           weft_stream_may_spread(batch->stream);
}

static weft_status enqueue(const weft_batch *batch)
{
    weft_transfer_launch launch = {.polling = share_device(batch), .preemption = batch->preemption};
    const weft_operation *launched[WEFT_MAX_LINKS];
    for (size_t i = 0; i < batch->count; i++)
        if (is_launched(batch, batch->operations[i].link))
            launched[launch.count++] = &batch->operations[i];
    if (!launch.count)
        return WEFT_SUCCESS;
    launch.may_spread = may_spread(batch);

    weft_move moves[WEFT_INLINE_MOVES];
    if (launch.count > WEFT_INLINE_MOVES) {
        WEFT_TRY(weft_move_table_load(launched, batch->stream, &launch));
    } else {
        for (uint32_t i = 0; i < launch.count; i++)
            weft_move_describe(launched[i], &moves[i]);
        launch.moves = moves;
    }
    const weft_stream_pool *pool = &launched[0]->link->communicator->streams;
    weft_native stream = batch->stream->native;
    if (batch->kind == WEFT_BATCH_ALONE && !pool->has_failed_call)
        stream.launch_cache = pool->launch_cache;
    return WEFT_BACKEND(batch->stream->context, transfer->launch(&launch, stream));
}

const weft_executor weft_kernel_executor = {
    .name = "the transfer kernel", .is_kernel = true, .enqueue = enqueue};
