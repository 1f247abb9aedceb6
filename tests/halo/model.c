#include "halo/model.h"

static void split(uint64_t cells, uint64_t ranks, uint64_t at, uint64_t *start, uint64_t *extent)
{
    *start = *extent = 0;
    for (uint64_t rank = 0; rank <= at; rank++) {
        *start += *extent;
        *extent = cells / ranks + (rank < cells % ranks);
    }
}

model model_make(const weft_halo_options *options, int rank, uint64_t element_bytes, weft_sum sum,
                 uint64_t padding)
{
    const weft_grid *grid = &options->grid;
    model made = {.options = options, .field = WEFT_INIT(weft_halo_field), .rank = rank};
    made.field.element_bytes = made.bytes = element_bytes;
    made.field.sum = sum;
    for (int axis = grid->axes - 1; axis >= 0; rank /= grid->ranks[axis--]) {
        split(options->global_extent[axis], (uint64_t)grid->ranks[axis],
              (uint64_t)(rank % grid->ranks[axis]), &made.start[axis], &made.extent[axis]);
        made.length[axis] =
            options->low_width[axis] + made.extent[axis] + options->high_width[axis];
    }
    for (int i = 0; i < grid->axes; i++) {
        int axis = options->order == WEFT_ORDER_FORTRAN ? i : grid->axes - 1 - i;
        made.field.stride_bytes[axis] = made.bytes + padding;
        made.bytes = made.field.stride_bytes[axis] * made.length[axis];
    }
    return made;
}

/* The global coordinate that a local index mirrors, or -1. */
static int64_t mirrored(const weft_halo_options *options, int axis, uint64_t start, uint64_t index)
{
    int64_t cells = (int64_t)options->global_extent[axis];
    int64_t at = (int64_t)(start + index) - (int64_t)options->low_width[axis];
    if (!cells || (at >= 0 && at < cells))
        return at;
    return options->grid.periodic[axis] ? (at % cells + cells) % cells : -1;
}

/* How many ghosts, on all the ranks along one axis, mirror that coordinate. */
static uint64_t count_ghosts(const weft_halo_options *options, int axis, int64_t at)
{
    uint64_t count = 0;
    uint64_t low = options->low_width[axis];
    for (int rank = 0; rank < options->grid.ranks[axis]; rank++) {
        uint64_t start = 0;
        uint64_t extent = 0;
        split(options->global_extent[axis], (uint64_t)options->grid.ranks[axis], (uint64_t)rank,
              &start, &extent);
        for (uint64_t index = 0; index < low + extent + options->high_width[axis]; index++)
            count += (index < low || index >= low + extent) &&
                     mirrored(options, axis, start, index) == at;
    }
    return count;
}

static void write_element(const weft_halo_field *field, char *target, uint64_t seed, uint64_t times)
{
    static const size_t widths[] = {1, sizeof(float), sizeof(double), sizeof(int32_t),
                                    sizeof(int64_t)};
    for (size_t at = 0; at < field->element_bytes; at += widths[field->sum]) {
        uint64_t value = test_random(&seed) % 1000 * times;
        if (field->sum == WEFT_SUM_F32)
            memcpy(target + at, &(float){(float)value}, sizeof(float));
        else if (field->sum == WEFT_SUM_F64)
            memcpy(target + at, &(double){(double)value}, sizeof(double));
        else
            memcpy(target + at, &value, widths[field->sum]);
    }
}

static void write_cell(const model *model, uint64_t cell, uint64_t seed, model_state state,
                       char *image)
{
    const weft_halo_options *options = model->options;
    int ghost_axes = 0;
    uint64_t with_corners = 1;
    uint64_t faces_only = 1;
    for (int axis = 0; axis < options->grid.axes; cell /= model->length[axis++]) {
        uint64_t index = cell % model->length[axis];
        int64_t at = mirrored(options, axis, model->start[axis], index);
        if (at < 0)
            return;
        ghost_axes += index - options->low_width[axis] >= model->extent[axis];
        image += index * model->field.stride_bytes[axis];
        seed = seed * 1000003 + (uint64_t)at;
        uint64_t ghosts = state == MODEL_REVERSED ? count_ghosts(options, axis, at) : 0;
        with_corners *= 1 + ghosts;
        faces_only += ghosts;
    }
    if (!ghost_axes)
        write_element(&model->field, image, seed, options->corners ? with_corners : faces_only);
    else if (state != MODEL_FRESH && (ghost_axes == 1 || options->corners))
        write_element(&model->field, image, seed, 1);
}

char *model_image(const model *model, uint64_t seed, model_state state)
{
    char *image = malloc(model->bytes);
    if (!image)
        abort();
    for (uint64_t i = 0; i < model->bytes; i++)
        image[i] = (char)(i % 251 + (uint64_t)model->rank);
    uint64_t cells = 1;
    for (int axis = 0; axis < model->options->grid.axes; axis++)
        cells *= model->length[axis];
    for (uint64_t cell = 0; cell < cells; cell++)
        write_cell(model, cell, seed, state, image);
    return image;
}
