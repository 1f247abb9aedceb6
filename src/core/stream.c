#include "core/stream.h"

#include <stdlib.h>

static weft_status create_stream(weft_context *context, int device, bool urgent,
                                 weft_stream **stream)
{
    WEFT_REQUIRE(stream);
    WEFT_TRY(weft_context_check_device(context, device));
    weft_native native = {.ordinal = context->devices[device].ordinal};
    WEFT_TRY(WEFT_BACKEND(context, streams->create(native.ordinal, urgent, &native.handle)));
    weft_status status = weft_stream_wrap(context, device, native.handle, stream);
    if (status == WEFT_SUCCESS)
        (*stream)->owned = true;
    else
        context->backend->streams->destroy(native);
    return status;
}

weft_status weft_stream_create(weft_context *context, int device, weft_stream **stream)
{
    return create_stream(context, device, false, stream);
}

weft_status weft_stream_create_urgent(weft_context *context, int device, weft_stream **stream)
{
    return create_stream(context, device, true, stream);
}

weft_status weft_stream_wrap(weft_context *context, int device, void *native, weft_stream **stream)
{
    WEFT_REQUIRE(stream);
    WEFT_TRY(weft_context_check_device(context, device));
    if (!native && !context->devices[device].is_gpu)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "native is NULL, and %s has no default stream",
                         context->backend->name);
    weft_stream *made = malloc(sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    *made = (weft_stream){.context = weft_context_hold(context),
                          .device = device,
                          .native = {.handle = native, .ordinal = context->devices[device].ordinal},
                          .references = 1};
    *stream = made;
    return WEFT_SUCCESS;
}

void weft_stream_note_use(weft_stream *stream)
{
    atomic_store_explicit(&stream->user, pthread_self(), memory_order_relaxed);
    if (stream->is_in_use)
        return;
    weft_context *context = stream->context;
    pthread_mutex_lock(&context->lock);
    if (!atomic_exchange(&stream->is_in_use, true)) {
        stream->next_in_use = context->streams_in_use;
        stream->place_in_use = &context->streams_in_use;
        if (stream->next_in_use)
            stream->next_in_use->place_in_use = &stream->next_in_use;
        context->streams_in_use = stream;
    }
    pthread_mutex_unlock(&context->lock);
}

/* Needs the context's lock. */
static void end_use(weft_stream *stream)
{
    if (!atomic_exchange(&stream->is_in_use, false))
        return;
    *stream->place_in_use = stream->next_in_use;
    if (stream->next_in_use)
        stream->next_in_use->place_in_use = stream->place_in_use;
}

/* False if another thread has just dropped the last reference. */
static bool try_to_hold(weft_stream *stream)
{
    int references = stream->references;
    while (references > 0 &&
           !atomic_compare_exchange_weak(&stream->references, &references, references + 1))
        continue;
    return references > 0;
}

weft_stream *weft_stream_take_used(weft_context *context)
{
    pthread_mutex_lock(&context->lock);
    weft_stream *stream = context->streams_in_use;
    while (stream && !(pthread_equal(stream->user, pthread_self()) && try_to_hold(stream)))
        stream = stream->next_in_use;
    if (stream)
        end_use(stream);
    pthread_mutex_unlock(&context->lock);
    return stream;
}

bool weft_stream_may_spread(weft_stream *stream)
{
    if (!weft_stream_is_live(stream))
        return false;
    weft_stream *chosen = NULL;
    return atomic_compare_exchange_strong(&stream->context->spreading_stream, &chosen, stream) ||
           chosen == stream;
}

void weft_stream_drop(weft_stream *stream)
{
    if (!stream || --stream->references > 0)
        return;
    pthread_mutex_lock(&stream->context->lock);
    end_use(stream);
    pthread_mutex_unlock(&stream->context->lock);
    atomic_compare_exchange_strong(&stream->context->spreading_stream, &(weft_stream *){stream},
                                   NULL);
    if (stream->owned)
        stream->context->backend->streams->destroy(stream->native);
    weft_context_drop(stream->context);
    free(stream);
}

void *weft_stream_native(const weft_stream *stream)
{
    return stream ? stream->native.handle : NULL;
}

