/* How long the MMA kernel is expected to take with a given box. */
#ifndef WEFT_CUDA_BOX_COST_H
#define WEFT_CUDA_BOX_COST_H

#include "gpu/tensor/cuda/box.h"

constexpr int BOX_PROCESSORS = 132; /* of an H100 and an H200 */

/* The two groups of each operand, and for an input, its lines first. */
constexpr int SIDES[WEFT_OPERANDS][2] = {
    {WEFT_ROWS, WEFT_DEPTH}, {WEFT_COLUMNS, WEFT_DEPTH}, {WEFT_ROWS, WEFT_COLUMNS}};

inline int divide_up(int64_t value, int divisor)
{
    return static_cast<int>(weft_divide_up(value, divisor));
}

/* An operand's contiguous runs in a box. */
struct memory_run {
    double bytes, sectors, partial_sectors; /* of one run, on average */
};

/* What the estimate needs to know of a product, beside its plan. */
struct box_work {
    int element_bytes;
    int parts; /* of an element: 2 if it is complex */
    int64_t sizes[WEFT_GROUPS];
    memory_run runs[WEFT_OPERANDS];
};

double box_estimate_seconds(const box_plan &plan, const box_work &work);

#endif
