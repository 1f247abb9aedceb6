/* The messages that ranks exchange while planning. Each has a deadline. */
#ifndef WEFT_TRANSPORT_BOOTSTRAP_H
#define WEFT_TRANSPORT_BOOTSTRAP_H

#include "transport/communicator.h"

/* Call between polls for a message from `peer`, which may be MPI_ANY_SOURCE. It keeps transfers
 * moving, and fails once the wait is over. The caller then marks the communicator as broken. */
weft_status weft_bootstrap_pause(weft_communicator *communicator, weft_wait *wait, int peer);

/* Waits for a collective that was just started with result `code`. */
weft_status weft_bootstrap_finish(weft_communicator *communicator, int code, MPI_Request *request);

/* Swaps `bytes` bytes with `peer`, and the status of what led up to it. Both ranks return the same
 * status: that of a failure, a cause before a timeout, then the lower rank's. The buffers may be
 * NULL. */
weft_status weft_bootstrap_swap(weft_communicator *communicator, int peer, weft_status status,
                                const void *mine, void *theirs, size_t bytes);

/* The same with only the status. */
static inline weft_status weft_bootstrap_sync(weft_communicator *communicator, int peer,
                                              weft_status status)
{
    return weft_bootstrap_swap(communicator, peer, status, NULL, NULL, 0);
}

/* Collective: copies rank 0's `bytes` to all. */
weft_status weft_bootstrap_broadcast(weft_communicator *communicator, void *data, size_t bytes);

/* Collective: whether any rank sets `flag`, or does not answer. */
bool weft_bootstrap_any(weft_communicator *communicator, bool flag);

#endif
