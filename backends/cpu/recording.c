/* The CPU's version of stream capture. A recording lists the calls, event records and event waits
 * of the captured streams, each of which is a *branch*. A replay issues them again: branch 0 on the
 * replaying stream, and the others on streams that the recording owns. */
#include "cpu/stream.h"
#include "util/wait.h"

#include <stdlib.h>
#include <string.h>

/* How long destroying waits for the work that a failed replay has left behind. */
static const double CUT_SHORT_SECONDS = 10;

typedef enum step_kind { STEP_CALL, STEP_RECORD, STEP_WAIT } step_kind;

typedef struct step {
    step_kind kind;
    size_t branch;
    void (*function)(void *);
    void *argument; /* owned if `bytes` is not zero */
    size_t bytes;
    weft_native event; /* owned by a record */
    size_t awaited;    /* the step that a wait is for */
} step;

typedef struct branch {
    cpu_stream *recorded;
    weft_native replaying;
} branch;

struct cpu_recording {
    cpu_recording *next_open;
    uint64_t identity;
    step *steps;
    size_t step_count, step_capacity;
    branch *branches;
    size_t branch_count;
    bool is_cut_short; /* a replay failed before joining the other branches */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cpu_recording *open_recordings;
static uint64_t recordings_made;

static cpu_recording **find_open(uint64_t identity)
{
    cpu_recording **place = &open_recordings;
    while (*place && (*place)->identity != identity)
        place = &(*place)->next_open;
    return place;
}

static weft_status append(cpu_stream *stream, step added)
{
    cpu_recording *recording = stream->recording;
    if (recording->step_count == recording->step_capacity) {
        size_t capacity = 2 * recording->step_capacity + 16;
        step *steps = realloc(recording->steps, capacity * sizeof *steps);
        if (!steps)
            return WEFT_FAIL_MEMORY();
        recording->steps = steps;
        recording->step_capacity = capacity;
    }
    added.branch = stream->branch;
    recording->steps[recording->step_count++] = added;
    return WEFT_SUCCESS;
}

static weft_status join(cpu_recording *recording, cpu_stream *stream)
{
    branch *branches =
        realloc(recording->branches, (recording->branch_count + 1) * sizeof *branches);
    if (!branches)
        return WEFT_FAIL_MEMORY();
    recording->branches = branches;
    branches[recording->branch_count] = (branch){.recorded = stream};
    stream->recording = recording;
    stream->branch = recording->branch_count++;
    return WEFT_SUCCESS;
}

weft_status weft_cpu_recording_call(cpu_stream *stream, void (*function)(void *),
                                    const void *argument, size_t bytes)
{
    void *copy = bytes ? malloc(bytes) : NULL;
    if (bytes && !copy)
        return WEFT_FAIL_MEMORY();
    step call = {.kind = STEP_CALL, .function = function, .bytes = bytes};
    call.argument = bytes ? memcpy(copy, argument, bytes) : (void *)argument;
    weft_status status = append(stream, call);
    if (status != WEFT_SUCCESS)
        free(copy);
    return status;
}

weft_status weft_cpu_recording_record(cpu_stream *stream, cpu_place *place)
{
    WEFT_TRY(append(stream, (step){.kind = STEP_RECORD}));
    *place = (cpu_place){stream->recording->identity, stream->recording->step_count - 1};
    return WEFT_SUCCESS;
}

weft_status weft_cpu_recording_wait(cpu_stream *stream, cpu_place place)
{
    pthread_mutex_lock(&lock);
    cpu_recording *recording = *find_open(place.recording);
    pthread_mutex_unlock(&lock);
    if (!recording || (stream->recording && stream->recording != recording))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the event was last recorded in another recording");
    if (!stream->recording)
        WEFT_TRY(join(recording, stream));
    return append(stream, (step){.kind = STEP_WAIT, .awaited = place.step});
}

static void destroy(void *handle)
{
    cpu_recording *recording = handle;
    weft_wait wait = {.seconds = CUT_SHORT_SECONDS};
    for (size_t i = 1; i < recording->branch_count; i++) {
        weft_native stream = recording->branches[i].replaying;
        while (recording->is_cut_short && !weft_cpu_stream_is_idle(stream.handle) &&
               weft_wait_pause(&wait))
            continue;
        if (stream.handle)
            weft_cpu_streams.destroy(stream);
    }
    for (size_t i = 0; i < recording->step_count; i++) {
        if (recording->steps[i].bytes)
            free(recording->steps[i].argument);
        if (recording->steps[i].event.handle)
            weft_cpu_events.destroy(recording->steps[i].event);
    }
    free(recording->steps);
    free(recording->branches);
    free(recording);
}

static weft_status begin(weft_native native)
{
    cpu_stream *stream = native.handle;
    if (stream->recording)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the stream is recording already");
    cpu_recording *recording = calloc(1, sizeof *recording);
    if (!recording || join(recording, stream) != WEFT_SUCCESS) {
        free(recording);
        return WEFT_FAIL_MEMORY();
    }
    pthread_mutex_lock(&lock);
    recording->identity = ++recordings_made;
    recording->next_open = open_recordings;
    open_recordings = recording;
    pthread_mutex_unlock(&lock);
    return WEFT_SUCCESS;
}

/* Like cudaStreamEndCapture, refuses work that was never joined to branch 0. Walks the steps
 * backwards: `covered[branch]` is one past the last step of that branch which branch 0 is known to
 * wait for. */
static weft_status check_joined(const cpu_recording *recording)
{
    size_t *covered = calloc(recording->branch_count + 1, sizeof *covered);
    if (!covered)
        return WEFT_FAIL_MEMORY();
    covered[0] = recording->step_count;
    bool joined = true;
    for (size_t i = recording->step_count; i-- > 0;) {
        const step *at = &recording->steps[i];
        if (i >= covered[at->branch]) {
            joined = joined && at->kind != STEP_CALL;
        } else if (at->kind == STEP_WAIT) {
            size_t *other = &covered[recording->steps[at->awaited].branch];
            *other = *other > at->awaited ? *other : at->awaited + 1;
        }
    }
    free(covered);
    if (!joined)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the recording ends without waiting for the work of "
                                             "a stream that joined it");
    return WEFT_SUCCESS;
}

