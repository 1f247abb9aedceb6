/* The stream of a plan's blocking calls. Most of a short call's time goes into launching its kernel
 * and seeing that it has ended, and some back ends have a quicker way to do each. */
#ifndef WEFT_CORE_OWN_STREAM_H
#define WEFT_CORE_OWN_STREAM_H

#include "backend/port.h"
#include "core/stream.h"

/* Starts as zero, and serves one thread at a time. */
typedef struct weft_own_stream {
    weft_stream *stream;   /* urgent, and never recorded */
    weft_counter *drained; /* in pinned memory: the last drain that the stream got to; or NULL */
    uint64_t drains;
} weft_own_stream;

/* Sets up those ways that are quicker with this many ranks on the stream's device, which a
 * communicator has prepared. */
WEFT_PRIVATE weft_status weft_own_stream_equip(weft_own_stream *own, int ranks_on_device);

/* As weft_stream_drain, for a stream that has just been given work. */
WEFT_PRIVATE weft_status weft_own_stream_drain(weft_own_stream *own);

/* Its work must have finished. Leaves it as zero. */
WEFT_PRIVATE void weft_own_stream_release(weft_own_stream *own);

/* The back end's cache, or NULL if it has none. Destroying takes NULL. */
WEFT_PRIVATE weft_status weft_launch_cache_create(weft_context *context, int device, void **cache);
WEFT_PRIVATE void weft_launch_cache_destroy(const weft_context *context, void *cache);

#endif
