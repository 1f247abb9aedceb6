/* The four tensors in the memory of their owners. */
#ifndef TOOL_CONTRACT_PLACEMENT_H
#define TOOL_CONTRACT_PLACEMENT_H

#include "contract/array.h"

typedef struct placement {
    weft_context *context;
    weft_tensor *tensors[ARRAYS];
    /* One for each owner, or one for this rank. NULL for a C that is not used. */
    void **pointers[ARRAYS];
    int pointer_counts[ARRAYS];
} placement;

/* Fill a zeroed placement with layouts: the options', or batches of matrices on device 0. */
weft_status placement_describe(weft_context *context, const shape *of, placement *made);
weft_status placement_describe_matrices(weft_context *context, const shape *of, placement *made);

/* A rank's memory is on `rank_device`. */
weft_status placement_allocate(const shape *of, int rank_device, placement *made);
void placement_destroy(placement *made);

/* These wait for their work. A rank has one stream. */
weft_status placement_scatter(const placement *to, int which, const array *own,
                              weft_stream *const *streams);
weft_status placement_gather(const placement *from, const array *own, weft_stream *const *streams);

#endif
