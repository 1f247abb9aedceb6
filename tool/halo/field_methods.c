/* The methods that exchange a field, and their check. */
#include "halo/field.h"
#include "harness/plant.h"
#include "kernels/pattern.h"

#include <string.h>

typedef struct field_method {
    exchanger base;
    field *field;
    uint64_t seed;
    packing hand; /* `limit` uses only its two packed buffers */
} field_method;

static weft_status exchange_by_hand(void *instance, int index)
{
    (void)index;
    const field_method *method = instance;
    const traffic *traffic = method->base.traffic;
    if (method->base.method == TRAFFIC_LIMIT)
        return traffic_copy(traffic, method->hand.arrived, method->hand.packed,
                            !traffic_stream(traffic));
    return packing_exchange(&method->hand);
}

static weft_status make_indexed_plan(field_method *method, const weft_halo_field *array)
{
    const field *field = method->field;
    weft_halo_ids_options options = WEFT_INIT(weft_halo_ids_options);
    options.owned_ids = field->ids;
    options.owned_count = field->owned_count;
    options.ghost_ids = field->ids + field->owned_count;
    options.ghost_count = field->bytes / array->element_bytes - field->owned_count;
    options.fields = array;
    options.field_count = 1;
    options.memory = field->cells.kind;
    options.path = traffic_path(method->base.method);
    options.recordable = field->traffic->issue == ISSUE_REPLAY;
    return weft_halo_create_ids(field->traffic->communicator, &options, &method->base.plan);
}

static weft_status make_plan(field_method *method)
{
    const field *field = method->field;
    weft_halo_field array = WEFT_INIT(weft_halo_field);
    array.element_bytes = field->global.element_bytes;
    method->base.buffers[0] = field->cells.data;
    if (field->ids)
        return make_indexed_plan(method, &array);
    weft_halo_options options = WEFT_INIT(weft_halo_options);
    options.grid = field->ranks.grid;
    memcpy(options.extent, field->extent, sizeof options.extent);
    memcpy(options.low_width, field->width, sizeof options.low_width);
    memcpy(options.high_width, field->width, sizeof options.high_width);
    options.fields = &array;
    options.field_count = 1;
    options.memory = field->cells.kind;
    options.path = traffic_path(method->base.method);
    options.recordable = field->traffic->issue == ISSUE_REPLAY;
    options.corners = field->corners;
    return weft_halo_create(field->traffic->communicator, &options, &method->base.plan);
}

static weft_status open_resources(field_method *method)
{
    TRY(traffic_check_issue(method->base.traffic, method->base.method));
    if (traffic_is_library(method->base.method))
        return make_plan(method);
    if (method->field->is_thin && method->base.method != TRAFFIC_LIMIT)
        return FAIL(WEFT_ERROR_UNSUPPORTED,
                    "it needs cells on every rank, and no fewer than the ghosts are wide");
    if (method->base.method == TRAFFIC_MPI)
        TRY(traffic_check_mpi(method->base.traffic));
    if (method->base.method == TRAFFIC_NCCL)
        TRY(traffic_nccl_open(method->base.traffic));
    return packing_open(&method->hand, method->field, &method->base);
}

static weft_status open_method(void *instance, void *shared, int index)
{
    field_method *method = instance;
    method->field = shared;
    method->base = exchanger_make(method->field->traffic, index);
    TRY(ranks_agree(method->base.traffic->ranks, open_resources(method)));
    return exchanger_start(&method->base, exchange_by_hand);
}

static weft_status prepare(void *instance, uint64_t seed)
{
    field_method *method = instance;
    const field *field = method->field;
    method->seed = seed;
    if (method->base.method == TRAFFIC_LIMIT) {
        TRY(pattern_fill(method->hand.packed, (pattern){.seed = seed}));
        TRY(pattern_poison(method->hand.arrived));
        return traffic_settle(field->traffic);
    }
    field_gather(field, seed, false, field->found.data);
    return traffic_copy(field->traffic, field->cells, field->found, true);
}

static plant_element element_of(const field *field)
{
    if (field->global.kind != 'f' && field->global.kind != 'c')
        return PLANT_BYTES;
    size_t bytes = field->global.element_bytes / (field->global.kind == 'c' ? 2 : 1);
    return bytes == 8 ? PLANT_DOUBLES : bytes == 4 ? PLANT_FLOATS : PLANT_BYTES;
}

static void compare(const field *field, verdict *verdict)
{
    const char *found = field->found.data;
    const char *expected = field->expected.data;
    uint64_t element_bytes = field->global.element_bytes;
    if (!memcmp(found, expected, field->bytes))
        return;
    uint64_t offset = 0;
    while (!memcmp(found + offset, expected + offset, element_bytes))
        offset += element_bytes;
    verdict_wrong(verdict, offset, "element %llu differs from the global array",
                  (unsigned long long)(offset / element_bytes));
}

/* --dump shows the library's work if any of its methods ran. */
static void keep(field *field, bool is_library)
{
    if (!field->kept.data || (field->kept_is_library && !is_library))
        return;
    memcpy(field->kept.data, field->found.data, field->bytes);
    field->has_kept = true;
    field->kept_is_library = is_library;
}

static weft_status check(void *instance, verdict *verdict)
{
    const field_method *method = instance;
    field *field = method->field;
    plant_kind plant = field->traffic->session->options.plant;
    if (method->base.method == TRAFFIC_LIMIT) {
        TRY(plant_fault(plant, method->hand.arrived, PLANT_BYTES));
        return pattern_check(method->hand.arrived, (pattern){.seed = method->seed}, verdict);
    }
    TRY(plant_fault(plant, field->cells, element_of(field)));
    TRY(traffic_copy(field->traffic, field->found, field->cells, true));
    field_gather(field, method->seed, true, field->expected.data);
    compare(field, verdict);
    if (!verdict->wrong)
        keep(field, method->base.plan);
    return WEFT_SUCCESS;
}

static void close_method(void *instance)
{
    field_method *method = instance;
    exchanger_close(&method->base);
    packing_close(&method->hand);
}

const method_calls FIELD_CALLS = {open_method,        prepare,      exchanger_run,       check,
                                  exchanger_describe, close_method, sizeof(field_method)};
