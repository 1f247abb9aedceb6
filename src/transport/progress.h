/* The host's share of transfers. Links with queued requests are advanced by whoever waits for one,
 * and by the communicator's progress thread.
 *
 * That thread never calls the back end's runtime. While a stream waits for it, the application may
 * free device memory or launch a kernel for the first time. Either waits for an idle device and
 * stalls the runtime's calls on all threads meanwhile, so a thread that made any would deadlock. */
#ifndef WEFT_TRANSPORT_PROGRESS_H
#define WEFT_TRANSPORT_PROGRESS_H

#include "transport/transport.h"

typedef struct weft_progress {
    pthread_t thread, creator;
    atomic_int waiters; /* callers that are advancing the links themselves */

    pthread_mutex_t lock; /* guards the rest, and the requests of every link */
    pthread_cond_t wake;
    weft_link *active;
    bool running, sleeping, stopping, has_news;
} weft_progress;

void weft_progress_init(weft_progress *progress);
weft_status weft_progress_start(weft_communicator *communicator);
void weft_progress_stop(weft_progress *progress);

/* Queues a request, after waiting for room if need be. */
weft_status weft_progress_post(const weft_operation *operation, uint64_t number);

/* Has the thread see to the queued requests, as the caller is about to leave them. */
void weft_progress_wake(weft_communicator *communicator);

typedef enum weft_caller {
    WEFT_CALLER_OUTSIDE_MPI,
    WEFT_CALLER_IN_MPI,   /* it would be calling MPI anyway */
    WEFT_CALLER_ON_DEVICE /* and has made the rank's device current */
} weft_caller;

/* Advances every active link a little, without waiting. True if any moved. */
bool weft_progress_poll(weft_communicator *communicator, weft_caller caller);

/* Gives MPI whatever is ready of these links' requests, and tests none. Sends go first: a test, or
 * an MPI_Irecv whose rendezvous has already arrived, may copy the peer's whole message, and the
 * peer could not copy this rank's meanwhile. True if MPI has all of every send, or as much as it
 * can have. The caller has made the device current if a link needs that. */
bool weft_progress_post_to_mpi(size_t count, const weft_operation operations[]);

/* Has the host read the link's messages off its ring from now on, or stop that for good. */
void weft_progress_follow_ring(weft_link *link, bool follows);

/* Whether this thread may call MPI where the application does not expect it. */
bool weft_progress_may_call_mpi(const weft_communicator *communicator);

/* For a caller that has waited a while. The peer may be late because it is in an MPI call that
 * needs this rank's MPI to move, so this gives MPI a turn if the thread may. */
void weft_progress_poke_mpi(weft_communicator *communicator);

/* For closing a link. */
void weft_progress_remove(weft_link *link);

/* For MPI_Finalize: finishes the requests that need MPI. Later ones fail. */
void weft_progress_end_mpi(weft_communicator *communicator);

#endif
