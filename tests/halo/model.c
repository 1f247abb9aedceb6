#include "halo/model.h"

enum { ROUNDS = 4 };

void total_add(total *sum, int rank, int axes, const int64_t index[])
{
    uint64_t state = sum->seed + (uint64_t)rank;
    for (int axis = 0; axis < axes; axis++)
        state = test_random(&state) + (uint64_t)index[axis];
    sum->value += test_random(&state) % 1000;
}

uint64_t example_draw(example *test, uint64_t count)
{
    return test_random(&test->state) % count;
}

static uint64_t unit_of(weft_sum sum)
{
    static const uint64_t units[] = {1, sizeof(float), sizeof(double), sizeof(int32_t),
                                     sizeof(int64_t)};
    return units[sum];
}

example example_begin(const rig *rig, uint64_t seed)
{
    static const uint64_t sizes[] = {1, 2, 3, 4, 8, 8, 12, 16, 24};
    assert_true(rig->count <= MAX_RANKS);
    example test = {.rig = rig, .seed = seed, .state = seed};
    test.memory = example_draw(&test, 3) ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_HOST;
    test.path = (weft_path)example_draw(&test, WEFT_PATH_STAGED + 1);
    if (test.path == WEFT_PATH_STAGED && rig_tests_nccl())
        test.path = WEFT_PATH_NCCL;
    if (!rig_has_path(rig, test.path, test.memory, test.memory))
        test.path = WEFT_PATH_AUTO;
    test.field_count = 1 + example_draw(&test, MAX_FIELDS);
    bool adds = example_draw(&test, 3);
    for (size_t i = 0; i < test.field_count; i++) {
        weft_halo_field *field = &test.fields[i];
        field->size = sizeof *field;
        field->sum = adds ? (weft_sum)example_draw(&test, WEFT_SUM_I64 + 1) : WEFT_SUM_NONE;
        field->element_bytes = field->sum ? unit_of(field->sum) * (1 + example_draw(&test, 3))
                                          : sizes[example_draw(&test, 9)];
    }
    return test;
}

/* Strides are each rank's own affair. The array starts at the least alignment that it may. */
void example_lay_out(example *test, size_t field, weft_order order)
{
    array *made = &test->arrays[field];
    weft_halo_field *described = &test->fields[field];
    uint64_t own = test_random(&test->state) + (uint64_t)test->rig->rank;
    uint64_t unit = unit_of(described->sum);
    bool is_dense = test_random(&own) % 2;
    made->bytes = described->element_bytes;
    for (int i = 0; i < made->axes; i++) {
        int axis = order == WEFT_ORDER_FORTRAN ? i : made->axes - 1 - i;
        uint64_t stride = made->bytes + (is_dense ? 0 : test_random(&own) % 3 * unit);
        bool is_reversed = !is_dense && test_random(&own) % 3 == 0 && made->length[axis];
        made->stride[axis] = is_reversed ? -(int64_t)stride : (int64_t)stride;
        made->first += is_reversed ? (uint64_t)(made->length[axis] - 1) * stride : 0;
        made->bytes = stride * (uint64_t)made->length[axis];
        described->stride_bytes[axis] = is_dense ? 0 : (uint64_t)made->stride[axis];
    }
    made->offset = (test->bytes + 15) / 16 * 16 + test_random(&own) % 2 * unit;
    test->bytes = made->offset + made->bytes;
}

/* The nth number of an element is n times the first. */
static void write_element(const weft_halo_field *field, char *target, uint64_t first)
{
    uint64_t value = first;
    for (size_t at = 0; at < field->element_bytes; at += unit_of(field->sum), value += first) {
        if (field->sum == WEFT_SUM_F32)
            memcpy(target + at, &(float){(float)value}, sizeof(float));
        else if (field->sum == WEFT_SUM_F64)
            memcpy(target + at, &(double){(double)value}, sizeof(double));
        else
            memcpy(target + at, &value, unit_of(field->sum));
    }
}

/* All the arrays and the junk between them, after `call`; or before any, if it is NULL. */
static char *make_image(const example *test, uint64_t seed, const weft_halo_call_options *call)
{
    char *image = malloc(test->bytes + 1);
    if (!image)
        abort();
    for (uint64_t i = 0; i < test->bytes; i++)
        image[i] = (char)(i % 251 + (uint64_t)test->rig->rank);
    for (size_t field = 0; field < test->field_count; field++) {
        const array *own = &test->arrays[field];
        bool is_chosen = call && (!call->fields || call->fields >> field & 1);
        int64_t elements = 1;
        for (int axis = 0; axis < own->axes; axis++)
            elements *= own->length[axis];
        for (int64_t element = 0; element < elements; element++) {
            int64_t index[MAX_AXES];
            int64_t at = (int64_t)(own->offset + own->first);
            for (int64_t axis = 0, rest = element; axis < own->axes; rest /= own->length[axis++])
                at += (index[axis] = rest % own->length[axis]) * own->stride[axis];
            total sum = {.seed = seed + 1000 * field};
            if (!is_chosen || !test->oracle(test, call, field, index, &sum))
                total_add(&sum, test->rig->rank, own->axes, index);
            write_element(&test->fields[field], image + at, sum.value);
        }
    }
    return image;
}

