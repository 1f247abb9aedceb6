#include "core/drain.h"

#include "core/markers.h"

/* A plan's own wait names the rank that is late, so it gets this long to expire first. */
static const double GRACE_SECONDS = 1;

/* What a destroy gives up on stays allocated, so it allows a little more. */
static const double DESTROY_GRACE_SECONDS = 2;

/* Looking for progress may query many events, so a wait looks only this often in a timeout. */
enum { LOOKS_PER_TIMEOUT = 32 };

static void (*_Atomic wait_hook)(void);

void weft_set_wait_hook(void (*hook)(void))
{
    atomic_store_explicit(&wait_hook, hook, memory_order_relaxed);
}

static uint64_t count_finished(const weft_stream *stream)
{
    const weft_backend_streams *streams = stream ? stream->context->backend->streams : NULL;
    return streams && streams->count_finished ? streams->count_finished(stream->native) : 0;
}

static uint64_t count_progress(weft_context *context, const weft_stream *stream)
{
    weft_markers_poll(context);
    return weft_watchdog_count_progress(&context->watchdog) + count_finished(stream);
}

void weft_extend_on_progress(weft_progress_watch *watch, weft_wait *wait)
{
    weft_watchdog *watchdog = &watch->context->watchdog;
    uint64_t now = weft_read_clock(&watchdog->page->clock);
    if (!watch->has_begun) {
        watch->has_begun = true;
        watch->looked_at = now;
        watch->uses = weft_watchdog_count_uses(watchdog);
    }
    if (now - watch->looked_at < WEFT_CLOCK_PER_TIMEOUT / LOOKS_PER_TIMEOUT)
        return;
    watch->looked_at = now;
    /* Progress does not say whose it is, and another thread could go on making it for ever. */
    bool is_alone = watch->uses == weft_watchdog_count_uses(watchdog);
    uint64_t before = watch->progress;
    watch->progress =
        is_alone ? count_progress(watch->context, watch->stream) : count_finished(watch->stream);
    if (watch->progress != before)
        weft_wait_extend(wait);
}

/* With no seconds of grace, this only looks once. */
static weft_status poll(weft_stream *stream, const weft_event *event, double grace_seconds,
                        void (*meanwhile)(weft_context *))
{
    weft_context *context = event ? event->context : stream->context;
    weft_wait wait = weft_watchdog_wait(&context->watchdog);
    wait.seconds = grace_seconds;
    weft_progress_watch watch = {.context = context, .stream = stream};
    do {
        bool done = false;
        WEFT_TRY(event ? WEFT_BACKEND(context, events->query(event->native, &done))
                       : WEFT_BACKEND(context, streams->query(stream->native, &done)));
        if (done)
            return WEFT_SUCCESS;
        if (!weft_wait_is_long(&wait))
            continue;
        if (meanwhile)
            meanwhile(context);
        void (*hook)(void) = wait_hook;
        if (hook)
            hook();
        weft_extend_on_progress(&watch, &wait);
    } while (grace_seconds > 0 && weft_wait_pause(&wait));
    return WEFT_FAIL(
        WEFT_ERROR_TIMEOUT, "timed out after %g s: a stream on device %d is still busy",
        (double)context->watchdog.timeout, event ? event->native.ordinal : stream->native.ordinal);
}

static uint64_t count_activity(weft_context *context)
{
    return count_progress(context, NULL) + weft_watchdog_count_uses(&context->watchdog);
}

static void note_stalled(weft_stream *stream, bool in_destroy)
{
    weft_context *context = stream->context;
    pthread_mutex_lock(&context->stalled_lock);
    if (!stream->is_stalled) {
        stream->is_stalled = true;
        stream->next_stalled = context->stalled;
        context->stalled = weft_stream_hold(stream);
    }
    if (in_destroy) {
        context->destroy_has_expired = true;
        context->activity = count_activity(context);
    }
    pthread_mutex_unlock(&context->stalled_lock);
}

bool weft_context_is_stalled(weft_context *context)
{
    if (!context->stalled)
        return false;
    pthread_mutex_lock(&context->stalled_lock);
    weft_stream *busy = NULL;
    for (weft_stream *stream = context->stalled, *next = NULL; stream; stream = next) {
        next = stream->next_stalled;
        if (stream->gone ||
            (weft_stream_is_live(stream) && poll(stream, NULL, 0, NULL) == WEFT_SUCCESS)) {
            stream->is_stalled = false;
            weft_stream_drop(stream);
        } else {
            stream->next_stalled = busy;
            busy = stream;
        }
    }
    context->stalled = busy;
    context->destroy_has_expired &= busy != NULL;
    pthread_mutex_unlock(&context->stalled_lock);
    return busy != NULL;
}

