/* The order in which a group's links run.
 *
 * A group runs in up to two turns, each of links that are enqueued and links that the caller waits
 * for. Those that leave a stream waiting for a host go only once a GPU-aware MPI has finished with
 * the device. That goes for both ends, or one rank's first turn would wait for another's second. */
#include "transport/group.h"
#include "transport/link.h"

#include <math.h>

/* Sends that outlast their receives by this long, and by twice the time of those, are waiting for a
 * peer that is not in MPI. */
static const double AWAY_SECONDS = 0.02;

enum {
    ENQUEUED,
    EARLY, /* receives that are awaited, and need not wait for the stream */
    AWAITED,
    /* For a group in two halves, of either turn: links with MPI on the host. Their receiving
     * kernels wait for the host, so they are launched only at the end. */
    HOSTED_SENDS,
    HOSTED_RECEIVES,
    SECOND_ENQUEUED,
    SECOND_AWAITED,
    PARTS
};

/* The parts lie end to end. */
typedef struct parts {
    weft_group of[PARTS];
    weft_operation sorted[WEFT_MAX_LINKS];
} parts;

static weft_group span(const parts *all, int first, int last)
{
    const weft_operation *begin = all->of[first].operations;
    return (weft_group){(size_t)(all->of[last].operations - begin) + all->of[last].count, begin};
}

static int part_of(const weft_operation *operation, const weft_stream *stream, bool mpi_uses_gpu,
                   bool in_halves)
{
    const weft_link *link = operation->link;
    const weft_end *other = weft_other_end(&link->ends);
    bool needs_host = link->plan.on_host || !other->on_device;
    bool has_stream = stream || link->request.on_device || other->on_device;
    bool is_second = mpi_uses_gpu && needs_host && has_stream && !link->plan.mpi_uses_gpu;
    bool is_enqueued = stream && !link->blocks;
    bool is_hosted = weft_link_calls_mpi(link) && (is_second || link->plan.stream_moves_data);
    if (in_halves && is_hosted && (is_second || !is_enqueued))
        return link->request.sending ? HOSTED_SENDS : HOSTED_RECEIVES;
    if (is_second)
        return is_enqueued ? SECOND_ENQUEUED : SECOND_AWAITED;
    if (is_enqueued)
        return ENQUEUED;
    bool is_early =
        stream && operation->is_idle && !link->request.sending && !link->plan.stream_moves_data;
    return is_early ? EARLY : AWAITED;
}

static void sort(weft_group group, const weft_stream *stream, bool in_halves, parts *all)
{
    WEFT_ASSERT(group.count >= 1 && group.count <= WEFT_MAX_LINKS);
    bool mpi_uses_gpu = weft_group_gives_mpi_device_memory(group);
    unsigned char found[WEFT_MAX_LINKS];
    size_t next[PARTS] = {0};
    for (size_t i = 0; i < group.count; i++) {
        found[i] = (unsigned char)part_of(&group.operations[i], stream, mpi_uses_gpu, in_halves);
        next[found[i]]++;
    }
    for (size_t part = 0, taken = 0; part < PARTS; part++) {
        all->of[part] = (weft_group){next[part], all->sorted + taken};
        next[part] = taken;
        taken += all->of[part].count;
    }
    for (size_t i = 0; i < group.count; i++)
        all->sorted[next[found[i]]++] = group.operations[i];
}

/* Gets the first turn going. */
static weft_status start_first_turn(const parts *all, weft_stream *stream, bool blocks)
{
    WEFT_TRY(weft_group_queue(all->of[EARLY]));
    WEFT_TRY(weft_group_await(all->of[EARLY], WEFT_GOAL_POSTED, &(bool){false}));
    if (stream && span(all, EARLY, HOSTED_RECEIVES).count)
        WEFT_TRY(weft_stream_drain(stream));
    WEFT_TRY(weft_group_enqueue(all->of[ENQUEUED], stream));
    WEFT_TRY(weft_group_queue(span(all, AWAITED, HOSTED_RECEIVES)));
    return weft_group_launch(all->of[AWAITED], blocks);
}

/* A second turn follows a first that has drained the stream. */
static weft_status run_second_turn(const parts *all, weft_stream *stream)
{
    WEFT_TRY(weft_group_enqueue(all->of[SECOND_ENQUEUED], stream));
    WEFT_TRY(weft_group_queue(all->of[SECOND_AWAITED]));
    WEFT_TRY(weft_group_launch(all->of[SECOND_AWAITED], true));
    return weft_group_await(all->of[SECOND_AWAITED], WEFT_GOAL_DONE, &(bool){false});
}