static weft_halo_call_options draw_call(example *test)
{
    weft_halo_call_options call = WEFT_INIT(weft_halo_call_options);
    uint64_t all = ((uint64_t)1 << test->field_count) - 1;
    uint64_t summed = 0;
    uint64_t staggered = 0;
    for (size_t i = 0; i < test->field_count; i++) {
        summed |= (uint64_t)(test->fields[i].sum != WEFT_SUM_NONE) << i;
        for (int axis = 0; axis < MAX_AXES; axis++)
            staggered |= (uint64_t)test->fields[i].staggered[axis] << i;
    }
    uint64_t chosen = test_random(&test->state) & all;
    if (example_draw(test, 3) == 0 || !chosen)
        chosen = all;
    call.operation = (weft_halo_operation)example_draw(test, WEFT_HALO_SUM_SHARED + 1);
    call.depth = test->has_depth && example_draw(test, 2) ? (int64_t)example_draw(test, 4) : 0;
    if (call.operation == WEFT_HALO_SUM_SHARED && !(chosen & summed & staggered))
        call.operation = WEFT_HALO_REVERSE;
    if (!(chosen & summed))
        call.operation = WEFT_HALO_FILL;
    if (call.operation != WEFT_HALO_FILL)
        chosen &= call.operation == WEFT_HALO_REVERSE ? summed : summed | ~staggered;
    if (chosen & staggered && example_draw(test, 5) == 0)
        call.depth = WEFT_HALO_NO_GHOSTS;
    call.fields = chosen == all ? 0 : chosen;
    return call;
}

static void make_call(const example *test, void *const buffers[],
                      const weft_halo_call_options *call, bool in_halves, weft_stream *stream)
{
    weft_halo *halo = test->halo;
    if (call->fields || call->depth || call->operation == WEFT_HALO_SUM_SHARED)
        assert_ok((in_halves ? weft_halo_begin_with : weft_halo_exchange_with)(halo, buffers, call,
                                                                               stream));
    else if (call->operation == WEFT_HALO_REVERSE)
        assert_ok((in_halves ? weft_halo_begin_reverse : weft_halo_reverse)(halo, buffers, stream));
    else
        assert_ok((in_halves ? weft_halo_begin : weft_halo_exchange)(halo, buffers, stream));
    if (in_halves)
        assert_ok(weft_halo_end(halo, stream));
}

static void run_round(example *test, char *space, bool is_recordable)
{
    weft_halo_call_options call = draw_call(test);
    uint64_t seed = test_random(&test->state);
    bool records = example_draw(test, 4) == 0 && is_recordable;
    weft_stream *stream = example_draw(test, 3) || records ? test->rig->stream : NULL;
    void *buffers[MAX_FIELDS] = {0};
    for (size_t i = 0; i < test->field_count; i++)
        if (test->arrays[i].bytes && (!call.fields || call.fields >> i & 1))
            buffers[i] = space + test->arrays[i].offset + test->arrays[i].first;
    char *found = make_image(test, seed, NULL);
    test_copy(space, found, test->bytes, test->rig->stream);

    weft_recording *recording = NULL;
    if (records)
        assert_ok(weft_recording_begin(stream));
    make_call(test, buffers, &call, example_draw(test, 2), stream);
    if (records) {
        assert_ok(weft_recording_end(stream, &recording));
        assert_ok(weft_recording_replay(recording, stream));
    }
    rig_settle(test->rig);
    weft_recording_destroy(recording);

    char *expected = make_image(test, seed, &call);
    test_copy(found, space, test->bytes, test->rig->stream);
    bool same = !memcmp(found, expected, test->bytes);
    free(expected);
    free(found);
    if (!same)
        fail_msg(
            "WEFT_TEST_SEED=%llu: operation %d on fields %#llx at depth %lld is wrong on rank %d",
            (unsigned long long)test->seed, (int)call.operation, (unsigned long long)call.fields,
            (long long)call.depth, test->rig->rank);
}

void example_run(example *test)
{
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    assert_ok(weft_halo_get_info(test->halo, &info));
    MPI_Allreduce(MPI_IN_PLACE, &info.recordable, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
    region spaces[2];
    for (int i = 0; i < 2; i++)
        spaces[i] = rig_allocate(test->rig, test->memory, test->bytes + 1);
    for (int round = 0; round < ROUNDS; round++)
        run_round(test, spaces[round % 2].data, info.recordable);
    weft_halo_destroy(test->halo);
    for (int i = 0; i < 2; i++)
        rig_free(test->rig, spaces[i]);
}

static uint64_t number_from(const char *variable, uint64_t otherwise)
{
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

void for_each_example(uint64_t share, void (*run)(const rig *rig, uint64_t seed))
{
    rig rigs[] = {rig_open_memops(false), rig_open_memops(true)};
    uint64_t first = number_from("WEFT_TEST_SEED", 1000 * (uint64_t)rigs[0].count);
    uint64_t cases = (number_from("WEFT_TEST_CASES", 60) + share - 1) / share;
    for (uint64_t seed = first; seed < first + cases; seed++)
        run(&rigs[seed % 3 == 2], seed);
    rig_close(&rigs[0]);
    rig_close(&rigs[1]);
}
