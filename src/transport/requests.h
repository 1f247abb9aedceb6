/* One link's queue of requests. The caller holds the progress lock. */
#ifndef WEFT_TRANSPORT_REQUESTS_H
#define WEFT_TRANSPORT_REQUESTS_H

#include "transport/link.h"

/* What the thread that makes progress may call. */
typedef struct weft_permissions {
    bool calls_mpi, calls_backend;
    bool has_device;   /* it has made the rank's device current */
    bool outlasts_mpi; /* it may run during MPI_Finalize */
} weft_permissions;

bool weft_requests_can_advance(const weft_link *link, weft_permissions thread);

/* Runs the link's executors once, and watches its deadline. True if a chunk has moved. */
bool weft_requests_advance(weft_link *link, weft_permissions thread);

/* Ends the link's following of its ring, once no stream will run it again. A sender keeps the
 * requests for what is in the ring. */
void weft_requests_stop_following(weft_link *link);

#endif
