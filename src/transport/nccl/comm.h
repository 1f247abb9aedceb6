/* NCCL communicators, each with a thread that keeps its deadlines.
 *
 * One of all ranks serves every link if it could be made: that takes a collective call. Otherwise
 * two ranks make one between them. They are non-blocking, since only those can be aborted. */
#ifndef WEFT_TRANSPORT_NCCL_COMM_H
#define WEFT_TRANSPORT_NCCL_COMM_H

#include "transport/nccl/api.h"
#include "transport/stream_pool.h"
#include "transport/transport.h"

typedef struct weft_nccl_comm weft_nccl_comm;

/* What an end of a link can do for the path. */
typedef enum weft_nccl_offer {
    WEFT_NCCL_UNASKED,
    WEFT_NCCL_NO_BACKEND,
    WEFT_NCCL_MISSING,
    WEFT_NCCL_LOADED
} weft_nccl_offer;

/* A message that has not been given to NCCL yet. */
typedef struct weft_nccl_entry {
    weft_operation operation;
    size_t round; /* the group that it goes in, since a link has one envelope */
    size_t call;  /* the place of the first entry from the same call of the application's */
} weft_nccl_entry;

/* A weft communicator's share of all this. */
typedef struct weft_nccl {
    bool is_allowed;
    weft_nccl_offer library; /* unasked until somebody has tried to load it */
    weft_nccl_api api;
    weft_nccl_comm *comms;
    weft_nccl_comm *world; /* the latest that has all ranks */
    bool has_no_world;     /* making one has failed */
    weft_failure refusal;  /* why the latest could not be made */

    pthread_mutex_t issue_lock; /* held while issuing groups, and guards the rest */
    weft_pooled_stream *stream; /* for transfers that bring none */
    weft_nccl_entry *entries;
    atomic_size_t entry_count;
    size_t entry_capacity;
} weft_nccl;

/* What a rank knows of NCCL and one peer. */
typedef struct weft_nccl_peer {
    weft_nccl_comm *comm;
    uint32_t links;    /* that have come from it */
    bool connected[2]; /* on `comm`: for receiving, and for sending */
    bool refused;      /* making a communicator with it has failed */
    size_t rounds[2];  /* of the latest entries; guarded by `issue_lock` */
} weft_nccl_peer;

static inline void weft_nccl_peer_use(weft_nccl_peer *peer, weft_nccl_comm *comm)
{
    peer->comm = comm;
    peer->connected[0] = peer->connected[1] = peer->refused = false;
}

/* And of one link. */
typedef struct weft_nccl_link {
    weft_nccl_comm *comm;
    weft_nccl_id id;   /* for a new communicator, if the handshake needs one */
    uint32_t number;   /* as in weft_guard */
    size_t next_round; /* guarded by `issue_lock` */
    /* Guarded by the NCCL communicator's lock. */
    weft_link *next, **place;
    uint64_t steps, steps_since;
} weft_nccl_link;

/* Loads the library, at the first call. */
weft_nccl_offer weft_nccl_get_library(weft_communicator *communicator);

/* With all ranks if `peer` is negative, and else with that one. A failure is kept as the refusal.
 */
weft_status weft_nccl_open(weft_communicator *communicator, const weft_nccl_id *id, int peer,
                           weft_nccl_comm **comm);

/* The same on all its ranks. */
uint64_t weft_nccl_identity(const weft_nccl_comm *comm);

/* False for NULL too. */
bool weft_nccl_is_open(weft_nccl_comm *comm);

/* Ends its kernels, and fails its links with this thread's message if `status` is an error. */
void weft_nccl_abort(weft_nccl_comm *comm, weft_status status);

/* Has the thread watch the link's guard, and no longer. */
void weft_nccl_add_link(weft_link *link);
void weft_nccl_remove_link(weft_link *link);

/* Enqueues the messages' envelopes as one group. `is_guarded` says that the guard
 * kernel has gone before. The caller holds `issue_lock`. */
weft_status weft_nccl_issue(weft_nccl_comm *comm, size_t count, const weft_nccl_entry entries[],
                            const weft_stream *stream, bool is_guarded);

/* For releasing the communicator, which has no links left. */
void weft_nccl_release(weft_communicator *communicator);

#endif
