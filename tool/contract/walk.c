#include "contract/walk.h"

walk walk_begin(const array *of, int piece, bool last_is_fastest)
{
    walk at = {.offset = piece * of->piece_elements, .axis_count = of->mode_count};
    int64_t stride = 1;
    for (int i = 0; i < of->mode_count; i++) {
        int mode = last_is_fastest ? of->mode_count - 1 - i : i;
        int64_t block = of->blocks[mode];
        int coordinate = array_coordinate(of, piece, mode);
        at.is_over = !of->extents[mode] || coordinate > (of->extents[mode] - 1) / block;
        if (at.is_over)
            break;
        at.axes[i] = (walk_axis){.first = coordinate * block,
                                 .extent = of->extents[mode],
                                 .block = block,
                                 .gap = of->spread[mode] - 1,
                                 .position_stride = stride,
                                 .offset_stride = of->strides[mode],
                                 .index = coordinate * block};
        at.position += at.axes[i].first * stride;
        stride *= of->extents[mode];
    }
    return at;
}

void walk_next(walk *at)
{
    for (walk_axis *axis = at->axes; axis < at->axes + at->axis_count; axis++) {
        bool ends_block = ++axis->in_block == axis->block;
        int64_t left = axis->extent - 1 - axis->index;
        bool goes_on = left && (!ends_block || axis->gap <= (left - 1) / axis->block);
        int64_t move =
            goes_on ? 1 + (ends_block ? axis->gap * axis->block : 0) : axis->first - axis->index;
        int64_t steps = goes_on ? 1 : -axis->steps;
        axis->index += move;
        axis->steps += steps;
        axis->in_block = goes_on && !ends_block ? axis->in_block : 0;
        at->position += move * axis->position_stride;
        at->offset += steps * axis->offset_stride;
        if (goes_on)
            return;
    }
    at->is_over = true;
}
