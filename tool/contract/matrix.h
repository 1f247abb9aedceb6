/* An array seen as a batch of matrices, and products of those with vectors in long double.
 * If ranks hold its parts, what takes `totals` is collective, and gives every rank the same. */
#ifndef TOOL_CONTRACT_MATRIX_H
#define TOOL_CONTRACT_MATRIX_H

#include "contract/array.h"

/* A sum, and the sum of its terms' squared magnitudes. */
typedef struct total {
    long double real, imaginary, squares;
} total;

/* One batch entry is in view at a time, and at most this many indices of each other group: the
 * whole side of a thin matrix would take every rank more memory than the matrix does. */
enum { MATRIX_WINDOW = 1 << 14 };

/* Indices count from the start of the window. */
typedef struct matrix {
    const shape *shape;
    int which;
    const array *array;
    bool conjugate;
    int64_t firsts[GROUPS], sizes[GROUPS]; /* the window */
    /* For each piece in turn, the offset of each index of a group, or -1 if the piece lacks it. */
    int64_t *offsets[GROUPS];
} matrix;

/* Fills a zeroed matrix, whose windows start at 0. Destroy it even on failure. */
weft_status matrix_create(const shape *of, int which, const array *viewed, matrix *made);
void matrix_destroy(matrix *made);

/* Moves a group's window. */
void matrix_view(matrix *of, int group, int64_t first);

/* The elements of a row along the other group, each as a total of one term. */
void matrix_row(const matrix *of, int64_t row, int along, total *totals);

/* Every `step`th index of a group from `first` on, each with a weight. */
typedef struct weighting {
    int group;
    int64_t first, step;
    const total *weights;
} weighting;

/* For each index of the group `kept`, the weighted sum over the other one. */
void matrix_apply(const matrix *of, int kept, weighting summed, total *totals);

static inline total total_times(total left, total right)
{
    return (total){left.real * right.real - left.imaginary * right.imaginary,
                   left.real * right.imaginary + left.imaginary * right.real,
                   left.squares * right.squares};
}

static inline total total_plus(total left, total right)
{
    return (total){left.real + right.real, left.imaginary + right.imaginary,
                   left.squares + right.squares};
}

static inline total total_of(long double real, long double imaginary)
{
    return (total){real, imaginary, real * real + imaginary * imaginary};
}

#endif
