/* Times rounds behind a gate, so that the device's time has none of the host's in it. */
#include "sync/sync.h"

static weft_status open_runner(void *instance, void *shared, int method)
{
    static const weft_barrier_method CLASSIC[] = {[SYNC_ALL_TO_ALL] = WEFT_BARRIER_ALL_TO_ALL,
                                                  [SYNC_LINEAR] = WEFT_BARRIER_LINEAR,
                                                  [SYNC_PER_GPU] = WEFT_BARRIER_PER_GPU,
                                                  [SYNC_SW_KERNEL] = WEFT_BARRIER_SW_KERNEL};
    sync_runner *runner = instance;
    runner->field = shared;
    runner->meets = method != SYNC_LIMIT && method != SYNC_REPLAY_LIMIT;
    runner->replays = method == SYNC_REPLAY || method == SYNC_REPLAY_LIMIT;
    weft_barrier_options options = WEFT_INIT(weft_barrier_options);
    options.method = method < SYNC_AUTO ? CLASSIC[method] : WEFT_BARRIER_AUTO;
    return weft_barrier_create(runner->field->streams, runner->field->count, &options,
                               &runner->barrier);
}

static void close_runner(void *instance)
{
    sync_runner *runner = instance;
    weft_recording_destroy(runner->recording);
    weft_barrier_destroy(runner->barrier);
}

static weft_status prepare(void *instance, uint64_t seed)
{
    sync_runner *runner = instance;
    const sync_field *field = runner->field;
    runner->seed = seed;
    runner->rounds_run = 0;
    for (size_t i = 0; i < field->count; i++) {
        TRY(weft_memory_set(field->ticks[i], 0, sizeof(double), field->streams[i]));
        TRY(weft_stream_synchronize(field->streams[i]));
    }
    return WEFT_SUCCESS;
}

static weft_status tick(const sync_field *field, size_t stream, int round, const void *state)
{
    (void)round;
    (void)state;
    return field->kernels->tick(field->ticks[stream], field->streams[stream]);
}

static sync_rounds timed_rounds(const sync_field *field, int count)
{
    return (sync_rounds){count, field->has_work ? tick : NULL, NULL};
}

/* Where the times are taken. */
static weft_stream *clock_stream(const sync_field *field)
{
    return field->inner ? field->streams[0] : field->timing;
}

static int batch_count(const sync_field *field)
{
    return (field->syncs + field->batch_limit - 1) / field->batch_limit;
}

/* Batches are equal, so that one recording serves them all. */
static int batch_rounds(const sync_field *field)
{
    return (field->syncs + batch_count(field) - 1) / batch_count(field);
}

static weft_status record_batch(sync_runner *runner, int rounds)
{
    if (!runner->replays || runner->recorded_rounds == rounds)
        return WEFT_SUCCESS;
    weft_stream *origin = clock_stream(runner->field);
    weft_recording_destroy(runner->recording);
    runner->recording = NULL;
    TRY(rounds_record(runner, timed_rounds(runner->field, rounds), origin, &runner->recording));
    runner->recorded_rounds = rounds;
    /* The first replay sends the recording to the device, and must not wait behind a gate. */
    runner->rounds_run += rounds;
    TRY(weft_recording_replay(runner->recording, origin));
    return weft_stream_synchronize(origin);
}

static weft_status enqueue_timed(const sync_runner *runner, int count)
{
    const sync_field *field = runner->field;
    if (runner->replays)
        return weft_recording_replay(runner->recording, clock_stream(field));
    if (!field->inner)
        return rounds_enqueue_from(runner, timed_rounds(field, count), field->timing);
    TRY(rounds_enqueue(runner, timed_rounds(field, count)));
    /* With no barrier, nothing else would make the clock wait for the other streams. */
    return runner->meets ? WEFT_SUCCESS : weft_barrier_join(runner->barrier, clock_stream(field));
}

static weft_status enqueue_batch(const sync_runner *runner, int rounds, double *host_seconds)
{
    const sync_field *field = runner->field;
    TRY(gate_hold(field->gate, field->timing));
    if (field->inner)
        TRY(weft_barrier_fork(runner->barrier, field->timing));
    TRY(weft_event_record(field->start, clock_stream(field)));
    double started = clock_seconds();
    TRY(enqueue_timed(runner, rounds));
    *host_seconds = clock_seconds() - started;
    TRY(weft_event_record(field->stop, clock_stream(field)));
    return field->inner ? weft_barrier_join(runner->barrier, field->timing) : WEFT_SUCCESS;
}

static weft_status run_batch(sync_runner *runner, int rounds, sample *batch)
{
    const sync_field *field = runner->field;
    TRY(record_batch(runner, rounds));
    weft_status status = enqueue_batch(runner, rounds, &batch->host_seconds);
    gate_open(field->gate);
    TRY(status);
    runner->rounds_run += rounds;
    TRY(weft_stream_synchronize(field->timing));
    return weft_event_elapsed(field->start, field->stop, &batch->seconds);
}

static weft_status run_batches(sync_runner *runner, sample *mean)
{
    int batches = batch_count(runner->field);
    int rounds = batch_rounds(runner->field);
    *mean = (sample){0};
    for (int i = 0; i < batches; i++) {
        sample batch = {0};
        TRY(run_batch(runner, rounds, &batch));
        mean->seconds += batch.seconds / (batches * rounds);
        mean->host_seconds += batch.host_seconds / (batches * rounds);
        if (batch.host_seconds > GATE_SECONDS)
            break;
    }
    return WEFT_SUCCESS;
}

/* A gate gives up if the launch queues fill before the batch is in. Then every method goes on with
 * smaller batches, and this sample is taken again. */
static weft_status run(void *instance, sample *sample)
{
    sync_runner *runner = instance;
    sync_field *field = runner->field;
    for (;;) {
        TRY(run_batches(runner, sample));
        weft_status status = gate_status(field->gate);
        if (status == WEFT_SUCCESS || batch_rounds(field) == 1)
            return status;
        failure_clear();
        field->batch_limit = batch_rounds(field) / 2;
    }
}

static weft_status check(void *instance, verdict *verdict)
{
    const sync_runner *runner = instance;
    const sync_field *field = runner->field;
    for (size_t i = 0; field->has_work && i < field->count; i++) {
        double ticks = 0;
        TRY(weft_memory_copy(&ticks, field->ticks[i], sizeof ticks, field->streams[i]));
        TRY(weft_stream_synchronize(field->streams[i]));
        if (ticks != runner->rounds_run)
            verdict_wrong(verdict, i * sizeof ticks, "stream %zu ran %g kernels in %g rounds", i,
                          ticks, runner->rounds_run);
    }
    return proof_check(runner, verdict);
}

static void describe(void *instance, json_t *row)
{
    const sync_runner *runner = instance;
    json_object_set_new(row, "batch", json_integer(batch_rounds(runner->field)));
    if (runner->meets && !runner->replays)
        json_object_set_new(row, "algorithm", json_string(weft_barrier_algorithm(runner->barrier)));
}

const method_calls SYNC_CALLS = {open_runner,        prepare, run, check, describe, close_runner,
                                 sizeof(sync_runner)};
