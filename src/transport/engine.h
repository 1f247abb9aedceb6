/* The host's share of transfers: a queue of jobs for each link, advanced by whoever waits for one,
 * and by a thread in the background.
 *
 * That thread never calls the back end's runtime. While a stream waits for it, the application may
 * free device memory or launch a kernel for the first time. Either waits for an idle device and
 * stalls the runtime's calls on all threads meanwhile, so a thread that made any would deadlock. */
#ifndef WEFT_TRANSPORT_ENGINE_H
#define WEFT_TRANSPORT_ENGINE_H

#include <pthread.h>
#include <stdatomic.h>
#include <weft/communicator.h>

typedef struct weft_link weft_link;

typedef struct weft_engine {
    const weft_communicator *communicator;
    pthread_t thread, creator;
    atomic_int waiters; /* callers that are driving the links themselves */

    pthread_mutex_t lock; /* guards the rest, and the jobs of every link */
    pthread_cond_t wake;
    weft_link *active;
    bool running, sleeping, stopping;
} weft_engine;

void weft_engine_init(weft_engine *engine);
weft_status weft_engine_start(weft_engine *engine, const weft_communicator *communicator);
void weft_engine_destroy(weft_engine *engine);

/* Queues one message on a link that has room for it. */
void weft_engine_post(weft_engine *engine, weft_link *link, void *buffer, uint64_t ticket);

/* Has the thread see to the queued jobs, as the caller is about to leave them. */
void weft_engine_wake(weft_engine *engine);

/* Advances every active link a little, without waiting. True if any moved. `uses_mpi` says that
 * the caller would be calling MPI anyway. */
bool weft_engine_progress(weft_engine *engine, bool uses_mpi);

/* Whether this thread may call MPI where the application does not expect it. */
bool weft_engine_may_call_mpi(const weft_engine *engine);

/* For a caller that has waited a while. The peer may be late because it is in an MPI call that
 * needs this rank's MPI to move, so this gives MPI a turn if the thread may. */
void weft_engine_nudge_mpi(weft_engine *engine);

void weft_engine_remove(weft_engine *engine, weft_link *link);

#endif
