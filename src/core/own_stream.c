#include "core/own_stream.h"

#include "backend/transfer.h"
#include "core/drain.h"
#include "core/memory.h"
#include "host/host.h"

#include <math.h>

/* Against cudaStreamQuery, the counter saves 1 us with 2 ranks on a GPU, and costs 1 with 4 and 5
 * with 8. */
enum { MOST_RANKS_WITH_COUNTER = 2 };

weft_status weft_launch_cache_create(weft_context *context, int device, void **cache)
{
    const weft_backend_recordings *recordings = context->backend->recordings;
    *cache = NULL;
    if (!recordings || !recordings->create_launch_cache)
        return WEFT_SUCCESS;
    return WEFT_BACKEND(context,
                        recordings->create_launch_cache(context->devices[device].ordinal, cache));
}

void weft_launch_cache_destroy(const weft_context *context, void *cache)
{
    if (cache)
        context->backend->recordings->destroy_launch_cache(cache);
}

/* Only a back end with a cache gets the counter, as another may need a kernel to write it. */
weft_status weft_own_stream_equip(weft_own_stream *own, int ranks_on_device)
{
    weft_stream *stream = own->stream;
    WEFT_TRY(
        weft_launch_cache_create(stream->context, stream->device, &stream->native.launch_cache));
    if (!stream->native.launch_cache || ranks_on_device > MOST_RANKS_WITH_COUNTER)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_memory_allocate_private(stream->context, WEFT_MEMORY_PINNED, stream->device,
                                          sizeof *own->drained, (void **)&own->drained));
    own->drained->value = 0;
    return WEFT_SUCCESS;
}

/* False once the wait is long, since only the stream itself can say if it has failed. */
static bool drains_soon(const weft_own_stream *own)
{
    weft_wait wait = {.seconds = INFINITY};
    while (weft_counter_load(own->drained) != own->drains)
        if (weft_wait_is_long(&wait) || !weft_wait_pause(&wait))
            return false;
    return true;
}

weft_status weft_own_stream_drain(weft_own_stream *own)
{
    weft_stream *stream = own->stream;
    if (!own->drained)
        return weft_stream_drain(stream);
    weft_status status = WEFT_BACKEND(
        stream->context, transfer->signal(own->drained, ++own->drains, stream->native));
    if (status == WEFT_SUCCESS && drains_soon(own))
        return WEFT_SUCCESS;
    weft_failure failure = {0};
    weft_failure_keep(&failure, status);
    weft_failure_keep(&failure, weft_stream_drain(stream));
    return weft_failure_raise(&failure);
}

void weft_own_stream_release(weft_own_stream *own)
{
    weft_stream *stream = own->stream;
    if (!stream)
        return;
    weft_launch_cache_destroy(stream->context, stream->native.launch_cache);
    stream->native.launch_cache = NULL;
    weft_memory_free(stream->context, own->drained);
    weft_stream_drop(stream);
    *own = (weft_own_stream){0};
}
