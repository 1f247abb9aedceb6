/* The context as the rest of the library sees it. */
#ifndef WEFT_CORE_CONTEXT_H
#define WEFT_CORE_CONTEXT_H

#include "backend/backend.h"
#include "core/watchdog.h"
#include "util/error.h"
#include "util/segment_tree.h"

#include <pthread.h>
#include <stdatomic.h>

struct weft_context {
    const weft_backend *backend;
    char backend_reason[WEFT_MESSAGE_BYTES];
    int device_count;
    weft_device_info *devices;
    double first_timeout; /* the one that it was created with */
    weft_watchdog watchdog;

    /* The application's, and one for each object made from it. `release` follows the last. */
    atomic_long references;
    void (*release)(weft_context *context);
    bool is_released; /* see context.c */

    _Atomic(struct weft_markers *) *markers; /* markers.c: for each device */

    /* peers.c: for each two devices, or NULL if there are no two GPUs. */
    struct weft_gpu_pair *gpu_pairs;
    atomic_bool has_recorded_copies;

    pthread_mutex_t relay_lock; /* copy.c: taken before all the others */
    struct weft_copy_relay *relays;

    /* drain.c: the streams that were still busy when a wait for them expired. */
    pthread_mutex_t stalled_lock;
    _Atomic(weft_stream *) stalled;
    bool destroy_has_expired; /* on one of them, */
    uint64_t activity;        /* and this was the count of uses and progress then */

    /* Held during a timeout diagnosis, so that its plan stays. It is taken before `lock`. */
    pthread_mutex_t diagnosis_lock;

    /* Guards the fields below. The back end is never called under it, as the progress thread takes
     * it and must not wait for the GPU's runtime. */
    pthread_mutex_t lock;

    /* stream.c */
    weft_stream *streams_in_use;
    _Atomic(weft_stream *) spreading_stream;

    /* memory.c */
    weft_segment_tree allocations;
    uint64_t allocations_made;
    struct weft_allocation *deferred_frees;

    /* async_error.c */
    struct weft_async_error *errors;
    weft_failure unreported; /* of a plan that has been destroyed */
    atomic_bool has_errors;  /* false only if all were clear when `failed` was last reset */
    /* It has had a plan whose kernels can set their error word, but not the watchdog's `failed`. */
    atomic_bool has_unannounced_errors;

    struct weft_teardown *deferred_plans; /* teardown.c */
};

static inline weft_context *weft_context_hold(weft_context *context)
{
    context->references++;
    return context;
}

static inline void weft_context_drop(weft_context *context)
{
    if (--context->references == 0)
        context->release(context);
}

/* Passes on the result of a back-end slot, making its cause this thread's message. */
static inline weft_status weft_backend_result(const weft_context *context, weft_status status)
{
    if (status != WEFT_SUCCESS)
        weft_error_format("%s: %s", context->backend->name, context->backend->last_error());
    return status;
}

/* Calls a slot: WEFT_BACKEND(context, streams->query(native, &idle)). */
#define WEFT_BACKEND(context, call) weft_backend_result((context), (context)->backend->call)

WEFT_PRIVATE weft_status weft_context_check_device(const weft_context *context, int device);

/* Fails if the back end has no recordings. */
WEFT_PRIVATE weft_status weft_context_check_recording(const weft_context *context);

#endif
