/* The barrier tests' kernel. A stream counts its steps, and at each one looks at every other's
 * count: with a barrier between steps, that is its own or one more. */
#ifndef WEFT_TESTS_BARRIER_STEP_H
#define WEFT_TESTS_BARRIER_STEP_H

#include <weft/core.h>

enum { MAX_RUNNERS = 64 };

/* In pinned memory. */
typedef struct tally {
    uint32_t steps[MAX_RUNNERS];
    uint32_t out_of_step; /* not zero once a stream has seen another behind it, or two ahead */
} tally;

typedef struct step {
    tally *shared;
    uint32_t runner, runners;
    double delay; /* seconds before the step counts as done */
} step;

#endif
