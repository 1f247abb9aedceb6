/* What real codes ask of a halo, with known answers, on four ranks. */
#include "halo/model.h"

static const weft_halo_field INTEGERS = {
    .size = sizeof INTEGERS, .element_bytes = sizeof(int32_t), .sum = WEFT_SUM_I32};

static weft_halo_options on_grid(weft_grid grid, const weft_halo_field *fields, size_t count)
{
    return (weft_halo_options){.size = sizeof(weft_halo_options),
                               .grid = grid,
                               .fields = fields,
                               .field_count = count,
                               .memory = WEFT_MEMORY_DEVICE};
}

/* Makes one call on a copy of `values` on the device, from element `first`, and copies it back. */
static weft_halo_info run_once(const rig *rig, const weft_halo_options *options,
                               weft_halo_operation operation, void *values, size_t bytes,
                               size_t first)
{
    weft_halo *halo = NULL;
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    weft_halo_call_options call = {.size = sizeof call, .operation = operation};
    char *cells = rig_allocate(rig, WEFT_MEMORY_DEVICE, bytes).data;
    assert_ok(weft_halo_create(rig->communicator, options, &halo));
    assert_ok(weft_halo_get_info(halo, &info));
    test_copy(cells, values, bytes, rig->stream);
    assert_ok(weft_halo_exchange_with(
        halo, &(void *){cells + first * options->fields->element_bytes}, &call, NULL));
    test_copy(values, cells, bytes, rig->stream);
    weft_halo_destroy(halo);
    return info;
}

static void nodes_between_walls_count_their_ranks(void **state)
{
    (void)state;
    static const int32_t answers[4][9] = {{1, 1, 2, 1, 1, 2, 2, 2, 4},
                                          {2, 1, 1, 2, 1, 1, 4, 2, 2},
                                          {2, 2, 4, 1, 1, 2, 1, 1, 2},
                                          {4, 2, 2, 2, 1, 1, 2, 1, 1}};
    rig rig = rig_open();
    weft_halo_field nodes = INTEGERS;
    nodes.staggered[0] = nodes.staggered[1] = true;
    weft_halo_options options = on_grid((weft_grid){2, {2, 2}, {0}}, &nodes, 1);
    options.extent[0] = options.extent[1] = 2;
    int32_t values[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};
    run_once(&rig, &options, WEFT_HALO_SUM_SHARED, values, sizeof values, 0);
    assert_memory_equal(values, answers[rig.rank], sizeof values);
    rig_close(&rig);
}

/* With one cell a rank and periodic axes, all four ranks share each of the four nodes. */
static void a_shared_sum_has_the_same_bits_on_every_rank(void **state)
{
    (void)state;
    static const float terms[] = {1e8F, 3, -1e8F, 0.7F};
    rig rig = rig_open();
    weft_halo_field nodes = {.size = sizeof nodes,
                             .element_bytes = sizeof(float),
                             .sum = WEFT_SUM_F32,
                             .staggered = {true, true}};
    weft_halo_options options = on_grid((weft_grid){2, {2, 2}, {true, true}}, &nodes, 1);
    options.extent[0] = options.extent[1] = 1;
    float values[4];
    float all[4][4];
    for (int node = 0; node < 4; node++)
        values[node] = terms[rig.rank];
    run_once(&rig, &options, WEFT_HALO_SUM_SHARED, values, sizeof values, 0);
    MPI_Allgather(values, 4, MPI_FLOAT, all, 4, MPI_FLOAT, MPI_COMM_WORLD);
    for (int node = 0; node < 4; node++)
        assert_memory_equal(&values[node], &all[0][node ^ rig.rank], sizeof(float));
    /* The order of the terms does matter. */
    assert_memory_not_equal(&all[0][0], &all[0][3], sizeof(float));
    rig_close(&rig);
}

/* Cells, x faces and nodes of 2 x 2 periodic ranks with 4 x 4 cells each, and two layers of ghosts.
 * A point holds its global number if it is owned or within `depth` layers, and else -1. */
