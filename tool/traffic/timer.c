#include "traffic/traffic.h"

#include <math.h>

static const double BATCH_SECONDS = 0.01;

bool traffic_can_gate(const traffic *traffic, int method, bool recordable)
{
    /* On a time-sliced GPU, an idle rank's gate kernel would take time slices from the rank that
     * copies. */
    bool suits = method == TRAFFIC_LIMIT ? !traffic->info.time_sliced : recordable;
    return ranks_first(traffic->ranks, !suits || !traffic_stream(traffic)) < 0;
}

void traffic_fit_nccl(traffic_timer *timer, bool uses_nccl, int messages)
{
    enum { MOST_MESSAGES = 100 };
    if (ranks_first(timer->traffic->ranks, uses_nccl) < 0)
        return;
    int most = MOST_MESSAGES / messages;
    timer->gated = timer->gated && most >= timer->fewest;
    timer->most = (int)fmax(timer->fewest, fmin(timer->most, most));
}

static weft_status operate(const traffic_timer *timer)
{
    double *laps = timer->traffic->laps;
    if (laps)
        laps[0] = clock_seconds();
    for (int i = 0; i < timer->batch; i++) {
        TRY(timer->operate(timer->instance, i));
        if (laps)
            laps[i + 1] = clock_seconds();
    }
    return WEFT_SUCCESS;
}

static weft_status run_gated(const traffic_timer *timer, sample *sample)
{
    const traffic *traffic = timer->traffic;
    weft_status status = gate_hold(traffic->gate, traffic->stream);
    double started = clock_seconds();
    if (status == WEFT_SUCCESS)
        status = operate(timer);
    sample->host_seconds = clock_seconds() - started;
    status = ranks_agree(traffic->ranks, status);
    started = clock_seconds();
    gate_open(traffic->gate);
    TRY(status);
    TRY(traffic_settle(traffic));
    sample->seconds = clock_seconds() - started;
    return gate_status(traffic->gate);
}

static weft_status run_freely(const traffic_timer *timer, sample *sample)
{
    const traffic *traffic = timer->traffic;
    TRY(ranks_agree(traffic->ranks, WEFT_SUCCESS));
    double started = clock_seconds();
    TRY(operate(timer));
    if (traffic->on_device)
        TRY(traffic_settle(traffic));
    sample->seconds = clock_seconds() - started;
    return WEFT_SUCCESS;
}

static weft_status record_batch(traffic_timer *timer)
{
    weft_stream *stream = timer->traffic->stream;
    traffic_timer_close(timer);
    TRY(weft_recording_begin(stream));
    weft_status status = operate(timer);
    if (status != WEFT_SUCCESS) /* keeps the message, which ending the recording may replace */
        failure_format(status, "%s", failure_message(status));
    weft_status ended = weft_recording_end(stream, &timer->recording);
    timer->recorded_batch = timer->batch;
    return status != WEFT_SUCCESS ? status : ended;
}

/* The time includes the one launch. The batch is recorded again only while its size is settling. */
static weft_status run_replayed(traffic_timer *timer, sample *sample)
{
    const traffic *traffic = timer->traffic;
    weft_status status = WEFT_SUCCESS;
    if (timer->recorded_batch != timer->batch) {
        TRY(ranks_agree(traffic->ranks, record_batch(timer)));
        /* A graph's first launch also uploads it to the device, so that one is not timed. */
        status = weft_recording_replay(timer->recording, traffic->stream);
        if (status == WEFT_SUCCESS)
            status = traffic_settle(traffic);
    }
    TRY(ranks_agree(traffic->ranks, status));
    double started = clock_seconds();
    TRY(weft_recording_replay(timer->recording, traffic->stream));
    sample->host_seconds = clock_seconds() - started;
    TRY(traffic_settle(traffic));
    sample->seconds = clock_seconds() - started;
    return WEFT_SUCCESS;
}

static weft_status run_batch(traffic_timer *timer, sample *sample)
{
    if (timer->traffic->issue == ISSUE_REPLAY)
        return run_replayed(timer, sample);
    /* The first batch may load kernels, which must not happen behind a gate. */
    return timer->gated && timer->runs ? run_gated(timer, sample) : run_freely(timer, sample);
}

static void size_next_batch(traffic_timer *timer, double seconds)
{
    ranks_maximum(timer->traffic->ranks, &seconds, 1);
    timer->batch = (int)fmax(timer->fewest, fmin(timer->most, BATCH_SECONDS / seconds));
}

weft_status traffic_time(traffic_timer *timer, sample *sample)
{
    if (!timer->runs)
        timer->batch = timer->first;
    timer->last_batch = timer->batch;
    TRY(ranks_agree(timer->traffic->ranks, run_batch(timer, sample)));
    sample->seconds /= timer->batch;
    sample->host_seconds /= timer->batch;
    if (timer->runs++ < 2)
        size_next_batch(timer, sample->seconds);
    return WEFT_SUCCESS;
}

void traffic_timer_close(traffic_timer *timer)
{
    weft_recording_destroy(timer->recording);
    timer->recording = NULL;
}
