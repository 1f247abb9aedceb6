/* NCCL moves a batch's messages as one group, between two launches of the guard kernel.
 *
 * Calls between two ranks match in order, so both sort the messages of one call of the
 * application's by their links' numbers. NCCL also runs a rank's groups one after another, so a
 * started receive would hold up the send that follows it. Transfers without a stream are therefore
 * deferred until somebody waits, and then go together. */
#include "transport/link.h"
#include "util/compare.h"

#include <stdlib.h>

/* The legacy and per-thread default streams have handles up to this. NCCL launches from a thread of
 * its own, where they may mean another stream. */
enum { LAST_DEFAULT_STREAM = 2 };

/* Groups of different NCCL communicators go in one global order, so no ranks wait in a circle. */
static int compare_groups(const weft_nccl_entry *a, const weft_nccl_entry *b)
{
    if (a->round != b->round)
        return WEFT_COMPARE(a->round, b->round);
    return WEFT_COMPARE(weft_nccl_identity(a->operation.link->nccl.comm),
                        weft_nccl_identity(b->operation.link->nccl.comm));
}

static int compare_entries(const void *left, const void *right)
{
    const weft_nccl_entry *a = left;
    const weft_nccl_entry *b = right;
    int order = compare_groups(a, b);
    order = order ? order : WEFT_COMPARE(a->call, b->call);
    return order ? order
                 : WEFT_COMPARE(a->operation.link->nccl.number, b->operation.link->nccl.number);
}

static weft_status launch_guards(size_t count, const weft_nccl_entry entries[], bool is_after,
                                 const weft_stream *stream)
{
    weft_guard guards[WEFT_MAX_GUARDS];
    weft_guard_launch launch = {guards, 0, is_after,
                                entries->operation.link->communicator->polling.watchdog};
    for (size_t i = 0; i < count; i++) {
        const weft_operation *operation = &entries[i].operation;
        const weft_link *link = operation->link;
        guards[launch.count++] = (weft_guard){.envelope = (void *)link->memory.message,
                                              .buffer = operation->buffer,
                                              .bytes = link->request.packs ? 0 : operation->bytes,
                                              .messages = &link->memory.device->guard_count,
                                              .steps = &link->memory.local->guard_count,
                                              .dead = link->port.dead,
                                              .length = link->port.length,
                                              .error = link->port.error,
                                              .peer = link->port.peer,
                                              .link = link->nccl.number,
                                              .sending = link->request.sending};
        if (launch.count == WEFT_MAX_GUARDS || i + 1 == count) {
            WEFT_TRY(WEFT_BACKEND(stream->context, transfer->guard(&launch, stream->native)));
            launch.count = 0;
        }
    }
    return WEFT_SUCCESS;
}

static weft_status issue_group(size_t count, const weft_nccl_entry entries[],
                               const weft_stream *stream)
{
    const weft_link *first = entries->operation.link;
    WEFT_TRY(launch_guards(count, entries, false, stream));
    weft_status status = weft_nccl_issue(first->nccl.comm, count, entries, stream, true);
    if (status != WEFT_SUCCESS) /* the plan's error names the peer */
        WEFT_TRY(weft_async_error_check(first->error));
    WEFT_TRY(status);
    return launch_guards(count, entries, true, stream);
}

/* Among the entries to or from the link's peer. */
static size_t *latest_round(const weft_link *link)
{
    return &link->communicator->peers[link->request.peer].nccl.rounds[link->request.sending];
}

/* Empties the list. A failure is raised on the links that it leaves out. Needs the lock. */
static weft_status issue_entries(weft_nccl *nccl, const weft_stream *stream)
{
    size_t count = nccl->entry_count;
    weft_nccl_entry *entries = nccl->entries;
    qsort(entries, count, sizeof *entries, compare_entries);
    weft_failure failure = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && compare_groups(&entries[first], &entries[end]) == 0; end++) {
            weft_link *link = entries[end].operation.link;
            link->nccl.next_round = *latest_round(link) = 0;
        }
        if (failure.status == WEFT_SUCCESS)
            weft_failure_keep(&failure, issue_group(end - first, entries + first, stream));
        for (size_t i = first; i < end && failure.status != WEFT_SUCCESS; i++)
            weft_async_error_raise(entries[i].operation.link->error, weft_failure_raise(&failure));
    }
    nccl->entry_count = 0;
    return weft_failure_raise(&failure);
}