weft_status weft_await(weft_stream *stream, const weft_event *event,
                       void (*meanwhile)(weft_context *))
{
    weft_status status = poll(stream, event, GRACE_SECONDS, meanwhile);
    if (stream && status == WEFT_ERROR_TIMEOUT)
        note_stalled(stream, false);
    if (stream && status == WEFT_SUCCESS)
        weft_context_is_stalled(stream->context); /* forgets the streams that have recovered */
    return status;
}

weft_status weft_stream_drain(weft_stream *stream)
{
    weft_status status = weft_await(stream, NULL, NULL);
    if (status == WEFT_SUCCESS || status == WEFT_ERROR_TIMEOUT)
        return status;
    weft_failure failure = {0};
    weft_failure_keep(&failure, status);
    weft_await(stream, NULL, NULL);
    return weft_failure_raise(&failure);
}

bool weft_stream_finish(weft_stream *stream, const weft_event *event)
{
    if (!stream || stream->gone)
        return true;
    weft_context *context = stream->context;
    bool is_stalled = weft_context_is_stalled(context);
    pthread_mutex_lock(&context->stalled_lock);
    bool is_hopeless =
        is_stalled && context->destroy_has_expired && context->activity == count_activity(context);
    pthread_mutex_unlock(&context->stalled_lock);

    /* One failed call of the back end must not leave a healthy plan allocated. */
    for (int attempt = 0; attempt < 2; attempt++) {
        if (!weft_stream_is_live(stream))
            continue;
        weft_status status = poll(stream, event, is_hopeless ? 0 : DESTROY_GRACE_SECONDS, NULL);
        if (status == WEFT_ERROR_TIMEOUT)
            note_stalled(stream, true);
        if (status == WEFT_SUCCESS || status == WEFT_ERROR_TIMEOUT)
            return status == WEFT_SUCCESS;
    }
    return false;
}

bool weft_context_finish_streams(weft_context *context)
{
    bool finished = true;
    for (weft_stream *stream; finished && (stream = weft_stream_take_used(context));) {
        bool matters = context->devices[stream->device].is_gpu || stream->has_replays;
        finished = !matters || weft_stream_finish(stream, NULL);
        if (finished)
            stream->has_replays = false;
        else
            weft_stream_note_use(stream);
        weft_stream_drop(stream);
    }
    return finished && !weft_context_is_stalled(context);
}

/* The application may destroy its own stream right after the wrapper, while a plan still holds
 * that. So a stream of weft's waits for the work that is left, and takes the wrapped one's place.
 */
static void detach_wrapper(weft_stream *wrapper)
{
    wrapper->gone = !weft_stream_is_live(wrapper) || poll(wrapper, NULL, 0, NULL) == WEFT_SUCCESS;
    if (wrapper->gone)
        return;
    weft_stream *own = NULL;
    weft_event *event = NULL;
    weft_status status = weft_stream_create(wrapper->context, wrapper->device, &own);
    if (status == WEFT_SUCCESS)
        status = weft_event_create(wrapper->context, wrapper->device, WEFT_EVENT_ORDERING, &event);
    if (status == WEFT_SUCCESS)
        status = weft_order_streams(wrapper, event, own);
    if (status == WEFT_SUCCESS) {
        wrapper->native = own->native;
        wrapper->owned = true;
        own->owned = false;
    } else {
        weft_stream_drain(wrapper);
        wrapper->gone = true;
    }
    weft_event_destroy(event);
    weft_stream_drop(own);
}

/* On a GPU, freeing memory waits for the work of a destroyed stream. Elsewhere nothing would,
 * unless a plan's fence still waits for all of it. */
void weft_stream_destroy(weft_stream *stream)
{
    if (stream && stream->owned && !stream->context->devices[stream->device].is_gpu &&
        stream->references == 1 + stream->fence_ends)
        weft_stream_finish(stream, NULL);
    if (stream && !stream->owned && stream->references > 1)
        detach_wrapper(stream);
    weft_stream_drop(stream);
}
