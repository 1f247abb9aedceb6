/* --indexed: the field as a sparse solver holds it. The rank's own cells come first, and then its
 * ghosts, each neighbour's in one piece. */
#include "halo/field.h"

#include <stdlib.h>

/* Appends the global element numbers of the ghosts on side `step`, or of the own cells for none. */
static int64_t *list_side(const field *field, const int step[], int64_t *next)
{
    int axes = field->ranks.grid.axes;
    uint64_t count = 1;
    for (int axis = 0; axis < axes; axis++)
        count *= step[axis] ? field->width[axis] : field->extent[axis];
    for (uint64_t cell = 0; cell < count; cell++) {
        uint64_t id = 0;
        uint64_t rest = cell;
        for (int axis = axes - 1; axis >= 0; axis--) {
            uint64_t cells = field->global.shape[axis];
            uint64_t width = field->width[axis];
            uint64_t extent = step[axis] ? width : field->extent[axis];
            uint64_t shift = step[axis] > 0 ? field->extent[axis] : step[axis] ? cells - width : 0;
            id += (field->start[axis] + shift + rest % extent) % cells *
                  npy_stride(&field->global, axis);
            rest /= extent;
        }
        *next++ = (int64_t)id;
    }
    return next;
}

weft_status field_list_ids(field *field)
{
    int(*steps)[AXES] = calloc(MAX_NEIGHBOURS + 1, sizeof *steps);
    field->ids = malloc(field->bytes / field->global.element_bytes * sizeof *field->ids);
    int count = 0;
    weft_status status =
        steps && field->ids ? packing_list_arrivals(field, steps + 1, &count) : FAIL_MEMORY();
    if (status == WEFT_SUCCESS) {
        int64_t *end = list_side(field, steps[0], field->ids);
        field->owned_count = (uint64_t)(end - field->ids);
        for (int i = 1; i <= count; i++)
            end = list_side(field, steps[i], end);
        field->bytes = (uint64_t)(end - field->ids) * field->global.element_bytes;
    }
    free(steps);
    return status;
}
