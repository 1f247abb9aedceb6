#include "transport/group.h"

#include "host/host.h"
#include "transport/preemption.h"

/* The links keep deadlines of their own, which name the peer. A waiter's is for a stuck device, and
 * comes later. */
enum { WAITER_TIMEOUTS = 2 };
static const double WAITER_GRACE_SECONDS = 1;

/* The time since the last weft_channel_test counts as waiting, but only up to this. */
#define LONGEST_GAP_BETWEEN_TESTS (WEFT_CLOCK_PER_TIMEOUT / 16)

static weft_communicator *communicator_of(weft_group group)
{
    return group.operations->link->communicator;
}

weft_status weft_group_fail(weft_group group, weft_status status)
{
    if (status == WEFT_SUCCESS || !group.count)
        return status;
    communicator_of(group)->streams.has_failed_call = true;
    for (size_t i = 0; i < group.count; i++)
        weft_async_error_fail(group.operations[i].link->error, status);
    return status;
}

static void set_started(weft_link *link, bool started)
{
    if (weft_link_runs_kernel(link) && started != link->started)
        link->communicator->started_kernels += started ? 1 : -1;
    link->started = started;
}

static bool is_valid(const weft_operation *operation)
{
    const weft_link *link = operation->link;
    bool may_be_short = !link->plan.zero_copy || link->request.packs;
    return !link->plan.fused && (operation->bytes == link->request.bytes ||
                                 (may_be_short && operation->bytes < link->request.bytes));
}

/* The host's part of a message in a stream's order. */
static weft_status announce(const weft_operation *operation, weft_stream *stream)
{
    weft_link *link = operation->link;
    bool recording = false;
    if (link->follows_ring) {
        stream->has_replays = true; /* like one, this leaves no request behind */
        return WEFT_SUCCESS;
    }
    if (weft_link_is_recordable(link))
        WEFT_TRY(weft_stream_is_recording(stream, &recording));
    if (!recording)
        return weft_progress_post(operation, ++link->enqueued);
    weft_progress_follow_ring(link, true);
    return WEFT_SUCCESS;
}

static weft_status enqueue(weft_group group, weft_stream *stream)
{
    bool needs_host = false;
    for (size_t i = 0; i < group.count; i++) {
        weft_link *link = group.operations[i].link;
        WEFT_ASSERT(is_valid(&group.operations[i]) && !link->started && !link->blocks);
        WEFT_TRY(weft_fence_enter(&link->fence, stream));
        if (link->requests)
            WEFT_TRY(announce(&group.operations[i], stream));
        needs_host |= link->requests != NULL;
    }
    if (needs_host)
        weft_progress_wake(communicator_of(group));
    return weft_executors_enqueue(
        &(weft_batch){group.count, group.operations, WEFT_BATCH_IN_ORDER, stream, {0}});
}

weft_status weft_group_enqueue(weft_group group, weft_stream *stream)
{
    return group.count ? weft_group_fail(group, enqueue(group, stream)) : WEFT_SUCCESS;
}

/* Fetches a send's length from device memory, or stores a receive's there. */
static weft_status stage_length(weft_link *link)
{
    uint64_t *word = link->request.length;
    uint64_t *copy = link->host_port.length;
    bool sending = link->request.sending;
    weft_pooled_stream *pooled = NULL;
    WEFT_TRY(weft_stream_pool_borrow(&link->communicator->streams, &pooled));
    weft_status status = weft_stream_copy(sending ? copy : word, sending ? word : copy,
                                          sizeof *word, pooled->stream);
    if (status == WEFT_SUCCESS)
        status = weft_stream_drain(pooled->stream);
    weft_stream_pool_return(&link->communicator->streams, &pooled);
    return status;
}

/* A link whose chunks the host enqueues needs a stream of its own for them. */
static weft_status queue(const weft_operation *operation)
{
    weft_link *link = operation->link;
    WEFT_ASSERT(is_valid(operation));
    if (weft_link_stages_length(link) && link->request.sending)
        WEFT_TRY(stage_length(link));
    if (weft_link_has_stream_progress(link)) {
        WEFT_TRY(weft_link_borrow_stream(link));
        WEFT_TRY(weft_fence_enter(&link->fence, link->borrowed->stream));
    }
    if (link->requests && !link->follows_ring)
        WEFT_TRY(weft_progress_post(operation, 0));
    set_started(link, true);
    return WEFT_SUCCESS;
}

weft_status weft_group_queue(weft_group group)
{
    for (size_t i = 0; i < group.count; i++)
        WEFT_TRY(weft_group_fail(group, queue(&group.operations[i])));
    return WEFT_SUCCESS;
}

