/* A field's place in memory. Pure code. */
#ifndef WEFT_HALO_LAYOUT_H
#define WEFT_HALO_LAYOUT_H

#include "backend/halo.h"
#include "halo/geometry.h"

typedef struct weft_field_layout {
    uint64_t element_bytes;
    weft_sum sum;
    int64_t stride[WEFT_HALO_MAX_AXES];
    weft_shape shape;

    /* Set by weft_field_layout_place. */
    int axes;
    weft_order order;
    weft_region array;
    uint64_t span;  /* from its lowest byte to its highest; 0 if it has no element */
    uint64_t below; /* of those, the bytes below its first element, under negative strides */
} weft_field_layout;

/* Takes the description as it is, and refuses what is wrong for any array. */
weft_status weft_field_layout_read(const weft_halo_field *field, weft_field_layout *layout);

/* Works out the strides of a dense array. Refuses given ones under which elements overlap, and
 * arrays past 2^48 bytes. */
weft_status weft_field_layout_place(weft_field_layout *layout, int axes, weft_order order,
                                    const weft_region *array);

/* Describes part of the array as loops around a contiguous row. */
weft_box_segment weft_field_layout_segment(const weft_field_layout *layout,
                                           const weft_region *region);

/* 1 for WEFT_SUM_NONE. */
uint32_t weft_sum_bytes(weft_sum sum);

#endif
