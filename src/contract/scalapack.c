/* A tensor from ScaLAPACK's descriptor of a dense matrix. */
#include "contract/tensor.h"

#include <stdlib.h>

/* The descriptor's entries. Each pair is for the rows, and then the columns. */
enum { KIND, BLACS_CONTEXT, EXTENTS, BLOCKS = 4, SOURCES = 6, LEADING = 8 };
enum { DENSE_KIND = 1, NOT_IN_GRID = -1 };

static weft_status check_side(const int *descriptor, int side, int processes)
{
    const char *name = side ? "columns" : "rows";
    int source = descriptor[SOURCES + side];
    if (descriptor[EXTENTS + side] < 0 || descriptor[BLOCKS + side] < 1)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the descriptor has %d %s in blocks of %d",
                         descriptor[EXTENTS + side], name, descriptor[BLOCKS + side]);
    if (source < 0 || source >= processes)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "the descriptor's %s start at process %d, but the grid has %d %s", name,
                         source, processes, name);
    return WEFT_SUCCESS;
}

static weft_status check_layout(const weft_scalapack_layout *layout)
{
    const int *descriptor = layout->descriptor;
    WEFT_REQUIRE(descriptor);
    if (layout->grid_rows < 1 || layout->grid_columns < 1 ||
        layout->grid_rows > WEFT_TENSOR_MAX_OWNERS / layout->grid_columns)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the grid is %d x %d: it must have 1 to %d processes",
                         layout->grid_rows, layout->grid_columns, WEFT_TENSOR_MAX_OWNERS);
    if (descriptor[KIND] != DENSE_KIND)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the descriptor's type is %d, and a dense matrix's 1",
                         descriptor[KIND]);
    if (descriptor[LEADING] < 1 && descriptor[BLACS_CONTEXT] != NOT_IN_GRID)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the descriptor's leading dimension is %d",
                         descriptor[LEADING]);
    WEFT_TRY(check_side(descriptor, 0, layout->grid_rows));
    return check_side(descriptor, 1, layout->grid_columns);
}

static int rank_of(const weft_scalapack_layout *layout, int owner)
{
    int row = (owner % layout->grid_rows + layout->descriptor[SOURCES]) % layout->grid_rows;
    int column =
        (owner / layout->grid_rows + layout->descriptor[SOURCES + 1]) % layout->grid_columns;
    int by_columns = row + column * layout->grid_rows;
    if (layout->ranks)
        return layout->ranks[by_columns];
    return layout->column_major ? by_columns : row * layout->grid_columns + column;
}

weft_status weft_tensor_create_scalapack(weft_context *context, const weft_scalapack_layout *layout,
                                         weft_tensor **tensor)
{
    WEFT_REQUIRE(layout);
    weft_scalapack_layout ours;
    WEFT_TRY(weft_struct_read(&ours, sizeof ours, layout, "weft_scalapack_layout"));
    WEFT_TRY(check_layout(&ours));
    int processes = ours.grid_rows * ours.grid_columns;
    int *owners = calloc((size_t)processes, sizeof *owners);
    if (!owners)
        return WEFT_FAIL_MEMORY();
    for (int owner = 0; owner < processes; owner++)
        owners[owner] = rank_of(&ours, owner);
    const int *descriptor = ours.descriptor;
    weft_tensor_layout matrix = {
        .size = sizeof matrix,
        .type = ours.type,
        .mode_count = 2,
        .extents = (int64_t[]){descriptor[EXTENTS], descriptor[EXTENTS + 1]},
        .blocks = (int64_t[]){descriptor[BLOCKS], descriptor[BLOCKS + 1]},
        .spread = (int[]){ours.grid_rows, ours.grid_columns},
        .element_strides = (int64_t[]){1, descriptor[LEADING] > 1 ? descriptor[LEADING] : 1},
        .owners = owners,
        .rank_count = ours.rank_count ? ours.rank_count : processes,
        .memory = ours.memory};
    weft_status status = weft_tensor_create(context, &matrix, tensor);
    free(owners);
    return status;
}
