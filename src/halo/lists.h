/* What the two indexed forms of halo share. */
#ifndef WEFT_HALO_LISTS_H
#define WEFT_HALO_LISTS_H

#include "halo/plan.h"

#define WEFT_MAX_ELEMENTS ((uint64_t)1 << 32)

/* One element that is sent or received. */
typedef struct weft_list_entry {
    int peer;
    uint32_t index;
    uint32_t repeat; /* how often the sender has listed its element before */
    uint32_t order;  /* within one peer's list; the same at both ends */
} weft_list_entry;

typedef struct weft_index_list {
    weft_list_entry *entries;
    size_t count;
} weft_index_list;

/* Collective: plans the fields' arrays, of at least `elements`, and the segments between them. The
 * entries need their peer, index and order, and may come in any order. This agrees on `status`, and
 * frees the lists. A failure may be this rank's alone. */
weft_status weft_halo_plan_lists(weft_halo *halo, weft_status status, uint64_t elements,
                                 weft_index_list sends, weft_index_list receives);

/* As in weft_halo_form. */
weft_status weft_halo_schedule_lists(const weft_halo *halo, const weft_halo_call_options *call,
                                     weft_halo_schedule *schedule);

#endif
