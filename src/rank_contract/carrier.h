/* The links that carry a rank's parcels. */
#ifndef WEFT_RANK_CONTRACT_CARRIER_H
#define WEFT_RANK_CONTRACT_CARRIER_H

#include "contract/runner.h"
#include "transport/link.h"

typedef struct weft_link_set {
    int rank;
    size_t count;
    weft_link_request *requests;
    weft_link **links;
    size_t *numbers; /* the index of a link, by peer, cargo and direction */
} weft_link_set;

/* Fills a zeroed set with the requests that an open runner needs. Close it even on failure. */
weft_status weft_link_set_list(weft_link_set *set, const weft_communicator *communicator,
                               const weft_runner *runner);

/* Connects them in step with the peers, and makes the set the runner's carrier. */
weft_status weft_link_set_connect(weft_link_set *set, weft_communicator *communicator,
                                  weft_runner *runner);

void weft_link_set_close(weft_link_set *set);

#endif
