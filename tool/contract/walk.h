/* Going through the elements of an array's piece, in the order of a file that holds the tensor. */
#ifndef TOOL_CONTRACT_WALK_H
#define TOOL_CONTRACT_WALK_H

#include "contract/array.h"

typedef struct walk_axis {
    int64_t first, extent, block, gap; /* `gap` blocks lie between two of the piece */
    int64_t position_stride, offset_stride;
    int64_t index, steps, in_block;
} walk_axis;

typedef struct walk {
    bool is_over;
    int64_t position, offset; /* in elements: in the file, and in the array */
    int axis_count;
    walk_axis axes[WEFT_TENSOR_MAX_MODES]; /* the file's fastest first */
} walk;

walk walk_begin(const array *of, int piece, bool last_is_fastest);
void walk_next(walk *at);

#endif
