#include "halo/layout.h"

#include "util/error.h"

#include <inttypes.h>

#define MAX_SPAN ((uint64_t)1 << 48)

uint32_t weft_sum_bytes(weft_sum sum)
{
    if (sum == WEFT_SUM_NONE)
        return 1;
    return sum == WEFT_SUM_F32 || sum == WEFT_SUM_I32 ? 4 : 8;
}

weft_status weft_field_layout_read(const weft_halo_field *field, weft_field_layout *layout)
{
    *layout = (weft_field_layout){.element_bytes = field->element_bytes, .sum = field->sum};
    if (!field->element_bytes || field->element_bytes > MAX_SPAN)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "element_bytes is %" PRIu64, field->element_bytes);
    if ((unsigned)field->sum > WEFT_SUM_I64)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown sum %d", (int)field->sum);
    if (field->element_bytes % weft_sum_bytes(field->sum))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "element_bytes is no whole number of summands");
    for (int axis = 0; axis < WEFT_HALO_MAX_AXES; axis++)
        layout->stride[axis] = (int64_t)field->stride_bytes[axis];
    return WEFT_SUCCESS;
}

static uint64_t magnitude(int64_t stride)
{
    return stride < 0 ? -(uint64_t)stride : (uint64_t)stride;
}

/* Counts from the axis that `order` makes contiguous. */
static int nth_axis(const weft_field_layout *layout, int n)
{
    return layout->order == WEFT_ORDER_FORTRAN ? n : layout->axes - 1 - n;
}

/* Of the axes not yet in `taken`, the one with the shortest stride. */
static int next_by_stride(const int64_t stride[], int axes, unsigned taken)
{
    int next = -1;
    for (int axis = 0; axis < axes; axis++)
        if (!(taken >> axis & 1) && (next < 0 || magnitude(stride[axis]) < magnitude(stride[next])))
            next = axis;
    return next;
}

/* Goes from the innermost axis out. A stride must be at least the span of the axes inside it, or
 * elements would overlap. */
weft_status weft_field_layout_place(weft_field_layout *layout, int axes, weft_order order,
                                    const weft_region *array)
{
    layout->axes = axes;
    layout->order = order;
    layout->array = *array;
    bool dense = true;
    for (int axis = 0; axis < axes; axis++) {
        if (array->end[axis] == array->begin[axis])
            return WEFT_SUCCESS;
        dense = dense && !layout->stride[axis];
    }
    unsigned taken = 0;
    layout->span = layout->element_bytes;
    for (int i = 0; i < axes; i++) {
        int axis = dense ? nth_axis(layout, i) : next_by_stride(layout->stride, axes, taken);
        if (dense)
            layout->stride[axis] = (int64_t)layout->span;
        taken |= 1U << axis;
        uint64_t stride = magnitude(layout->stride[axis]);
        uint64_t steps = (uint64_t)(array->end[axis] - array->begin[axis]) - 1;
        if (steps && stride < layout->span)
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "stride_bytes[%d] is %" PRId64
                             " bytes, so elements overlap: it needs %" PRIu64,
                             axis, layout->stride[axis], layout->span);
        if (stride % weft_sum_bytes(layout->sum))
            return WEFT_FAIL(WEFT_ERROR_INVALID, "stride_bytes[%d] is no whole number of summands",
                             axis);
        if (steps && stride > (MAX_SPAN - layout->span) / steps)
            return WEFT_FAIL(WEFT_ERROR_INVALID, "it spans more than the limit of 2^48 bytes");
        layout->span += steps * stride;
        layout->below += layout->stride[axis] < 0 ? steps * stride : 0;
    }
    return WEFT_SUCCESS;
}

/* An axis whose stride continues the row, or the loop inside it, is merged into that. */
weft_box_segment weft_field_layout_segment(const weft_field_layout *layout,
                                           const weft_region *region)
{
    weft_box_segment segment = {.bytes = layout->element_bytes, .row_bytes = layout->element_bytes};
    for (int i = 0; i < layout->axes; i++) {
        int axis = nth_axis(layout, i);
        uint64_t extent = (uint64_t)(region->end[axis] - region->begin[axis]);
        int64_t stride = layout->stride[axis];
        uint32_t last = segment.loops - 1;
        segment.offset += (region->begin[axis] - layout->array.begin[axis]) * stride;
        segment.bytes *= extent;
        if (extent == 1)
            continue;
        if (!segment.loops && stride == (int64_t)segment.row_bytes) {
            segment.row_bytes *= extent;
        } else if (segment.loops &&
                   stride == (int64_t)segment.extent[last] * segment.stride[last]) {
            segment.extent[last] *= extent;
        } else {
            segment.extent[segment.loops] = extent;
            segment.stride[segment.loops++] = stride;
        }
    }
    return segment;
}
