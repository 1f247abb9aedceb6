/* Random halos against the model. WEFT_TEST_SEED and WEFT_TEST_CASES widen the search. */
#include "halo/model.h"

enum { MAX_FIELDS = 3, ROUNDS = 3 };

typedef struct example {
    const rig *rig;
    uint64_t seed;
    weft_halo_options options;
    weft_halo_field fields[MAX_FIELDS];
    model models[MAX_FIELDS];
    char *space[2]; /* two sets of arrays, to swap between */
    uint64_t offsets[MAX_FIELDS];
    bool reverses;
    weft_halo *halo;
} example;

static uint64_t draw(uint64_t *state, uint64_t count)
{
    return test_random(state) % count;
}

static void draw_grid(uint64_t *state, int rank_count, weft_halo_options *options)
{
    static const uint64_t longest[] = {0, 9000, 150, 30, 7, 3, 2};
    int axes = options->grid.axes = 1 + (int)draw(state, MAX_AXES);
    for (int axis = 0; axis < axes; axis++)
        options->grid.ranks[axis] = 1;
    for (int factor = 2; rank_count > 1; factor += rank_count % factor != 0)
        if (rank_count % factor == 0) {
            options->grid.ranks[draw(state, (uint64_t)axes)] *= factor;
            rank_count /= factor;
        }
    for (int axis = 0; axis < axes; axis++) {
        uint64_t ranks = (uint64_t)options->grid.ranks[axis];
        uint64_t share = 1 + draw(state, longest[axes]);
        uint64_t widest = axes > 4 ? 1 : share < 3 ? share : 3;
        options->grid.periodic[axis] = draw(state, 3) > 0;
        options->global_extent[axis] = share * ranks + draw(state, ranks);
        options->low_width[axis] = draw(state, 4) ? 1 + draw(state, widest) : 0;
        options->high_width[axis] = draw(state, 4) ? 1 + draw(state, widest) : 0;
    }
}

/* Returns the bytes that all the arrays take. Each starts at the least alignment that it may. */
static uint64_t draw_fields(uint64_t *state, example *test)
{
    static const uint64_t sizes[] = {1, 2, 3, 4, 8, 8, 12, 16, 24};
    uint64_t bytes = 0;
    for (size_t i = 0; i < test->options.field_count; i++) {
        weft_sum sum = test->reverses ? (weft_sum)(1 + draw(state, 4)) : WEFT_SUM_NONE;
        uint64_t unit = !sum ? 1 : sum == WEFT_SUM_F32 || sum == WEFT_SUM_I32 ? 4 : 8;
        uint64_t element_bytes = sum ? unit * (1 + draw(state, 3)) : sizes[draw(state, 9)];
        /* Padding is each rank's own affair. */
        uint64_t padding = draw(state, 2) * unit * (uint64_t)(1 + test->rig->rank % 2);
        test->models[i] = model_make(&test->options, test->rig->rank, element_bytes, sum, padding);
        test->fields[i] = test->models[i].field;
        if (!padding)
            memset(test->fields[i].stride_bytes, 0, sizeof test->fields[i].stride_bytes);
        test->offsets[i] = (bytes + 15) / 16 * 16 + draw(state, 2) * unit;
        bytes = test->offsets[i] + test->models[i].bytes;
    }
    return bytes;
}

static void draw_example(uint64_t *state, example *test)
{
    weft_halo_options *options = &test->options;
    *options = (weft_halo_options)WEFT_INIT(weft_halo_options);
    draw_grid(state, test->rig->count, options);
    options->order = (weft_order)draw(state, 2);
    options->corners = draw(state, 3) > 0;
    options->memory = draw(state, 3) ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_HOST;
    options->path = (weft_path)draw(state, WEFT_PATH_STAGED + 1);
    if (options->path == WEFT_PATH_STAGED && rig_tests_nccl())
        options->path = WEFT_PATH_NCCL;
    if (!rig_has_path(test->rig, options->path, options->memory, options->memory))
        options->path = WEFT_PATH_AUTO;
    options->fields = test->fields;
    options->field_count = 1 + draw(state, MAX_FIELDS);
    test->reverses = draw(state, 2);
    uint64_t bytes = draw_fields(state, test);
    for (int i = 0; i < 2; i++)
        test->space[i] = rig_allocate(test->rig, options->memory, bytes).data;
}

