/* Checks a result against long double arithmetic, within the bounds of docs/contraction.md.
 *
 * A small product is recomputed. In a large one, each row of D is projected on random vectors and
 * compared with the same projection of the inputs; the rows that agree least are recomputed. */
#ifndef TOOL_CONTRACT_REFERENCE_H
#define TOOL_CONTRACT_REFERENCE_H

#include "contract/array.h"
#include "harness/verdict.h"

typedef struct reference_task {
    const shape *shape;
    const array *arrays; /* A, B, C and D */
    bool tf32;
    uint64_t seed;
} reference_task;

/* `error` is that of all of D, relative to its norm. Collective if the shape has ranks. */
weft_status reference_check(const reference_task *task, verdict *verdict, double *error);

#endif
