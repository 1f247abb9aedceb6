/* Streams and events as the rest of the library sees them. */
#ifndef WEFT_CORE_STREAM_H
#define WEFT_CORE_STREAM_H

#include "core/context.h"

struct weft_stream {
    weft_context *context;
    int device;
    weft_native native;
    bool owned;
    bool gone;             /* a destroyed wrapper that left no work behind */
    atomic_int references; /* the application's, and those of plans */
    atomic_int fence_ends; /* of those, the fences that wait for an event and not for all of it */

    /* The thread that last gave it work. It is in the context's list from then until a teardown
     * has seen it idle. */
    _Atomic pthread_t user;
    atomic_bool is_in_use;
    atomic_bool has_replays; /* since then: they may use any plan, and no fence knows of them */
    weft_stream *next_in_use, **place_in_use;

    /* Guarded by the context's `stalled_lock`. */
    bool is_stalled;
    weft_stream *next_stalled;
};

struct weft_event {
    weft_context *context;
    int device;
    weft_native native;
    bool owned;
};

/* A stream whose kernels start ahead of other streams' pending blocks. */
WEFT_PRIVATE weft_status weft_stream_create_urgent(weft_context *context, int device,
                                                   weft_stream **stream);

/* A stream that is held outlives weft_stream_destroy. Dropping takes NULL, and never waits. */
static inline weft_stream *weft_stream_hold(weft_stream *stream)
{
    stream->references++;
    return stream;
}

WEFT_PRIVATE void weft_stream_drop(weft_stream *stream);

void weft_stream_note_use(weft_stream *stream);

/* Whether it is known not to be recording. Only then can it be asked about its earlier work. */
bool weft_stream_is_live(const weft_stream *stream);

/* Short transfers are quicker on more blocks, but those of many streams could fill a GPU while they
 * wait. So this is true for one stream of a context: the first to ask, for as long as it exists.
 * It is false in a recording, which may be replayed in any stream. */
WEFT_PRIVATE bool weft_stream_may_spread(weft_stream *stream);

/* Takes a stream that this thread was the last to use out of the list, and holds it; or NULL. */
weft_stream *weft_stream_take_used(weft_context *context);

/* Makes `waiting` wait for the work now queued on `awaited`. */
static inline weft_status weft_order_streams(weft_stream *awaited, weft_event *event,
                                             weft_stream *waiting)
{
    WEFT_TRY(weft_event_record(event, awaited));
    return weft_stream_wait(waiting, event);
}

/* weft_memory_copy for memory that is the host's or the stream's own GPU's, or has been probed. */
static inline weft_status weft_stream_copy(void *target, const void *source, uint64_t bytes,
                                           weft_stream *stream)
{
    return bytes
               ? WEFT_BACKEND(stream->context, memory->copy(target, source, bytes, stream->native))
               : WEFT_SUCCESS;
}

/* Whether this thread is between a weft_recording_begin and its end, where it may not allocate. */
bool weft_thread_is_recording(void);

/* Between true and false, it may after all, and may ask whether live work is done. Pairs nest. */
WEFT_PRIVATE void weft_relax_recording(const weft_context *context, bool on);

/* Whether work enqueued on `stream` now is recorded, by weft or by the application's capture. */
WEFT_PRIVATE weft_status weft_stream_is_recording(const weft_stream *stream, bool *recording);

#endif