static void number_points(int rank, int field, int depth, int32_t values[81])
{
    int rows = 8 + (field > 0);
    int columns = 8 + (field > 1);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) {
            bool is_own = i >= 2 && i < 6 && j >= 2 && j < 6;
            bool is_filled = depth && i >= 2 - depth && i < rows - 2 + depth && j >= 2 - depth &&
                             j < columns - 2 + depth;
            int number = 100 * field + (rank / 2 * 4 + i + 6) % 8 * 8 + (rank % 2 * 4 + j + 6) % 8;
            values[i * columns + j] = is_own || is_filled ? number : -1;
        }
}

static void one_plan_serves_any_subset_of_fields_at_any_depth(void **state)
{
    (void)state;
    rig rig = rig_open();
    weft_halo_field fields[] = {INTEGERS, INTEGERS, INTEGERS};
    fields[1].staggered[0] = fields[2].staggered[0] = fields[2].staggered[1] = true;
    weft_halo_options options = on_grid((weft_grid){2, {2, 2}, {true, true}}, fields, 3);
    options.memory = WEFT_MEMORY_HOST;
    options.corners = true;
    for (int axis = 0; axis < 2; axis++) {
        options.extent[axis] = 4;
        options.low_width[axis] = options.high_width[axis] = 2;
    }
    weft_halo *halo = NULL;
    assert_ok(weft_halo_create(rig.communicator, &options, &halo));
    for (int depth = 1; depth <= 2; depth++)
        for (uint64_t subset = 1; subset < 8; subset++) {
            int32_t values[3][81] = {{0}};
            int32_t answers[3][81] = {{0}};
            for (int field = 0; field < 3; field++) {
                number_points(rig.rank, field, 0, values[field]);
                number_points(rig.rank, field, subset >> field & 1 ? depth : 0, answers[field]);
            }
            weft_halo_call_options call = {sizeof call, .fields = subset, .depth = depth};
            assert_ok(weft_halo_exchange_with(halo, (void *[]){values[0], values[1], values[2]},
                                              &call, NULL));
            assert_memory_equal(values, answers, sizeof values);
        }
    weft_halo_destroy(halo);
    rig_close(&rig);
}

static void ranks_are_numbered_either_way_or_named(void **state)
{
    (void)state;
    const int wall = MPI_PROC_NULL;
    const int x_fastest[4][4] = {
        {wall, 1, wall, 2}, {0, wall, wall, 3}, {wall, 3, 0, wall}, {2, wall, 1, wall}};
    rig rig = rig_open();
    for (int is_named = 0; is_named < 2; is_named++) {
        weft_halo_options options = on_grid((weft_grid){2, {2, 2}, {0}}, &INTEGERS, 1);
        options.order = WEFT_ORDER_FORTRAN;
        options.rank_order = is_named ? WEFT_ORDER_C : WEFT_ORDER_FORTRAN;
        options.neighbours = is_named ? x_fastest[rig.rank] : NULL;
        options.extent[0] = options.extent[1] = options.high_width[0] = 1;
        int32_t values[] = {rig.rank, -1};
        weft_halo_info info = run_once(&rig, &options, WEFT_HALO_FILL, values, sizeof values, 0);
        assert_memory_equal(info.neighbours, x_fastest[rig.rank], sizeof *x_fastest);
        assert_int_equal(values[1], rig.rank % 2 ? -1 : rig.rank + 1);
    }
    rig_close(&rig);
}

/* Ranks 0, 1 and 2 form an L, whose ends are diagonal neighbours. Rank 3 is an island. */
static void a_grid_of_named_neighbours_may_have_holes(void **state)
{
    (void)state;
    const int wall = MPI_PROC_NULL;
    const int neighbours[4][4] = {
        {wall, 2, wall, 1}, {wall, wall, 0, wall}, {0, wall, wall, wall}, {wall, wall, wall, wall}};
    static const int32_t answers[4][9] = {{9, 9, 9, 9, 0, 1, 9, 2, 9},
                                          {9, 9, 9, 0, 1, 9, 2, 9, 9},
                                          {9, 0, 1, 9, 2, 9, 9, 9, 9},
                                          {9, 9, 9, 9, 3, 9, 9, 9, 9}};
    rig rig = rig_open();
    weft_halo_field field = INTEGERS;
    weft_halo_options options = on_grid((weft_grid){.axes = 2}, &field, 1);
    options.neighbours = neighbours[rig.rank];
    options.corners = true;
    for (int axis = 0; axis < 2; axis++)
        options.extent[axis] = options.low_width[axis] = options.high_width[axis] = 1;
    int32_t values[] = {9, 9, 9, 9, rig.rank, 9, 9, 9, 9};
    run_once(&rig, &options, WEFT_HALO_FILL, values, sizeof values, 0);
    assert_memory_equal(values, answers[rig.rank], sizeof values);
    field.staggered[0] = true;
    assert_fails(weft_halo_create(rig.communicator, &options, &(weft_halo *){0}),
                 WEFT_ERROR_UNSUPPORTED, "has a hole");
    rig_close(&rig);
}