/* The links that the transfer kernel runs share the stream that the first of them borrows. */
static weft_status launch(weft_group group, weft_batch_kind kind, bool blocks)
{
    weft_link *borrower = NULL;
    const weft_executor *deferring = NULL;
    for (size_t i = 0; i < group.count; i++) {
        weft_link *link = group.operations[i].link;
        if (link->plan.on_stream->defer)
            deferring = link->plan.on_stream;
        if (!weft_link_runs_kernel(link) || link->plan.on_stream->defer)
            continue;
        if (!borrower) {
            WEFT_TRY(weft_link_borrow_stream(link));
            borrower = link;
        }
        WEFT_TRY(weft_fence_enter(&link->fence, borrower->borrowed->stream));
    }
    weft_batch batch = {group.count, group.operations, kind, NULL, {0}};
    if (deferring)
        WEFT_TRY(deferring->defer(&batch));
    if (!borrower)
        return WEFT_SUCCESS;
    batch.stream = borrower->borrowed->stream;
    return weft_preemption_enqueue(borrower, &batch, blocks);
}

weft_status weft_group_launch(weft_group group, bool blocks)
{
    return weft_group_fail(group, launch(group, WEFT_BATCH_AWAITED, blocks));
}

/* Moves `*done` past the links whose started transfers have all completed. */
static weft_status count_done(weft_group group, size_t *done)
{
    for (const weft_stream *idle = NULL; *done < group.count; ++*done) {
        weft_link *link = group.operations[*done].link;
        if (!link->started)
            continue;
        if (weft_link_has_requests(link))
            return WEFT_SUCCESS;
        const weft_stream *stream = link->plan.stream_moves_data ? link->fence.last : NULL;
        if (!stream || (stream == idle && !link->preemptible))
            continue;
        bool is_idle = false;
        WEFT_TRY(weft_preemption_query(link, stream, &is_idle));
        if (!is_idle)
            return WEFT_SUCCESS;
        idle = stream;
    }
    return WEFT_SUCCESS;
}

/* Advances each link's own clock to `now`, by no more than `most`. */
static void count_waiting(weft_group group, uint64_t now, uint64_t most)
{
    for (size_t i = 0; i < group.count; i++) {
        weft_link *link = group.operations[i].link;
        uint64_t step = now - link->clock_seen;
        __atomic_store_n(&link->waited, link->waited + (step < most ? step : most),
                         __ATOMIC_RELAXED);
        link->clock_seen = now;
    }
}

bool weft_group_gives_mpi_device_memory(weft_group group)
{
    bool any = false;
    for (size_t i = 0; i < group.count; i++)
        any |= group.operations[i].link->plan.mpi_uses_gpu;
    return any;
}

static weft_caller caller_of(weft_group group)
{
    bool calls_mpi = false;
    for (size_t i = 0; i < group.count; i++)
        calls_mpi |= weft_link_calls_mpi(group.operations[i].link);
    if (!calls_mpi)
        return WEFT_CALLER_OUTSIDE_MPI;
    return weft_group_gives_mpi_device_memory(group) ? WEFT_CALLER_ON_DEVICE : WEFT_CALLER_IN_MPI;
}

static weft_status poll(weft_group group, weft_caller caller, weft_goal goal, bool *done)
{
    weft_communicator *communicator = communicator_of(group);
    weft_watchdog *watchdog = &communicator->context->watchdog;
    bool calls_mpi = caller != WEFT_CALLER_OUTSIDE_MPI;
    weft_wait wait = {.clock = &watchdog->page->clock,
                      .timeouts = WAITER_TIMEOUTS,
                      .seconds = WAITER_GRACE_SECONDS,
                      .never_naps = calls_mpi};
    uint64_t clock = weft_read_clock(wait.clock);
    count_waiting(group, clock, goal == WEFT_GOAL_ONE_LOOK ? LONGEST_GAP_BETWEEN_TESTS : 0);
    weft_progress_watch watch = {.context = communicator->context};
    weft_executors_flush(communicator);
    bool is_posted = !calls_mpi;
    for (size_t finished = 0;;) {
        is_posted = is_posted || weft_progress_post_to_mpi(group.count, group.operations);
        if (is_posted && goal == WEFT_GOAL_POSTED)
            return WEFT_SUCCESS;
        if (weft_progress_poll(communicator, caller))
            weft_wait_restart(&wait);
        if (goal != WEFT_GOAL_POSTED)
            WEFT_TRY(count_done(group, &finished));
        *done = finished == group.count;
        if (*done || goal == WEFT_GOAL_ONE_LOOK)
            return WEFT_SUCCESS;
        if (weft_wait_is_long(&wait))
            weft_progress_poke_mpi(communicator);
        if (clock != weft_read_clock(wait.clock)) {
            clock = weft_read_clock(wait.clock);
            count_waiting(group, clock, UINT64_MAX);
            weft_extend_on_progress(&watch, &wait);
        }
        if (!weft_wait_pause(&wait))
            return WEFT_FAIL(WEFT_ERROR_TIMEOUT, "timed out after %g s: the device is still busy",
                             (double)watchdog->timeout);
    }
}

