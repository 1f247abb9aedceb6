/* What the options and the input files say, taken together. */
#ifndef TOOL_CONTRACT_SHAPE_H
#define TOOL_CONTRACT_SHAPE_H

#include "contract/settings.h"
#include "npy/npy.h"

/* As matrices, A is rows x depth, B is depth x columns, and there is a batch of each. */
enum { ROWS, COLUMNS, DEPTH, BATCH, GROUPS };

typedef struct shape {
    const contract_settings *settings;
    int rank, rank_count; /* both 0 if the owners are this process's devices */
    npy_array files[D];
    bool is_swapped[D];
    char modes[ARRAYS][WEFT_TENSOR_MAX_MODES + 1];
    char equation[3 * WEFT_TENSOR_MAX_MODES + 4]; /* spelt out */
    char groups[GROUPS][2 * WEFT_TENSOR_MAX_MODES + 1];
    int64_t sizes[GROUPS];
    letter_values extents;
    int64_t blocks[ARRAYS][WEFT_TENSOR_MAX_MODES];
    int spread[ARRAYS][WEFT_TENSOR_MAX_MODES];
    weft_type type;
} shape;

/* Fills a shape that is zeroed but for its ranks and settings. Release it even on failure. */
weft_status shape_resolve(shape *made, int device_count);
void shape_release(shape *made);

/* C takes part only if beta is not zero. */
bool shape_uses(const shape *of, int array);

/* The size of a whole tensor. */
double shape_bytes(const shape *of, int array);

/* The strides with which the tensor is a dense batch of column-major matrices, if it can be. */
weft_status shape_matrix_strides(const shape *of, int array, int64_t *strides);

static inline int64_t shape_extent(const shape *of, char letter)
{
    return of->extents.values[(unsigned char)letter];
}

static inline bool type_is_complex(weft_type type)
{
    return type == WEFT_TYPE_C64 || type == WEFT_TYPE_C128;
}

#endif
