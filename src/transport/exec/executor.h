/* An executor moves a link's bytes. Each end of a link has one that runs on a stream, and may have
 * one that runs on the host:
 *
 *   end                          on the stream                  on the host
 *   device: ipc, ipc-host, shm   moves the data                 none
 *   device: nccl                 moves the data                 none
 *   device: staged               moves it to or from a ring     MPI, on that ring
 *   host: shm                    waits for the host             copies through the shared ring
 *   host: staged; any: mpi       waits for the host             MPI, on the buffer */
#ifndef WEFT_TRANSPORT_EXECUTOR_H
#define WEFT_TRANSPORT_EXECUTOR_H

#include "transport/transport.h"

typedef enum weft_batch_kind {
    WEFT_BATCH_IN_ORDER,    /* on the application's stream */
    WEFT_BATCH_AWAITED,     /* on a borrowed one, and the caller waits for it next */
    WEFT_BATCH_ALONE,       /* the same, for a blocking call that has the process to itself */
    WEFT_BATCH_LEFT_RUNNING /* one link on a borrowed stream, while the caller starts others */
} weft_batch_kind;

/* Operations that progress together. An executor takes those of its own links. */
typedef struct weft_batch {
    size_t count;
    const weft_operation *operations;
    weft_batch_kind kind;
    weft_stream *stream;
    weft_preemption preemption;
} weft_batch;

typedef struct weft_executor {
    const char *name;
    bool calls_mpi;
    /* It is a kernel that polls: it keeps its counts on the device, and so can be recorded. */
    bool is_kernel;

    /* For one that runs on a stream. Every executor's `enqueue` comes before any `finish`, so work
     * that forks from the stream in the first runs beside the others' until the second joins it.
     * `finish` is optional. */
    weft_status (*enqueue)(const weft_batch *batch);
    weft_status (*finish)(const weft_batch *batch);
    /* Optional, in place of a borrowed stream: keeps its part of a batch that has no stream, until
     * `flush` enqueues all that it has kept. A failure then becomes those links' async error. */
    weft_status (*defer)(const weft_batch *batch);
    void (*flush)(weft_communicator *communicator);

    /* For one that needs the host, under the progress lock. `progress` takes the link's queued
     * requests as far as it can without waiting. The others are optional: `post` only starts what
     * is ready, and `cancel` comes once, when the requests are dropped. */
    weft_status (*progress)(weft_link *link);
    weft_status (*post)(weft_link *link);
    void (*cancel)(weft_link *link);
} weft_executor;

extern const weft_executor weft_kernel_executor, weft_memops_executor, weft_nccl_executor;
extern const weft_executor weft_copy_executor, weft_mpi_executor;

/* These go to every executor that runs on a stream. */
weft_status weft_executors_enqueue(const weft_batch *batch);
void weft_executors_flush(weft_communicator *communicator);

/* Moves a short host message at once if the peer is ready, or nearly, since queueing it would take
 * as long again. False if it has to be queued after all. Needs no lock. */
bool weft_copy_try_eagerly(const weft_operation *operation);

#endif
