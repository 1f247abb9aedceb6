#include "transport/requests.h"

#include "host/host.h"

/* Passes any wait. Not the largest number, as a GPU compares by signed difference. */
#define RELEASED ((uint64_t)1 << 62)

bool weft_requests_can_advance(const weft_link *link, weft_permissions thread)
{
    if (link->cancelled)
        return true;
    if (weft_link_calls_mpi(link) && !thread.calls_mpi)
        return false;
    bool enqueues = weft_link_has_stream_progress(link) && !weft_link_oldest_request(link)->number;
    return thread.calls_backend || !(link->plan.mpi_uses_gpu || enqueues);
}

static weft_status run_executors(weft_link *link)
{
    WEFT_TRY(weft_async_error_peek(link->error));
    if (link->plan.on_host)
        WEFT_TRY(link->plan.on_host->progress(link));
    if (!weft_link_has_stream_progress(link))
        return WEFT_SUCCESS;
    WEFT_TRY(link->plan.on_stream->progress(link));
    /* A peer that has just given up has raised this end's counters, which must not pass for the
     * stream's progress: the stream would be left waiting, with nobody to release it. */
    return weft_async_error_peek(link->error);
}

static weft_status run_on_device(weft_link *link)
{
    int previous = 0;
    WEFT_TRY(weft_communicator_enter_device(link->communicator, &previous));
    weft_status status = run_executors(link);
    WEFT_TRY(weft_communicator_leave_device(link->communicator, previous));
    return status;
}

/* Queues the requests that no call has: for each message that the kernel has begun to put in the
 * ring, or for as many as could arrive in it. They count as in a stream's order, where the kernel
 * keeps the deadline. */
static void follow_ring(weft_link *link)
{
    const weft_port *port = &link->host_port;
    while (link->posted - link->finished < WEFT_REQUEST_QUEUE) {
        uint64_t sequence = link->posted * (port->ring.chunks / port->ring.lanes);
        bool is_due = port->sending ? weft_counter_load(port->outgoing) > sequence
                                    : link->posted - link->finished < port->ring.depth;
        if (!is_due)
            return;
        uint64_t bytes =
            port->sending ? *weft_told_length(port->outgoing, sequence) : link->request.bytes;
        link->requests[link->posted++ % WEFT_REQUEST_QUEUE] = (weft_request_entry){NULL, bytes, 1};
    }
}

/* A stream's wait for a counter can't be stopped, only let through, and the stream then signals
 * data that it never moved. Raising the error has told the peer not to trust that. The peer may
 * still store a lower count, so this is repeated until the link is closed. */
static void cancel(weft_link *link)
{
    if (!link->cancelled && link->plan.on_host && link->plan.on_host->cancel)
        link->plan.on_host->cancel(link);
    link->cancelled = true;
    link->finished = link->posted;
    if (!link->plan.stream_moves_data)
        weft_counter_store(link->memory.local->filled, RELEASED);
    if (weft_link_has_stream_progress(link))
        for (uint32_t lane = 0; lane < link->plan.ring.lanes; lane++)
            weft_counter_store(&link->host_port.incoming[lane], RELEASED);
}

/* Time counts once somebody waits for the request: its stream, or else the application. */
static void watch_deadline(weft_link *link, weft_watchdog_page *watchdog)
{
    const weft_request_entry *oldest = weft_link_oldest_request(link);
    if (!weft_link_has_reached(link, oldest))
        return;
    uint64_t now = weft_read_clock(oldest->number ? &watchdog->clock : &link->waited);
    if (!link->is_stalled) {
        link->is_stalled = true;
        link->stalled_since = now;
        weft_report_progress(watchdog);
    } else if (now - link->stalled_since > WEFT_CLOCK_PER_TIMEOUT) {
        weft_host_give_up(&link->host_port, watchdog);
    }
}

static void complete_requests(weft_link *link)
{
    uint64_t chunks = link->plan.on_host ? link->host_chunks : UINT64_MAX;
    if (weft_link_has_stream_progress(link) && link->stream_chunks < chunks)
        chunks = link->stream_chunks;
    while ((link->finished + 1) * link->plan.ring.chunks <= chunks) {
        WEFT_ASSERT(link->finished < link->posted);
        uint64_t number = weft_link_oldest_request(link)->number;
        if (number && !link->plan.stream_moves_data)
            weft_counter_store(link->memory.local->filled, number);
        atomic_store_explicit(&link->finished, link->finished + 1, memory_order_release);
    }
}

void weft_requests_stop_following(weft_link *link)
{
    if (!link->request.sending)
        cancel(link);
    else if (!link->cancelled)
        follow_ring(link);
    link->follows_ring = false;
}

bool weft_requests_advance(weft_link *link, weft_permissions thread)
{
    weft_watchdog_page *watchdog = link->communicator->context->watchdog.page;
    uint64_t before = link->host_chunks + link->stream_chunks;
    if (link->follows_ring && !link->cancelled) {
        follow_ring(link);
        if (link->finished == link->posted && weft_async_error_peek(link->error) == WEFT_SUCCESS)
            return false;
    }
    bool needs_device = link->plan.mpi_uses_gpu && !thread.has_device;
    if (link->cancelled ||
        weft_async_error_raise(link->error, (needs_device ? run_on_device : run_executors)(link)) !=
            WEFT_SUCCESS) {
        cancel(link);
        return false;
    }
    if (link->host_chunks + link->stream_chunks == before) {
        watch_deadline(link, watchdog);
        return false;
    }
    link->is_stalled = false;
    weft_report_progress(watchdog);
    complete_requests(link);
    return true;
}
