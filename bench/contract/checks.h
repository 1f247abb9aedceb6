/* How the contraction's benchmarks of one process stop on an error. */
#ifndef BENCH_CONTRACT_CHECKS_H
#define BENCH_CONTRACT_CHECKS_H

#include <stdio.h>
#include <stdlib.h>
#include <weft/core.h>

static inline void require(bool holds, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", otherwise);
    exit(1);
}

static inline void check(weft_status status)
{
    require(status == WEFT_SUCCESS, weft_error_message());
}

#endif