static void ghosts_wrap_again_around_a_thin_axis(void **state)
{
    (void)state;
    rig rig = rig_open();
    weft_halo_options options =
        on_grid((weft_grid){3, {2, 2, 1}, {true, true, true}}, &INTEGERS, 1);
    memcpy(options.global_extent, (uint64_t[]){8, 8, 1}, 3 * sizeof(uint64_t));
    for (int axis = 0; axis < 3; axis++)
        options.low_width[axis] = options.high_width[axis] = 2;
    options.corners = true;
    int32_t values[8][8][5];
    int32_t padded[8][8][5];
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++)
            for (int k = 0; k < 5; k++) {
                padded[i][j][k] =
                    (rig.rank / 2 * 4 + i + 6) % 8 * 8 + (rig.rank % 2 * 4 + j + 6) % 8;
                bool is_own = i >= 2 && i < 6 && j >= 2 && j < 6 && k == 2;
                values[i][j][k] = is_own ? padded[i][j][k] : -1;
            }
    run_once(&rig, &options, WEFT_HALO_FILL, values, sizeof values, 0);
    assert_memory_equal(values, padded, sizeof values);
    rig_close(&rig);
}

/* The arrays are reversed views, so the high ghost comes first. */
static void three_cells_go_on_four_ranks(void **state)
{
    (void)state;
    static const int32_t answers[4][3] = {{1, 0, 2}, {2, 1, 0}, {0, 2, 1}, {-1, 0, 2}};
    rig rig = rig_open();
    weft_halo_field reversed = INTEGERS;
    reversed.stride_bytes[0] = -sizeof(int32_t);
    weft_halo_options options = on_grid((weft_grid){1, {4}, {true}}, &reversed, 1);
    options.global_extent[0] = 3;
    options.low_width[0] = options.high_width[0] = 1;
    int32_t values[] = {-1, rig.rank, -1};
    weft_halo_info info = run_once(&rig, &options, WEFT_HALO_FILL, values, sizeof values, 2);
    assert_int_equal(info.owned.extent[0], rig.rank < 3);
    assert_memory_equal(values, answers[rig.rank], sizeof values);
    rig_close(&rig);
}

static void balancing_leaves_no_rank_empty_without_need(void **state)
{
    (void)state;
    static const struct {
        uint64_t cells[2];
        int ranks[2];
    } cases[] = {{{1, 64}, {1, 4}}, {{64, 1}, {4, 1}}, {{2, 64}, {2, 2}}, {{1, 3}, {1, 4}}};
    rig rig = rig_open();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        weft_halo_options options = on_grid((weft_grid){.axes = 2}, &INTEGERS, 1);
        memcpy(options.global_extent, cases[i].cells, sizeof cases[i].cells);
        int32_t values[32] = {0};
        weft_halo_info info = run_once(&rig, &options, WEFT_HALO_FILL, values, sizeof values, 0);
        assert_memory_equal(info.grid.ranks, cases[i].ranks, sizeof cases[i].ranks);
    }
    rig_close(&rig);
}

CONFORMANCE_GROUP("halo", GROUP_MPI, cmocka_unit_test(nodes_between_walls_count_their_ranks),
                  cmocka_unit_test(a_shared_sum_has_the_same_bits_on_every_rank),
                  cmocka_unit_test(one_plan_serves_any_subset_of_fields_at_any_depth),
                  cmocka_unit_test(ranks_are_numbered_either_way_or_named),
                  cmocka_unit_test(a_grid_of_named_neighbours_may_have_holes),
                  cmocka_unit_test(ghosts_wrap_again_around_a_thin_axis),
                  cmocka_unit_test(three_cells_go_on_four_ranks),
                  cmocka_unit_test(balancing_leaves_no_rank_empty_without_need))
