/* Random halos on a grid, against a gather from the global array. */
#include "halo/model.h"

#include <limits.h>

typedef struct grid_example {
    example base;
    weft_halo_options options;
    weft_grid grid;
    int64_t bounds[MAX_AXES][MAX_RANKS + 1]; /* where each rank's cells start, and the last's end */
    int ranks[MAX_RANKS];                    /* at each place, with the last axis fastest */
    int coordinate[MAX_AXES];
    int neighbours[2 * MAX_AXES];
} grid_example;

/* A rank's part of a field along one axis, in global points. The ends are included. */
typedef struct line {
    int64_t first_stored, first, last, last_stored;
    int64_t cells;
} line;

static int64_t total_cells(const grid_example *test, int axis)
{
    return test->bounds[axis][test->grid.ranks[axis]];
}

static line line_of(const grid_example *test, size_t index, int axis, int coordinate)
{
    const weft_halo_field *field = &test->base.fields[index];
    const uint64_t *low = field->has_widths ? field->low_width : test->options.low_width;
    const uint64_t *high = field->has_widths ? field->high_width : test->options.high_width;
    const int64_t *bounds = &test->bounds[axis][coordinate];
    int64_t last = bounds[1] - !field->staggered[axis];
    line made = {bounds[0] - (int64_t)low[axis], bounds[0], last, last + (int64_t)high[axis],
                 bounds[1] - bounds[0]};
    int64_t wall = total_cells(test, axis) - !field->staggered[axis];
    if (field->ends_at_walls && !test->grid.periodic[axis]) {
        made.first_stored = made.first_stored < 0 ? 0 : made.first_stored;
        made.last_stored = made.last_stored > wall ? wall : made.last_stored;
    }
    return made;
}

/* One rank's element for a global point, along one axis. */
typedef struct copy {
    int coordinate;
    int64_t index;
    bool is_ghost, is_owner, has_cells;
} copy;

enum { MAX_COPIES = 128 };

/* Lists those that an exchange of that depth touches. Past a wall there are none. */
static int list_copies(const grid_example *test, size_t field, int axis, int64_t point,
                       int64_t depth, copy copies[MAX_COPIES])
{
    int64_t cells = total_cells(test, axis);
    bool is_periodic = test->grid.periodic[axis];
    bool is_staggered = test->base.fields[field].staggered[axis];
    if (!is_periodic && (point < 0 || point > cells - !is_staggered))
        return 0;
    int count = 0;
    for (int coordinate = 0; coordinate < test->grid.ranks[axis]; coordinate++) {
        line its = line_of(test, field, axis, coordinate);
        int64_t at = point;
        if (is_periodic)
            at = its.first_stored + ((point - its.first_stored) % cells + cells) % cells;
        for (; at >= its.first_stored && at <= its.last_stored;
             at += is_periodic ? cells : INT_MAX) {
            bool is_ghost = at < its.first || at > its.last;
            bool is_owner = !is_ghost && its.cells &&
                            (at < its.first + its.cells || (!is_periodic && at == cells));
            if (!depth || !is_ghost || (at >= its.first - depth && at <= its.last + depth))
                copies[count++] =
                    (copy){coordinate, at - its.first_stored, is_ghost, is_owner, its.cells > 0};
        }
    }
    return count;
}

static int rank_at(const grid_example *test, const int coordinate[])
{
    int place = 0;
    for (int axis = 0; axis < test->grid.axes; axis++)
        place = place * test->grid.ranks[axis] + coordinate[axis];
    return test->ranks[place];
}

/* Adds every combination of one copy along each axis, unless it is a corner that is not wanted. */
static void add_copies(const grid_example *test, copy copies[][MAX_COPIES], const int counts[],
                       total *sum)
{
    int combinations = 1;
    for (int axis = 0; axis < test->grid.axes; axis++)
        combinations *= counts[axis];
    for (int combination = 0; combination < combinations; combination++) {
        int coordinate[MAX_AXES];
        int64_t index[MAX_AXES];
        int ghost_axes = 0;
        for (int axis = 0, rest = combination; axis < test->grid.axes; rest /= counts[axis++]) {
            const copy *taken = &copies[axis][rest % counts[axis]];
            coordinate[axis] = taken->coordinate;
            index[axis] = taken->index;
            ghost_axes += taken->is_ghost;
        }
        if (ghost_axes <= 1 || test->options.corners)
            total_add(sum, rank_at(test, coordinate), test->grid.axes, index);
    }
}

