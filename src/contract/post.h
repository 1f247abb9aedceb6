/* Enqueueing a rank's parcels on its fetch lane: packing, carrying and unpacking. */
#ifndef WEFT_CONTRACT_POST_H
#define WEFT_CONTRACT_POST_H

#include "contract/runner.h"

typedef struct weft_post {
    const weft_runner *runner;
    const weft_arguments *arguments;
    size_t done; /* parcels of the manifest */
} weft_post;

/* Enqueues what is left of the rounds up to `round`. The slots that they fill must be free. */
weft_status weft_post_trade(weft_post *post, int32_t round);

#endif