static bool is_own(const weft_link *link)
{
    return link->plan.on_stream == &weft_nccl_executor;
}

/* Each goes in the first round that has its envelope free, and keeps the order. Needs the lock. */
static weft_status add_entries(weft_nccl *nccl, const weft_batch *batch)
{
    size_t call = nccl->entry_count;
    if (call + batch->count > nccl->entry_capacity) {
        size_t capacity = 2 * (call + batch->count);
        weft_nccl_entry *grown = realloc(nccl->entries, capacity * sizeof *grown);
        if (!grown)
            return WEFT_FAIL_MEMORY();
        nccl->entries = grown;
        nccl->entry_capacity = capacity;
    }
    for (size_t i = 0; i < batch->count; i++) {
        weft_link *link = batch->operations[i].link;
        if (!is_own(link))
            continue;
        size_t *round = latest_round(link);
        *round = link->nccl.next_round > *round ? link->nccl.next_round : *round;
        link->nccl.next_round = *round + 1;
        nccl->entries[nccl->entry_count++] = (weft_nccl_entry){batch->operations[i], *round, call};
    }
    return WEFT_SUCCESS;
}

static weft_status defer(const weft_batch *batch)
{
    weft_nccl *nccl = &batch->operations->link->communicator->nccl;
    for (size_t i = 0; i < batch->count; i++) {
        weft_link *link = batch->operations[i].link;
        if (is_own(link))
            WEFT_TRY(weft_fence_enter(&link->fence, nccl->stream->stream));
    }
    pthread_mutex_lock(&nccl->issue_lock);
    weft_status status = add_entries(nccl, batch);
    pthread_mutex_unlock(&nccl->issue_lock);
    return status;
}

static void flush(weft_communicator *communicator)
{
    weft_nccl *nccl = &communicator->nccl;
    if (!nccl->entry_count)
        return;
    pthread_mutex_lock(&nccl->issue_lock);
    issue_entries(nccl, nccl->stream->stream);
    pthread_mutex_unlock(&nccl->issue_lock);
}

/* The batch's first link of this executor's, if it has to run any. Beside other links, NCCL `forks`
 * to a stream that this one borrows, so that neither holds up the other. */
static weft_link *find_first(const weft_batch *batch, bool *forks)
{
    weft_link *first = NULL;
    *forks = (uintptr_t)batch->stream->native.handle <= LAST_DEFAULT_STREAM;
    for (size_t i = 0; batch->kind == WEFT_BATCH_IN_ORDER && i < batch->count; i++) {
        weft_link *link = batch->operations[i].link;
        *forks |= !is_own(link);
        if (!first && is_own(link))
            first = link;
    }
    return first;
}

static weft_status enqueue(const weft_batch *batch)
{
    bool forks = false;
    weft_link *first = find_first(batch, &forks);
    if (!first)
        return WEFT_SUCCESS;
    if (forks)
        WEFT_TRY(weft_link_fork(first, batch->stream));
    weft_nccl *nccl = &first->communicator->nccl;
    pthread_mutex_lock(&nccl->issue_lock);
    if (nccl->entry_count) /* they were asked for first */
        issue_entries(nccl, nccl->stream->stream);
    weft_status status = add_entries(nccl, batch);
    if (status == WEFT_SUCCESS)
        status = issue_entries(nccl, forks ? first->borrowed->stream : batch->stream);
    pthread_mutex_unlock(&nccl->issue_lock);
    return status;
}

static weft_status finish(const weft_batch *batch)
{
    bool forks = false;
    weft_link *first = find_first(batch, &forks);
    return first && forks ? weft_link_join(first, batch->stream) : WEFT_SUCCESS;
}

const weft_executor weft_nccl_executor = {.name = "NCCL",
                                          .is_kernel = true,
                                          .enqueue = enqueue,
                                          .finish = finish,
                                          .defer = defer,
                                          .flush = flush};
