/* Brings what each rank has found to rank 0. */
#ifndef TOOL_COLLECT_H
#define TOOL_COLLECT_H

#include <jansson.h>
#include <weft/core.h>

/* Collective over all ranks. On rank 0, appends every rank's `own` array to `all`, in the order of
 * the ranks. */
weft_status collect_arrays(const json_t *own, json_t *all);

#endif