static void load(const example *test, void *const buffers[], uint64_t seed)
{
    for (size_t i = 0; i < test->options.field_count; i++) {
        char *image = model_image(&test->models[i], seed + i, MODEL_FRESH);
        test_copy(buffers[i], image, test->models[i].bytes, test->rig->stream);
        free(image);
    }
}

static void expect(const example *test, void *const buffers[], uint64_t seed, model_state state)
{
    rig_settle(test->rig);
    for (size_t i = 0; i < test->options.field_count; i++) {
        uint64_t bytes = test->models[i].bytes;
        char *expected = model_image(&test->models[i], seed + i, state);
        char *found = model_image(&test->models[i], 0, MODEL_FRESH);
        test_copy(found, buffers[i], bytes, test->rig->stream);
        bool same = !memcmp(found, expected, bytes);
        free(expected);
        free(found);
        if (!same)
            fail_msg("WEFT_TEST_SEED=%llu: field %zu differs on rank %d",
                     (unsigned long long)test->seed, i, test->rig->rank);
    }
}

static void run_round(const example *test, uint64_t *state, int round)
{
    void *buffers[MAX_FIELDS];
    for (size_t i = 0; i < test->options.field_count; i++)
        buffers[i] = test->space[round % 2] + test->offsets[i];
    uint64_t seed = test_random(state);
    weft_stream *stream = draw(state, 3) ? test->rig->stream : NULL;
    bool in_halves = draw(state, 2);
    load(test, buffers, seed);
    assert_ok((in_halves ? weft_halo_begin : weft_halo_exchange)(test->halo, buffers, stream));
    if (in_halves)
        assert_ok(weft_halo_end(test->halo, stream));
    expect(test, buffers, seed, MODEL_EXCHANGED);
    if (!test->reverses)
        return;
    assert_ok(
        (in_halves ? weft_halo_begin_reverse : weft_halo_reverse)(test->halo, buffers, stream));
    if (in_halves)
        assert_ok(weft_halo_end(test->halo, stream));
    expect(test, buffers, seed, MODEL_REVERSED);
}

static void expect_info(const example *test)
{
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    assert_ok(weft_halo_get_info(test->halo, &info));
    for (int axis = 0; axis < info.grid.axes; axis++) {
        assert_int_equal(info.global_start[axis], test->models[0].start[axis]);
        assert_int_equal(info.owned.extent[axis], test->models[0].extent[axis]);
    }
    /* The bound on buffers, summed over the ranks: one at an edge may send more than it receives.
     */
    uint64_t allowed = 4 * info.ghost_bytes + 16384 * info.route_count;
    int64_t excess = (int64_t)info.buffer_bytes - (int64_t)(allowed << test->reverses);
    MPI_Allreduce(MPI_IN_PLACE, &excess, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    assert_true(excess <= 0);
}

static void run_example(const rig *rig, uint64_t seed)
{
    example test = {.rig = rig, .seed = seed};
    uint64_t state = seed;
    draw_example(&state, &test);
    assert_ok(weft_halo_create(rig->communicator, &test.options, &test.halo));
    expect_info(&test);
    for (int round = 0; round < ROUNDS; round++)
        run_round(&test, &state, round);
    weft_halo_destroy(test.halo);
    for (int i = 0; i < 2; i++)
        assert_ok(weft_memory_free(rig->context, test.space[i]));
}

static uint64_t number_from(const char *variable, uint64_t otherwise)
{
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void agrees_with_a_gather_from_the_global_array(void **state)
{
    (void)state;
    rig rigs[] = {rig_open_memops(false), rig_open_memops(true)};
    uint64_t first = number_from("WEFT_TEST_SEED", 1000 * (uint64_t)rigs[0].count);
    for (uint64_t seed = first; seed < first + number_from("WEFT_TEST_CASES", 60); seed++)
        run_example(&rigs[seed % 3 == 2], seed);
    rig_close(&rigs[0]);
    rig_close(&rigs[1]);
}

CONFORMANCE_GROUP("halo-property", GROUP_MPI,
                  cmocka_unit_test(agrees_with_a_gather_from_the_global_array))