weft_status weft_links_run(size_t count, const weft_operation operations[], weft_stream *stream)
{
    /* Short host messages whose peers are ready need no queue. */
    while (!stream && weft_copy_try_eagerly(operations)) {
        weft_status status = weft_async_error_check(operations++->link->error);
        if (--count == 0 || status != WEFT_SUCCESS)
            return weft_group_fail((weft_group){count, operations}, status);
    }
    parts all;
    sort((weft_group){count, operations}, stream, false, &all);
    WEFT_TRY(weft_group_fail(span(&all, 0, PARTS - 1), start_first_turn(&all, stream, true)));
    weft_group second = span(&all, SECOND_ENQUEUED, SECOND_AWAITED);
    WEFT_TRY(weft_group_fail(
        second, weft_group_await(span(&all, EARLY, AWAITED), WEFT_GOAL_DONE, &(bool){false})));
    return second.count ? weft_group_fail(second, run_second_turn(&all, stream)) : WEFT_SUCCESS;
}

static weft_status begin(const parts *all, weft_stream *stream)
{
    weft_group started = span(all, EARLY, HOSTED_RECEIVES);
    WEFT_TRY(start_first_turn(all, stream, false));
    if (!started.count)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_group_launch(all->of[HOSTED_SENDS], false));
    WEFT_TRY(weft_group_await(started, WEFT_GOAL_POSTED, &(bool){false}));
    weft_communicator *communicator = started.operations->link->communicator;
    weft_progress_poll(communicator, WEFT_CALLER_OUTSIDE_MPI);
    weft_progress_wake(communicator);
    return WEFT_SUCCESS;
}

weft_status weft_links_begin(size_t count, const weft_operation operations[], weft_stream *stream)
{
    parts all;
    sort((weft_group){count, operations}, stream, true, &all);
    return weft_group_fail((weft_group){count, operations}, begin(&all, stream));
}

/* Whether the peer can finish a send alone. One as long has then come from it, so if it is away,
 * MPI needs nothing of a sender once a message is posted. */
static bool can_be_left(const weft_operation *send, weft_group group)
{
    const weft_link *link = send->link;
    if (!link->request.sending || !weft_link_calls_mpi(link) ||
        !(link->request.packs || link->plan.stream_moves_data))
        return false;
    for (size_t i = 0; i < group.count; i++) {
        const weft_link *other = group.operations[i].link;
        if (!other->request.sending && other->request.peer == link->request.peer &&
            other->path == link->path && group.operations[i].bytes >= send->bytes)
            return true;
    }
    return false;
}

/* Waits for a started group, except for sends that only a peer's return to MPI would complete. */
static weft_status complete(weft_group group, bool *has_left_sends)
{
    weft_operation sorted[WEFT_MAX_LINKS];
    size_t needed = 0;
    for (size_t i = 0, last = group.count; i < group.count; i++)
        sorted[can_be_left(&group.operations[i], group) ? --last : needed++] = group.operations[i];
    bool done = false;
    double began = weft_clock();
    WEFT_TRY(weft_group_await((weft_group){needed, sorted}, WEFT_GOAL_DONE, &done));
    weft_wait wait = {.seconds = fmax(AWAY_SECONDS, 2 * (weft_clock() - began)),
                      .never_naps = true};
    do
        WEFT_TRY(weft_group_await((weft_group){group.count - needed, sorted + needed},
                                  WEFT_GOAL_ONE_LOOK, &done));
    while (!done && weft_wait_pause(&wait));
    *has_left_sends |= !done;
    return WEFT_SUCCESS;
}

static weft_status end(const parts *all, weft_stream *stream, bool *has_left_sends)
{
    WEFT_TRY(complete(span(all, EARLY, AWAITED), has_left_sends));
    WEFT_TRY(weft_group_launch(all->of[HOSTED_RECEIVES], true));
    WEFT_TRY(complete(span(all, HOSTED_SENDS, HOSTED_RECEIVES), has_left_sends));
    return run_second_turn(all, stream);
}

weft_status weft_links_end(size_t count, const weft_operation operations[], weft_stream *stream,
                           bool *has_left_sends)
{
    parts all;
    sort((weft_group){count, operations}, stream, true, &all);
    return weft_group_fail((weft_group){count, operations}, end(&all, stream, has_left_sends));
}
