/* CUDA's thread-local capture: the thread that records may not allocate, free or ask whether work
 * is done, and any such mistake spoils the recording. */
#include "strict/strict.h"

#include <stdlib.h>

static _Thread_local int open_recordings;
static _Thread_local bool spoiled, relaxed;

weft_status strict_spoil_on_failure(weft_status status)
{
    spoiled |= open_recordings && status != WEFT_SUCCESS;
    return status;
}

weft_status strict_refuse_if_thread_records(const char *name)
{
    if (!open_recordings || relaxed)
        return WEFT_SUCCESS;
    return strict_spoil_on_failure(
        WEFT_FAIL(WEFT_ERROR_BACKEND, "%s is not permitted while this thread is recording", name));
}

weft_status strict_refuse_if_stream_records(const char *name, weft_native stream)
{
    if (!strict_is_recording(strict_find_stream(stream)))
        return WEFT_SUCCESS;
    return strict_spoil_on_failure(WEFT_FAIL(WEFT_ERROR_BACKEND, "%s can't be recorded", name));
}

void strict_close_recording(strict_stream *stream)
{
    if (!stream->began_recording)
        return;
    if (!open_recordings)
        strict_violation("a recording is ended by another thread than the one that began it");
    stream->began_recording = false;
    spoiled = --open_recordings && spoiled;
}

static weft_status begin(weft_native stream)
{
    WEFT_TRY(strict_count_call("beginning a recording"));
    if (!stream.handle)
        return WEFT_FAIL(WEFT_ERROR_BACKEND, "the default stream can't be recorded");
    strict_stream *found = strict_find_stream(stream);
    WEFT_TRY(weft_cpu_recordings.begin(strict_inner(&found->object)));
    found->began_recording = true;
    open_recordings++;
    return WEFT_SUCCESS;
}

static weft_status end(weft_native stream, void **recording)
{
    strict_stream *found = strict_find_stream(stream);
    bool was_spoiled = spoiled;
    strict_close_recording(found);
    void *inner = NULL;
    WEFT_TRY(weft_cpu_recordings.end(strict_inner(&found->object), &inner));
    weft_status status =
        was_spoiled ? WEFT_FAIL(WEFT_ERROR_BACKEND, "an earlier mistake has spoiled the recording")
                    : strict_count_call("ending a recording");
    if (status != WEFT_SUCCESS) {
        weft_cpu_recordings.destroy(inner);
        return status;
    }
    strict_object *made = strict_allocate(sizeof *made);
    *made = (strict_object){STRICT_RECORDING, stream.ordinal, inner};
    strict_enrol(made);
    *recording = made;
    return WEFT_SUCCESS;
}

static weft_status active(weft_native stream, bool *is_active)
{
    WEFT_TRY(strict_count_call("asking about recording"));
    *is_active = strict_is_recording(strict_find_stream(stream));
    return WEFT_SUCCESS;
}

static weft_status replay(void *recording, weft_native stream)
{
    WEFT_TRY(strict_count_call("replaying a recording"));
    const strict_stream *found = strict_find_stream(stream);
    void *inner = strict_find_object(STRICT_RECORDING, recording, -1)->inner;
    strict_begin_packet(found);
    weft_status status = weft_cpu_recordings.replay(inner, strict_inner(&found->object));
    strict_end_packet(found);
    return status;
}

static void destroy(void *recording)
{
    strict_object *found = strict_find_object(STRICT_RECORDING, recording, -1);
    strict_retire(found);
    weft_cpu_recordings.destroy(found->inner);
    free(found);
}

static void relax(bool on)
{
    if (on == relaxed)
        strict_violation("relaxing a recording's rules does not nest");
    relaxed = on;
}

/* It caches nothing, and counts as a recording. Its `inner` is the stream that used it last. */
static weft_status create_launch_cache(int ordinal, void **cache)
{
    WEFT_TRY(strict_enter_device("creating a launch cache", ordinal));
    strict_object *made = strict_allocate(sizeof *made);
    *made = (strict_object){STRICT_RECORDING, ordinal, NULL};
    strict_enrol(made);
    *cache = made;
    return WEFT_SUCCESS;
}

void strict_use_launch_cache(weft_native stream)
{
    strict_stream *found = strict_find_stream(stream);
    strict_object *cache =
        strict_find_object(STRICT_RECORDING, stream.launch_cache, stream.ordinal);
    if (strict_is_recording(found))
        strict_violation("a stream that is recording has a launch cache");
    if (cache->inner && cache->inner != found && !strict_is_idle(cache->inner))
        strict_violation("a launch cache serves two streams at once");
    cache->inner = found;
}

static void destroy_launch_cache(void *cache)
{
    strict_retire(strict_find_object(STRICT_RECORDING, cache, -1));
    free(cache);
}

const weft_backend_recordings strict_recordings = {.begin = begin,
                                                   .end = end,
                                                   .active = active,
                                                   .replay = replay,
                                                   .destroy = destroy,
                                                   .relax = relax,
                                                   .create_launch_cache = create_launch_cache,
                                                   .destroy_launch_cache = destroy_launch_cache};
