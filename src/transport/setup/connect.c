/* Connecting a plan's links, a peer at a time.
 *
 * Every rank visits its peers in the order of a hash of the pair. That order is global, so no ranks
 * wait in a circle; and it is scattered, so waits don't chain across a large grid. */
#include "transport/bootstrap.h"
#include "transport/setup/setup.h"
#include "util/compare.h"
#include "util/hash.h"

#include <limits.h>
#include <stdlib.h>

typedef struct visit {
    uint64_t order;
    int peer;
    bool from_higher_rank;
    size_t index; /* of the request */
} visit;

static int compare_visits(const void *left, const void *right)
{
    const visit *a = left;
    const visit *b = right;
    if (a->order != b->order)
        return WEFT_COMPARE(a->order, b->order);
    if (a->peer != b->peer)
        return WEFT_COMPARE(a->peer, b->peer);
    if (a->from_higher_rank != b->from_higher_rank)
        return WEFT_COMPARE(a->from_higher_rank, b->from_higher_rank);
    return WEFT_COMPARE(a->index, b->index);
}

static uint64_t order_of(int rank, int peer)
{
    uint64_t low = (uint64_t)(rank < peer ? rank : peer);
    uint64_t high = (uint64_t)(rank < peer ? peer : rank);
    return weft_hash(0, low << 32 | high);
}

static bool is_peer(const weft_communicator *communicator, int peer)
{
    return peer >= 0 && peer < communicator->info.rank_count && peer != communicator->info.rank;
}

/* Lists the requests that are for other ranks. Fails on one that names no rank. */
static weft_status list_visits(const weft_communicator *communicator, size_t count,
                               const weft_link_request requests[], visit *visits, size_t *listed)
{
    int rank = communicator->info.rank;
    for (size_t i = 0; i < count; i++) {
        int peer = requests[i].peer;
        if (is_peer(communicator, peer))
            visits[(*listed)++] =
                (visit){order_of(rank, peer), peer, requests[i].sending == (rank > peer), i};
        else if (peer != rank)
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "peer is %d: give one of the %d ranks, or MPI_PROC_NULL", peer,
                             communicator->info.rank_count);
    }
    qsort(visits, *listed, sizeof *visits, compare_visits);
    return WEFT_SUCCESS;
}

static weft_status connect_to_self(int rank, size_t count, const weft_link_request requests[])
{
    for (size_t next[2] = {0};; next[0]++, next[1]++) {
        for (int sending = 0; sending < 2; sending++)
            while (next[sending] < count && (requests[next[sending]].peer != rank ||
                                             requests[next[sending]].sending != sending))
                next[sending]++;
        if (next[0] == count && next[1] == count)
            return WEFT_SUCCESS;
        if (next[0] == count || next[1] == count)
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "peer is %d, which is this rank: create both ends in one call", rank);
        WEFT_TRY(weft_link_connect_to_self(&requests[next[0]], &requests[next[1]]));
    }
}

static size_t count_same_peer(const visit *visits, size_t count)
{
    size_t same = 1;
    while (same < count && visits[same].peer == visits[0].peer)
        same++;
    return same;
}

static weft_status connect_peer(weft_communicator *communicator, weft_status status,
                                const visit *visits, size_t count,
                                const weft_link_request requests[])
{
    int peer = visits[0].peer;
    size_t mine[2] = {0}; /* receives and sends */
    size_t theirs[2] = {0};
    for (size_t i = 0; i < count; i++)
        mine[requests[visits[i].index].sending]++;
    WEFT_TRY(weft_bootstrap_swap(communicator, peer, status, mine, theirs, sizeof mine));
    if (mine[0] != theirs[1] || mine[1] != theirs[0])
        return WEFT_FAIL(WEFT_ERROR_MISMATCH,
                         "rank %d creates %zu sending and %zu receiving ends for rank %d, which "
                         "creates %zu and %zu",
                         communicator->info.rank, mine[1], mine[0], peer, theirs[1], theirs[0]);
    for (size_t i = 0; i < count; i++)
        WEFT_TRY(weft_link_connect(&requests[visits[i].index]));
    return WEFT_SUCCESS;
}

/* Two rounds, as in weft_links_refuse. The second tells the peers that were connected first of a
 * later failure. */
static weft_status visit_peers(weft_communicator *communicator, const visit *visits, size_t count,
                               const weft_link_request requests[])
{
    weft_failure failure = {0};
    for (size_t i = 0, same = 0; i < count; i += same) {
        same = count_same_peer(visits + i, count - i);
        weft_failure_keep(&failure, connect_peer(communicator, weft_failure_raise(&failure),
                                                 visits + i, same, requests));
    }
    weft_failure own = failure;
    for (size_t i = 0; i < count; i += count_same_peer(visits + i, count - i))
        weft_failure_keep(
            &failure, weft_bootstrap_sync(communicator, visits[i].peer, weft_failure_raise(&own)));
    return weft_failure_raise(&failure);
}

/* Moves `at` on to the next of the peers, with no list to sort. False after the last. */
static bool find_next(const weft_communicator *communicator, weft_peer_list peers, visit *at)
{
    visit next = {.order = UINT64_MAX, .peer = INT_MAX};
    for (size_t i = 0; i < peers.count; i++) {
        int peer = *(const int *)((const char *)peers.first + i * peers.stride);
        visit other = {.order = order_of(communicator->info.rank, peer), .peer = peer};
        if (is_peer(communicator, peer) && compare_visits(at, &other) < 0 &&
            compare_visits(&other, &next) < 0)
            next = other;
    }
    *at = next;
    return next.peer != INT_MAX;
}

weft_status weft_links_refuse(weft_communicator *communicator, weft_status status,
                              weft_peer_list peers)
{
    weft_failure failure = {0};
    weft_failure_keep(&failure, status);
    for (int round = 0; round < 2; round++)
        for (visit at = {.peer = -1}; find_next(communicator, peers, &at);)
            weft_bootstrap_sync(communicator, at.peer, weft_failure_raise(&failure));
    return weft_failure_raise(&failure);
}

weft_status weft_links_connect(weft_communicator *communicator, size_t count,
                               const weft_link_request requests[])
{
    visit *visits = calloc(count + 1, sizeof *visits);
    size_t listed = 0;
    weft_status status =
        visits ? list_visits(communicator, count, requests, visits, &listed) : WEFT_FAIL_MEMORY();
    if (status == WEFT_SUCCESS)
        status = connect_to_self(communicator->info.rank, count, requests);
    if (status == WEFT_SUCCESS)
        status = visit_peers(communicator, visits, listed, requests);
    else
        status = weft_links_refuse(communicator, status,
                                   (weft_peer_list){&requests->peer, sizeof *requests, count});
    free(visits);
    /* A peer that has not heard of a failure learns of it at its first transfer. */
    for (size_t i = 0; i < count; i++)
        weft_async_error_fail(requests[i].set->error, status);
    return status;
}