static bool gather(const example *base, const weft_halo_call_options *call, size_t field,
                   const int64_t index[], total *sum)
{
    const grid_example *test = (const grid_example *)base;
    copy copies[MAX_AXES][MAX_COPIES];
    int counts[MAX_AXES] = {0};
    int ghost_axes = 0;
    for (int axis = 0; axis < test->grid.axes; axis++) {
        int64_t point =
            line_of(test, field, axis, test->coordinate[axis]).first_stored + index[axis];
        int listed = list_copies(test, field, axis, point, call->depth, copies[axis]);
        bool is_touched = false;
        for (int i = 0; i < listed; i++) {
            copy next = copies[axis][i];
            if (next.coordinate == test->coordinate[axis] && next.index == index[axis]) {
                is_touched = call->operation != WEFT_HALO_REVERSE || next.is_owner;
                ghost_axes += next.is_ghost;
            }
            if (next.is_owner || call->operation == WEFT_HALO_REVERSE ||
                (call->operation == WEFT_HALO_SUM_SHARED && !next.is_ghost && next.has_cells))
                copies[axis][counts[axis]++] = next;
        }
        if (!is_touched || (ghost_axes > 1 && !test->options.corners))
            return false;
    }
    add_copies(test, copies, counts, sum);
    return true;
}

static void draw_widths(grid_example *test, uint64_t low[], uint64_t high[])
{
    uint64_t widest = test->grid.axes > 3 ? 1 : 3;
    for (int axis = 0; axis < test->grid.axes; axis++) {
        low[axis] = example_draw(&test->base, 4) ? 1 + example_draw(&test->base, widest) : 0;
        high[axis] = example_draw(&test->base, 4) ? 1 + example_draw(&test->base, widest) : 0;
    }
}

/* In up to three dimensions, shares may be thinner than the ghosts, or empty. */
static void draw_split(grid_example *test, int axis, bool is_even)
{
    static const uint64_t longest[] = {0, 9000, 100, 20, 6, 3, 2};
    int64_t ranks = test->grid.ranks[axis];
    bool is_thin = test->grid.axes <= 3 && example_draw(&test->base, 3) == 0;
    uint64_t most = is_thin ? 3 : longest[test->grid.axes];
    int64_t cells =
        (is_thin ? 1 : ranks) + (int64_t)example_draw(&test->base, most * (uint64_t)ranks);
    int64_t *bounds = test->bounds[axis];
    for (int64_t at = 0; at < ranks; at++) {
        int64_t share = is_even ? cells / ranks + (at < cells % ranks)
                                : !is_thin + (int64_t)example_draw(&test->base, most);
        bounds[at + 1] = bounds[at] + share;
    }
    bounds[ranks] += bounds[ranks] == 0;
}

static void draw_ranks(grid_example *test, bool is_named)
{
    int count = test->base.rig->count;
    const weft_grid *grid = &test->grid;
    test->options.rank_order = is_named ? WEFT_ORDER_C : (weft_order)example_draw(&test->base, 2);
    for (int place = 0; place < count; place++) {
        int transposed = 0;
        for (int axis = grid->axes - 1, rest = place; axis >= 0; rest /= grid->ranks[axis--])
            transposed = transposed * grid->ranks[axis] + rest % grid->ranks[axis];
        int other = is_named ? (int)example_draw(&test->base, (uint64_t)place + 1) : place;
        test->ranks[place] = test->ranks[other];
        test->ranks[other] = test->options.rank_order == WEFT_ORDER_FORTRAN ? transposed : place;
    }
    int place = 0;
    while (test->ranks[place] != test->base.rig->rank)
        place++;
    for (int axis = grid->axes - 1; axis >= 0; place /= grid->ranks[axis--])
        test->coordinate[axis] = place % grid->ranks[axis];
    for (int side = 0; side < 2 * grid->axes; side++) {
        int beside[MAX_AXES];
        memcpy(beside, test->coordinate, sizeof beside);
        int unwrapped = beside[side / 2] + (side % 2 ? 1 : -1);
        beside[side / 2] = (unwrapped + grid->ranks[side / 2]) % grid->ranks[side / 2];
        bool is_wall = beside[side / 2] != unwrapped && !grid->periodic[side / 2];
        test->neighbours[side] = is_wall ? MPI_PROC_NULL : rank_at(test, beside);
    }
}

