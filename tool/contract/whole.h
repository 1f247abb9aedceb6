/* Whole tensors in the host memory of one rank among several, for the baseline's GEMM. They lie as
 * the GEMM takes them: a permutation would use all of the context's devices, not just the rank's.
 */
#ifndef TOOL_CONTRACT_WHOLE_H
#define TOOL_CONTRACT_WHOLE_H

#include "contract/array.h"

typedef struct whole_tensors {
    shape shape; /* has no ranks, and borrows the files of the one that it was made from */
    array arrays[ARRAYS];
    array result; /* room for a copy of D, if --out is given */
} whole_tensors;

/* Fills a zeroed struct. Destroy it even on failure. */
weft_status whole_create(const shape *shared, whole_tensors *made);
void whole_destroy(whole_tensors *made);

/* The host memory that they take, with the GEMM's own matrices unless those are on a GPU. */
double whole_host_bytes(const shape *of, bool is_gpu);

#endif
