/* What ranks send each other. All follows from the workers' schedules, so no rank asks another.
 *
 * Ranks trade in rounds. Round n brings each worker the inputs of its step n, and takes away the
 * sum that its step n - 2 ended: so a round overlaps the step before it. Within a round every rank
 * goes through the same order of *waves*, in each of which it sends at most one parcel and receives
 * at most one. No ranks can then wait in a circle, and one outbox and one inbox suffice. */
#ifndef WEFT_CONTRACT_PARCEL_H
#define WEFT_CONTRACT_PARCEL_H

#include "contract/schedule.h"

/* One move of a tile's operand. A partial sum is a parcel even if its worker owns it. */
typedef struct weft_parcel {
    /* The wave. `distance` counts from the sender up to the receiver, round the end. */
    int32_t round, operand, distance, turn;
    int sender, receiver;
    int32_t tile, move;
    int16_t slot;  /* the worker's */
    bool is_first; /* in a manifest: no partial sum has been added to these elements yet */
    uint64_t bytes;
    /* Two ranks have a link each way for inputs, and one for sums, as far as they need them. Its
     * first parcel has the size of its longest message; a longer parcel goes in several. */
    uint64_t link_bytes;
} weft_parcel;

typedef weft_status weft_parcel_visitor(void *state, const weft_parcel *parcel);

/* Visits every parcel to or from the `count` ranks from `first` on. */
weft_status weft_parcels_visit(const weft_plan *plan, int first, int count,
                               weft_parcel_visitor *visit, void *state);

/* One rank's parcels, in the order of their waves. */
typedef struct weft_manifest {
    int rank;
    size_t count, capacity;
    weft_parcel *parcels;
} weft_manifest;

/* Fills a zeroed manifest. Free its parcels even on failure. */
weft_status weft_manifest_make(const weft_plan *plan, int rank, weft_manifest *manifest);

weft_status weft_manifest_add(weft_manifest *manifest, const weft_parcel *parcel);

/* Negative, zero or positive, as the first parcel's wave is earlier, the same or later. */
int weft_parcel_compare(const void *left, const void *right);

#endif