int weft_stream_device(const weft_stream *stream)
{
    return stream ? stream->device : -1;
}

weft_context *weft_stream_context(const weft_stream *stream)
{
    return stream ? stream->context : NULL;
}

void weft_relax_recording(const weft_context *context, bool on)
{
    static _Thread_local int depth;
    const weft_backend_recordings *recordings = context->backend->recordings;
    if (recordings && recordings->relax && (on ? depth++ : --depth) == 0)
        recordings->relax(on);
}

weft_status weft_stream_is_recording(const weft_stream *stream, bool *recording)
{
    if (stream->context->backend->recordings)
        return WEFT_BACKEND(stream->context, recordings->active(stream->native, recording));
    *recording = false;
    return WEFT_SUCCESS;
}

bool weft_stream_is_live(const weft_stream *stream)
{
    bool recording = true;
    return weft_stream_is_recording(stream, &recording) == WEFT_SUCCESS && !recording;
}

weft_status weft_stream_call(weft_stream *stream, void (*function)(void *), const void *argument,
                             size_t bytes)
{
    WEFT_REQUIRE(stream);
    WEFT_REQUIRE(function);
    if (bytes)
        WEFT_REQUIRE(argument);
    weft_stream_note_use(stream);
    return WEFT_BACKEND(stream->context, streams->call(stream->native, function, argument, bytes));
}

static weft_status check_same_backend(const weft_stream *stream, const weft_event *event)
{
    WEFT_REQUIRE(stream);
    WEFT_REQUIRE(event);
    if (stream->context->backend != event->context->backend)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the event and the stream are of different back ends");
    return WEFT_SUCCESS;
}

weft_status weft_stream_wait(weft_stream *stream, weft_event *event)
{
    WEFT_TRY(check_same_backend(stream, event));
    return WEFT_BACKEND(stream->context, streams->wait(stream->native, event->native));
}

weft_status weft_event_create(weft_context *context, int device, weft_event_kind kind,
                              weft_event **event)
{
    WEFT_REQUIRE(event);
    WEFT_TRY(weft_context_check_device(context, device));
    if ((unsigned)kind > WEFT_EVENT_TIMING)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown event kind %d", (int)kind);
    weft_native native = {.ordinal = context->devices[device].ordinal};
    WEFT_TRY(WEFT_BACKEND(
        context, events->create(native.ordinal, kind == WEFT_EVENT_TIMING, &native.handle)));
    weft_status status = weft_event_wrap(context, device, native.handle, event);
    if (status == WEFT_SUCCESS)
        (*event)->owned = true;
    else
        context->backend->events->destroy(native);
    return status;
}

weft_status weft_event_wrap(weft_context *context, int device, void *native, weft_event **event)
{
    WEFT_REQUIRE(native);
    WEFT_REQUIRE(event);
    WEFT_TRY(weft_context_check_device(context, device));
    weft_event *made = malloc(sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    *made = (weft_event){weft_context_hold(context),
                         device,
                         {.handle = native, .ordinal = context->devices[device].ordinal},
                         false};
    *event = made;
    return WEFT_SUCCESS;
}

void weft_event_destroy(weft_event *event)
{
    if (!event)
        return;
    if (event->owned)
        event->context->backend->events->destroy(event->native);
    weft_context_drop(event->context);
    free(event);
}

void *weft_event_native(const weft_event *event)
{
    return event ? event->native.handle : NULL;
}

weft_status weft_event_record(weft_event *event, weft_stream *stream)
{
    WEFT_TRY(check_same_backend(stream, event));
    if (event->device != stream->device)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the event is on device %d, the stream on device %d",
                         event->device, stream->device);
    return WEFT_BACKEND(stream->context, events->record(event->native, stream->native));
}

weft_status weft_event_elapsed(weft_event *start, weft_event *stop, double *seconds)
{
    WEFT_REQUIRE(start);
    WEFT_REQUIRE(stop);
    WEFT_REQUIRE(seconds);
    if (start->context != stop->context || start->device != stop->device)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "start and stop are on different devices");
    return WEFT_BACKEND(start->context, events->elapsed(start->native, stop->native, seconds));
}
