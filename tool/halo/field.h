/* The strided workload: this rank's part of a global array, in C order, with ghosts around it. */
#ifndef TOOL_HALO_FIELD_H
#define TOOL_HALO_FIELD_H

#include "halo/halo.h"
#include "halo/kernels.h"
#include "npy/npy.h"

_Static_assert(BOX_AXES == WEFT_HALO_MAX_AXES, "a box has every axis");

enum { MAX_NEIGHBOURS = 728, MAX_ELEMENT_BYTES = 32 };

typedef struct field {
    traffic *traffic;
    rank_grid ranks;
    npy_array global; /* has data only with --input; otherwise the cells are the test pattern */
    bool corners;
    uint64_t width[AXES];
    uint64_t start[AXES], extent[AXES]; /* of this rank's cells */
    uint64_t length[AXES];              /* with the ghosts */
    uint64_t bytes;
    char fill[MAX_ELEMENT_BYTES];
    bool is_thin; /* some rank has no cells, or fewer than its neighbour's ghosts are wide */
    /* With --indexed the array is a list: the global number of each element, the owned ones first.
     */
    int64_t *ids;
    uint64_t owned_count;

    region cells;           /* what the methods work on */
    region expected, found; /* on the host */
    region kept;            /* for --dump: a result that passed its check */
    bool has_kept, kept_is_library;
} field;

/* Gathers this rank's array from the global one into `target`, cell by cell. The ghosts that an
 * exchange fills are poisoned unless `exchanged`. */
void field_gather(const field *field, uint64_t seed, bool exchanged, char *target);

/* indexed.c: fills in the ids, and cuts `bytes` down to them. */
weft_status field_list_ids(field *field);

extern const method_calls FIELD_CALLS;

/* ---- by_hand.c ---- */

/* A send and a receive of equal length, at the same place in `packed` and `arrived`. */
typedef struct message_pair {
    int rank;
    int send_tag, receive_tag;
    int offset, bytes;
} message_pair;

typedef struct packing {
    const field *field;
    const halo_kernels *kernels;
    box_copy *boxes; /* `box_count` borders to pack, then as many ghost boxes to unpack */
    int box_count;
    message_pair *messages;
    int message_count;
    bool uses_nccl, receives_in_place;
    /* With --indexed, `arrived` is the end of the field itself, and nothing is unpacked. */
    region packed, arrived, staged_packed, staged_arrived;
    region box_table; /* for `mpi-tuned`: a copy of `boxes` in the field's kind of memory */
} packing;

/* The sides whose ghosts arrive, in the order in which `mpi-tuned` receives them. */
weft_status packing_list_arrivals(const field *field, int steps[][AXES], int *count);

/* Close it even on failure. */
weft_status packing_open(packing *hand, const field *field, const exchanger *method);
weft_status packing_exchange(const packing *hand);
void packing_close(packing *hand);

#endif
