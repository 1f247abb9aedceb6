#include "core/markers.h"

#include <stdlib.h>

/* The oldest marker is recorded anew without asking whether it was passed, since cudaEventQuery
 * would spoil a stream capture on any thread. CUDA's launch queue holds about this many entries. */
enum { MARKERS_PER_DEVICE = 1024, OPERATIONS_PER_MARKER = 8 };

typedef enum marker_state { UNUSED, PENDING, LOCKED } marker_state;

typedef struct weft_markers {
    atomic_uint next;
    _Atomic marker_state states[MARKERS_PER_DEVICE];
    void *events[MARKERS_PER_DEVICE]; /* made on first use */
} weft_markers;

static weft_markers *markers_of(weft_context *context, int device)
{
    weft_markers *markers = context->markers[device];
    if (markers)
        return markers;
    weft_markers *made = calloc(1, sizeof *made);
    if (atomic_compare_exchange_strong(&context->markers[device], &markers, made))
        return made;
    free(made);
    return markers;
}

static void record_marker(weft_stream *stream)
{
    weft_markers *markers = markers_of(stream->context, stream->device);
    if (!markers)
        return;
    unsigned index = markers->next++ % MARKERS_PER_DEVICE;
    if (atomic_exchange(&markers->states[index], LOCKED) == LOCKED)
        return;
    const weft_backend_events *events = stream->context->backend->events;
    weft_native event = {.handle = markers->events[index], .ordinal = stream->native.ordinal};
    bool exists =
        event.handle || events->create(event.ordinal, false, &event.handle) == WEFT_SUCCESS;
    markers->events[index] = exists ? event.handle : NULL;
    bool recorded = exists && events->record(event, stream->native) == WEFT_SUCCESS;
    markers->states[index] = recorded ? PENDING : UNUSED;
}

static void report(void *page)
{
    weft_report_progress(page);
}

/* A stream that the host runs has no limit on its queue, but can report by itself. */
void weft_mark_progress(weft_stream *stream)
{
    const weft_backend_streams *streams = stream->context->backend->streams;
    if (streams->count_finished)
        streams->call(stream->native, report, stream->context->watchdog.page, 0);
    else
        record_marker(stream);
}

void weft_mark_some_progress(weft_stream *stream, unsigned *operations)
{
    weft_stream_note_use(stream);
    if (++*operations % OPERATIONS_PER_MARKER == 0)
        record_marker(stream);
}

void weft_markers_poll(weft_context *context)
{
    for (int device = 0; device < context->device_count; device++) {
        weft_markers *markers = context->markers[device];
        for (int i = 0; markers && i < MARKERS_PER_DEVICE; i++) {
            if (!atomic_compare_exchange_strong(&markers->states[i], &(marker_state){PENDING},
                                                LOCKED))
                continue;
            weft_native event = {.handle = markers->events[i],
                                 .ordinal = context->devices[device].ordinal};
            bool done = false;
            bool passed = context->backend->events->query(event, &done) == WEFT_SUCCESS && done;
            if (passed)
                weft_report_progress(context->watchdog.page);
            markers->states[i] = passed ? UNUSED : PENDING;
        }
    }
}

void weft_markers_release(weft_context *context)
{
    for (int device = 0; context->markers && device < context->device_count; device++) {
        weft_markers *markers = atomic_exchange(&context->markers[device], NULL);
        for (int i = 0; markers && i < MARKERS_PER_DEVICE; i++)
            if (markers->events[i])
                context->backend->events->destroy((weft_native){
                    .handle = markers->events[i], .ordinal = context->devices[device].ordinal});
        free(markers);
    }
}
