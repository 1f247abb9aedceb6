#include "core/awaited.h"

#include "backend/transfer.h"
#include "core/drain.h"
#include "core/memory.h"
#include "host/host.h"

#include <math.h>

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

/* A back end without a cache may need a kernel for a signal, which would cost more than it saves.
 */
weft_status weft_awaited_open(weft_awaited *awaited, weft_context *context, int device)
{
    WEFT_TRY(weft_stream_create_urgent(context, device, &awaited->stream));
    WEFT_TRY(weft_launch_cache_create(context, device, &awaited->stream->native.launch_cache));
    if (!awaited->stream->native.launch_cache)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_memory_allocate_private(context, WEFT_MEMORY_PINNED, device,
                                          sizeof *awaited->drained, (void **)&awaited->drained));
    awaited->drained->value = 0;
    return WEFT_SUCCESS;
}

/* False once the wait is long, since only the stream itself can say if it has failed. */
static bool drains_soon(const weft_awaited *awaited)
{
    weft_wait wait = {.seconds = INFINITY};
    while (weft_counter_load(awaited->drained) != awaited->drains)
        if (weft_wait_is_long(&wait) || !weft_wait_pause(&wait))
            return false;
    return true;
}

weft_status weft_awaited_drain(weft_awaited *awaited)
{
    weft_stream *stream = awaited->stream;
    if (!awaited->drained)
        return weft_stream_drain(stream);
    weft_status status = WEFT_BACKEND(
        stream->context, transfer->signal(awaited->drained, ++awaited->drains, stream->native));
    if (status == WEFT_SUCCESS && drains_soon(awaited))
        return WEFT_SUCCESS;
    weft_failure failure = {0};
    weft_failure_keep(&failure, status);
    weft_failure_keep(&failure, weft_stream_drain(stream));
    return weft_failure_raise(&failure);
}

void weft_awaited_close(weft_awaited *awaited)
{
    weft_stream *stream = awaited->stream;
    if (!stream)
        return;
    weft_launch_cache_destroy(stream->context, stream->native.launch_cache);
    stream->native.launch_cache = NULL;
    if (awaited->drained)
        weft_memory_free_later(stream->context, awaited->drained);
    weft_stream_drop(stream);
    *awaited = (weft_awaited){0};
}