/* Polls in place of the progress thread. Once all links are done, they give their streams back. */
static weft_status await(weft_group group, weft_goal goal, bool *done)
{
    weft_communicator *communicator = communicator_of(group);
    weft_caller caller = caller_of(group);
    bool needs_device = caller == WEFT_CALLER_ON_DEVICE;
    int previous = 0;
    if (needs_device)
        WEFT_TRY(weft_communicator_enter_device(communicator, &previous));
    communicator->progress.waiters++;
    weft_status status = poll(group, caller, goal, done);
    communicator->progress.waiters--;
    for (size_t i = 0; status != WEFT_SUCCESS && i < group.count; i++)
        weft_preemption_stop(group.operations[i].link);
    for (size_t i = 0; status == WEFT_SUCCESS && *done && i < group.count; i++) {
        weft_link *link = group.operations[i].link;
        if (link->started && weft_link_stages_length(link) && !link->request.sending)
            status = stage_length(link);
        if (link->started && link->plan.stream_moves_data) {
            weft_fence_clear(&link->fence);
            weft_stream_pool_return(&communicator->streams, &link->borrowed);
        }
        set_started(link, false);
    }
    if (needs_device)
        WEFT_TRY(weft_communicator_leave_device(communicator, previous));
    return status;
}

/* One link's failure makes the others time out, so it is the one to return. */
weft_status weft_group_await(weft_group group, weft_goal goal, bool *done)
{
    *done = group.count == 0;
    if (group.count)
        weft_group_fail(group, await(group, goal, done));
    weft_async_error *cause = NULL;
    bool is_timeout = true;
    for (size_t i = 0; i < group.count; i++) {
        weft_async_error *error = group.operations[i].link->error;
        weft_status status = weft_async_error_check(error);
        if (status != WEFT_SUCCESS && (!cause || (is_timeout && status != WEFT_ERROR_TIMEOUT))) {
            cause = error;
            is_timeout = status == WEFT_ERROR_TIMEOUT;
        }
    }
    return cause ? weft_async_error_check(cause) : WEFT_SUCCESS;
}

weft_status weft_link_start(const weft_operation *operation)
{
    weft_group alone = {1, operation};
    weft_communicator *communicator = communicator_of(alone);
    count_waiting(alone, weft_read_clock(&communicator->context->watchdog.page->clock), 0);
    WEFT_TRY(weft_group_queue(alone));
    WEFT_TRY(weft_group_fail(alone, launch(alone, WEFT_BATCH_LEFT_RUNNING, false)));
    if (operation->link->requests) {
        weft_progress_poll(communicator, WEFT_CALLER_OUTSIDE_MPI);
        weft_progress_wake(communicator);
    }
    return WEFT_SUCCESS;
}

weft_status weft_links_wait(size_t count, const weft_operation operations[], bool *done)
{
    bool finished = false;
    WEFT_TRY(weft_group_await((weft_group){count, operations},
                              done ? WEFT_GOAL_ONE_LOOK : WEFT_GOAL_DONE, &finished));
    if (done)
        *done = finished;
    return WEFT_SUCCESS;
}

/* A call that failed half way has not joined the borrowed stream again. */
static bool finish_streams(weft_link *link)
{
    return weft_fence_finish(&link->fence) &&
           weft_stream_finish(link->borrowed ? link->borrowed->stream : NULL, NULL);
}

bool weft_link_finish(weft_link *link)
{
    /* Replays may be queued on streams that the link has never seen. */
    if (link->follows_ring) {
        if (!finish_streams(link) || !weft_context_finish_streams(link->communicator->context))
            return false;
        weft_progress_follow_ring(link, false);
    }
    /* A stream may be waiting for requests that only this thread can advance. */
    if (!link->started && !finish_streams(link))
        return false;
    /* The host may still be sending what the stream has left in a ring. A kernel does not say how
     * far it has got, so the deadline of those requests starts only here. */
    if (!link->started && link->requests && weft_link_runs_kernel(link))
        weft_counter_store(&link->memory.local->reached, link->enqueued + 1);
    if (link->started || link->finished != link->posted) {
        weft_group alone = {1, &(weft_operation){.link = link}};
        set_started(link, true);
        bool done = false;
        /* One failed call of the back end must not leave a healthy plan allocated. */
        weft_status status = await(alone, WEFT_GOAL_DONE, &done);
        if (status != WEFT_SUCCESS && status != WEFT_ERROR_TIMEOUT)
            await(alone, WEFT_GOAL_DONE, &done);
        weft_progress_wake(link->communicator);
    }
    return finish_streams(link) && !link->started;
}