static weft_status instantiate(cpu_recording *recording)
{
    WEFT_TRY(check_joined(recording));
    for (size_t i = 1; i < recording->branch_count; i++)
        WEFT_TRY(weft_cpu_streams.create(0, false, &recording->branches[i].replaying.handle));
    for (size_t i = 0; i < recording->step_count; i++)
        if (recording->steps[i].kind == STEP_RECORD)
            WEFT_TRY(weft_cpu_events.create(0, false, &recording->steps[i].event.handle));
    return WEFT_SUCCESS;
}

static weft_status end(weft_native native, void **handle)
{
    cpu_stream *stream = native.handle;
    cpu_recording *recording = stream->recording;
    if (!recording || stream->branch != 0)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "no recording began on this stream");
    pthread_mutex_lock(&lock);
    *find_open(recording->identity) = recording->next_open;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < recording->branch_count; i++)
        if (recording->branches[i].recorded)
            recording->branches[i].recorded->recording = NULL;

    weft_status status = instantiate(recording);
    if (status == WEFT_SUCCESS)
        *handle = recording;
    else
        destroy(recording);
    return status;
}

void weft_cpu_recording_leave(cpu_stream *stream)
{
    void *recording = NULL;
    if (stream->branch != 0)
        stream->recording->branches[stream->branch].recorded = NULL;
    else if (end((weft_native){.handle = stream}, &recording) == WEFT_SUCCESS)
        destroy(recording);
    stream->recording = NULL;
}

static weft_status active(weft_native native, bool *is_active)
{
    *is_active = ((cpu_stream *)native.handle)->recording != NULL;
    return WEFT_SUCCESS;
}

static weft_status issue_steps(const cpu_recording *recording, weft_native stream)
{
    for (size_t i = 0; i < recording->step_count; i++) {
        const step *at = &recording->steps[i];
        weft_native on = at->branch ? recording->branches[at->branch].replaying : stream;
        if (at->kind == STEP_CALL)
            WEFT_TRY(weft_cpu_streams.call(on, at->function, at->argument, at->bytes));
        else if (at->kind == STEP_RECORD)
            WEFT_TRY(weft_cpu_events.record(at->event, on));
        else
            WEFT_TRY(weft_cpu_streams.wait(on, recording->steps[at->awaited].event));
    }
    return WEFT_SUCCESS;
}

static weft_status replay(void *handle, weft_native stream)
{
    cpu_recording *recording = handle;
    if (((cpu_stream *)stream.handle)->recording)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "can't replay on a stream that is recording");
    weft_status status = issue_steps(recording, stream);
    recording->is_cut_short |= status != WEFT_SUCCESS;
    return status;
}

const weft_backend_recordings weft_cpu_recordings = {
    .begin = begin, .end = end, .active = active, .replay = replay, .destroy = destroy};
