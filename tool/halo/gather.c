/* What a rank's array should hold, worked out from each cell's global coordinate alone. */
#include "halo/field.h"
#include "kernels/pattern_word.h"

#include <string.h>

/* What is known of a cell from its indices along the axes so far. */
typedef struct cell {
    uint64_t source; /* its element number in the global array */
    int ghost_axes;
    bool outside; /* past an edge that is not periodic */
} cell;

typedef struct gathering {
    const field *field;
    uint64_t seed;
    bool exchanged;
    char *next;
    uint64_t stride[AXES];
} gathering;

static cell step_into(const gathering *state, cell outer, int axis, uint64_t index)
{
    const field *field = state->field;
    uint64_t cells = field->global.shape[axis];
    uint64_t width = field->width[axis];
    uint64_t shifted = field->start[axis] + index; /* the global index plus the width */
    bool wraps = shifted < width || shifted - width >= cells;
    uint64_t global = wraps ? (shifted + cells - width % cells) % cells : shifted - width;
    outer.source += global * state->stride[axis];
    outer.ghost_axes += index < width || index >= width + field->extent[axis];
    outer.outside |= wraps && !field->ranks.grid.periodic[axis];
    return outer;
}

static void write_cell(gathering *state, cell at)
{
    const field *field = state->field;
    size_t bytes = field->global.element_bytes;
    if (at.outside || (at.ghost_axes > 1 && !field->corners)) {
        memcpy(state->next, field->fill, bytes);
    } else if (at.ghost_axes && !state->exchanged) {
        memset(state->next, 0xff, bytes);
    } else if (field->global.data) {
        memcpy(state->next, (const char *)field->global.data + at.source * bytes, bytes);
    } else {
        uint64_t word = pattern_word((pattern){.seed = state->seed}, at.source);
        memcpy(state->next, &word, sizeof word);
    }
    state->next += bytes;
}

void field_gather(const field *field, uint64_t seed, bool exchanged, char *target)
{
    gathering state = {.field = field, .seed = seed, .exchanged = exchanged};
    int last = field->ranks.grid.axes - 1;
    state.next = target;
    for (uint64_t i = 0; field->ids && state.next < target + field->bytes; i++)
        write_cell(&state, (cell){(uint64_t)field->ids[i], i >= field->owned_count, false});
    for (int axis = 0; axis <= last; axis++)
        state.stride[axis] = npy_stride(&field->global, axis);
    for (uint64_t row = 0; state.next < target + field->bytes; row++) {
        cell outer = {0};
        uint64_t rest = row;
        for (int axis = last - 1; axis >= 0; axis--) {
            outer = step_into(&state, outer, axis, rest % field->length[axis]);
            rest /= field->length[axis];
        }
        for (uint64_t index = 0; index < field->length[last]; index++)
            write_cell(&state, step_into(&state, outer, last, index));
    }
}
