/* A barrier makes streams, on any of a context's devices, wait for each other. Its calls only
 * enqueue: the host never waits. They may be recorded, by weft_recording_begin or by the
 * application's own stream capture. */
#ifndef WEFT_BARRIER_H
#define WEFT_BARRIER_H

#include <weft/core.h>

#define WEFT_BARRIER_MAX_STREAMS 4096

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_barrier weft_barrier;

typedef enum weft_barrier_method {
    /* Chosen from the number of streams and devices. It never polls, so it can't deadlock. */
    WEFT_BARRIER_AUTO = 0,
    /* Every stream waits for an event of every other. */
    WEFT_BARRIER_ALL_TO_ALL = 1,
    /* A chain along each device's streams, then along the devices, then back to every stream. */
    WEFT_BARRIER_LINEAR = 2,
    /* In to each device's first stream, then to the first device, and out the same way. */
    WEFT_BARRIER_PER_GPU = 3,
    /* As PER_GPU inside a device. Between devices, kernels signal and poll pinned memory; a poll
     * gives up at the context's timeout. In a recording, events take the kernels' place. */
    WEFT_BARRIER_SW_KERNEL = 4
} weft_barrier_method;

typedef struct weft_barrier_options {
    size_t size;
    weft_barrier_method method;
} weft_barrier_options;

/* Plans a barrier for `count` streams of one context, which must outlive it. `options` may be
 * NULL. A stream may belong to several barriers. */
WEFT_API weft_status weft_barrier_create(weft_stream *const *streams, size_t count,
                                         const weft_barrier_options *options,
                                         weft_barrier **barrier);

/* Rounds that are still queued complete; the call may wait for them. */
WEFT_API void weft_barrier_destroy(weft_barrier *barrier);

/* The name of the method in use: "all-to-all", "linear", "per-gpu", "sw-kernel", or "funnel", which
 * WEFT_BARRIER_AUTO has for many streams. */
WEFT_API const char *weft_barrier_algorithm(const weft_barrier *barrier);

/* One round: work enqueued on any of the streams after this call starts only when the work enqueued
 * on all of them before it is done, and sees its writes. */
WEFT_API weft_status weft_barrier_enqueue(weft_barrier *barrier);

/* One round in two halves, called for each stream by its index in the list. Work enqueued on a
 * stream after its wait starts only when every stream has reached its arrival. Work between the
 * two is not part of the round: it neither waits nor is waited for.
 *
 * Every arrival must be enqueued before the first wait, and a stream must wait before it arrives
 * again. The other calls are refused while a round is open. */
WEFT_API weft_status weft_barrier_arrive(weft_barrier *barrier, size_t index);
WEFT_API weft_status weft_barrier_wait(weft_barrier *barrier, size_t index);

/* Fork makes all of the barrier's streams wait for `stream`, and join makes `stream` wait for all
 * of them. `stream` is one of them, or another on one of their devices. A recording that begins on
 * `stream` starts with a fork, which brings the streams into it, and ends with a join. */
WEFT_API weft_status weft_barrier_fork(weft_barrier *barrier, weft_stream *stream);
WEFT_API weft_status weft_barrier_join(weft_barrier *barrier, weft_stream *stream);

#ifdef __cplusplus
}
#endif
#endif