static void draw_grid(grid_example *test)
{
    static const int dimensions[] = {1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 6};
    weft_grid *grid = &test->grid;
    weft_halo_options *options = &test->options;
    grid->axes = dimensions[example_draw(&test->base, sizeof dimensions / sizeof *dimensions)];
    for (int axis = 0; axis < grid->axes; axis++) {
        grid->ranks[axis] = 1;
        grid->periodic[axis] = example_draw(&test->base, 2);
    }
    for (int factor = 2, left = test->base.rig->count; left > 1; factor += left % factor != 0)
        if (left % factor == 0) {
            grid->ranks[example_draw(&test->base, (uint64_t)grid->axes)] *= factor;
            left /= factor;
        }
    bool is_named = example_draw(&test->base, 3) == 0;
    draw_ranks(test, is_named);
    options->grid = is_named ? (weft_grid){.axes = grid->axes} : *grid;
    options->neighbours = is_named ? test->neighbours : NULL;
    for (int axis = 0; axis < grid->axes; axis++) {
        bool is_even = !is_named && example_draw(&test->base, 2);
        draw_split(test, axis, is_even);
        const int64_t *own = &test->bounds[axis][test->coordinate[axis]];
        options->global_extent[axis] = is_even ? (uint64_t)total_cells(test, axis) : 0;
        options->extent[axis] = is_even ? 0 : (uint64_t)(own[1] - own[0]);
    }
    draw_widths(test, options->low_width, options->high_width);
}

static void draw_field(grid_example *test, size_t index)
{
    weft_halo_field *field = &test->base.fields[index];
    array *own = &test->base.arrays[index];
    own->axes = test->grid.axes;
    field->ends_at_walls = example_draw(&test->base, 3) == 0;
    field->has_widths = example_draw(&test->base, 2);
    if (field->has_widths)
        draw_widths(test, field->low_width, field->high_width);
    for (int axis = 0; axis < own->axes; axis++) {
        field->staggered[axis] = example_draw(&test->base, own->axes > 3 ? 5 : 2) == 0;
        line along = line_of(test, index, axis, test->coordinate[axis]);
        own->length[axis] = along.last_stored - along.first_stored + 1;
    }
    example_lay_out(&test->base, index, test->options.order);
}

static uint64_t count_points(const weft_halo_box *box, int axes)
{
    uint64_t points = 1;
    for (int axis = 0; axis < axes; axis++)
        points *= box->extent[axis];
    return points;
}

static void expect_info(const grid_example *test, size_t field)
{
    int axes = test->grid.axes;
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    assert_ok(weft_halo_get_field_info(test->base.halo, field, &info));
    assert_memory_equal(info.neighbours, test->neighbours, 2 * (size_t)axes * sizeof(int));
    for (int axis = 0; axis < axes; axis++) {
        line along = line_of(test, field, axis, test->coordinate[axis]);
        assert_int_equal(info.global_start[axis],
                         test->options.global_extent[axis] ? along.first : 0);
        assert_int_equal(info.array_extent[axis], test->base.arrays[field].length[axis]);
        assert_int_equal(info.owned.start[axis], along.first - along.first_stored);
        assert_int_equal(info.owned.extent[axis], along.last - along.first + 1);
    }
    uint64_t points = count_points(&info.interior, axes);
    for (size_t i = 0; i < info.boundary_count; i++)
        points += count_points(&info.boundary[i], axes);
    assert_int_equal(points, count_points(&info.owned, axes));
}

/* The bound on buffers, summed over the ranks: one at an edge may send more than it receives. */
static void expect_buffers(const example *test)
{
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    assert_ok(weft_halo_get_info(test->halo, &info));
    bool reverses = false;
    for (size_t i = 0; i < test->field_count; i++) {
        reverses |= test->fields[i].sum != WEFT_SUM_NONE;
        if (test->fields[i].sum && memchr(test->fields[i].staggered, true, MAX_AXES))
            return; /* the sums of shared points have longer messages than `ghost_bytes` counts */
    }
    uint64_t allowed = 4 * info.ghost_bytes + 16384 * info.route_count;
    int64_t excess = (int64_t)info.buffer_bytes - (int64_t)(allowed << reverses);
    MPI_Allreduce(MPI_IN_PLACE, &excess, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    assert_true(excess <= 0);
}

static void run_example(const rig *rig, uint64_t seed)
{
    grid_example test = {.base = example_begin(rig, seed)};
    test.base.oracle = gather;
    test.base.has_depth = true;
    test.options = (weft_halo_options){.size = sizeof test.options,
                                       .fields = test.base.fields,
                                       .field_count = test.base.field_count,
                                       .memory = test.base.memory,
                                       .path = test.base.path};
    test.options.order = (weft_order)example_draw(&test.base, 2);
    test.options.corners = example_draw(&test.base, 3);
    draw_grid(&test);
    for (size_t i = 0; i < test.base.field_count; i++)
        draw_field(&test, i);
    assert_ok(weft_halo_create(rig->communicator, &test.options, &test.base.halo));
    for (size_t i = 0; i < test.base.field_count; i++)
        expect_info(&test, i);
    expect_buffers(&test.base);
    example_run(&test.base);
}

static void agrees_with_a_gather_from_the_global_array(void **state)
{
    (void)state;
    for_each_example(1, run_example);
}

CONFORMANCE_GROUP("halo-property", GROUP_MPI,
                  cmocka_unit_test(agrees_with_a_gather_from_the_global_array))
