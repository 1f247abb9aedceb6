/* The streams that a communicator's links share. A link borrows one for planning, for a call that
 * brings none, and to run beside the other links of a group. */
#ifndef WEFT_TRANSPORT_STREAM_POOL_H
#define WEFT_TRANSPORT_STREAM_POOL_H

#include "backend/transfer.h"
#include "core/stream.h"

/* So many links can have started transfers on the device at once. */
enum { WEFT_MAX_STARTED_KERNELS = 64 };

typedef struct weft_pooled_stream {
    struct weft_pooled_stream *next;
    weft_stream *stream;
    weft_event *event;            /* to fork it from another stream, and join it again */
    weft_preemption_words *words; /* NULL if its launches are never preempted */
    uint64_t launches;            /* that could be */
} weft_pooled_stream;

typedef struct weft_stream_pool {
    weft_context *context;
    int device;
    weft_preemption_words *words; /* for the first WEFT_MAX_MOVES streams */
    void *launch_cache;           /* for a blocking call that is alone in the process */
    atomic_bool has_failed_call;  /* which may have left a launch of the cache in a stuck stream */
    pthread_mutex_t lock;         /* guards the rest */
    weft_pooled_stream *idle[2];  /* without words, and with: those are lent first */
    size_t made;
} weft_stream_pool;

/* Comes first, once the context is set. */
weft_status weft_stream_pool_open(weft_stream_pool *pool, int device);

/* Makes streams ahead of time, as creating one may wait for a kernel that polls: one for each user
 * that keeps its stream, and up to WEFT_MAX_STARTED_KERNELS for those that share. */
weft_status weft_stream_pool_reserve(weft_stream_pool *pool, size_t keeping, size_t sharing);

/* Does nothing if `*borrowed` is set already. */
weft_status weft_stream_pool_borrow(weft_stream_pool *pool, weft_pooled_stream **borrowed);

/* Takes back an idle stream, or nothing, and clears `*borrowed`. */
void weft_stream_pool_return(weft_stream_pool *pool, weft_pooled_stream **borrowed);

/* All have been returned. */
void weft_stream_pool_release(weft_stream_pool *pool);

#endif
