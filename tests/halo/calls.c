/* Call options that a plan must refuse, on four ranks. */
#include "halo/model.h"

/* Rank 3 asks for another field of the same size, for fewer layers, or for a field that has no
 * ghosts towards rank 2. */
static void ranks_that_give_different_call_options_fail(void **state)
{
    (void)state;
    static const weft_halo_call_options odd[] = {{sizeof *odd, .fields = 2},
                                                 {sizeof *odd, .fields = 1, .depth = 1},
                                                 {sizeof *odd, .fields = 4}};
    rig rig = rig_open();
    const weft_halo_field doubles = {.size = sizeof doubles, .element_bytes = 8};
    weft_halo_field fields[] = {doubles, doubles, doubles};
    fields[2].has_widths = true;
    fields[2].low_width[0] = fields[2].high_width[0] = 2;
    weft_halo_options options = {.size = sizeof options,
                                 .grid = {2, {2, 2}, {true, false}},
                                 .extent = {4, 4},
                                 .low_width = {2, 2},
                                 .high_width = {2, 2},
                                 .fields = fields,
                                 .field_count = 3};
    const weft_path paths[] = {WEFT_PATH_AUTO, WEFT_PATH_AUTO, WEFT_PATH_STAGED};
    for (int way = 0; way < 9; way++) {
        options.memory = way % 3 ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_HOST;
        options.path = paths[way % 3];
        bool may_be_nccl = rig_tests_nccl() && way % 3; /* which needs equal lengths */
        if (may_be_nccl && (way > 2 || way % 3 == 2))
            continue;
        region cells = rig_allocate(&rig, options.memory, 512);
        weft_halo *halo = NULL;
        weft_halo_call_options call = {sizeof call, .fields = 1};
        assert_ok(weft_halo_create(rig.communicator, &options, &halo));
        MPI_Barrier(MPI_COMM_WORLD);
        assert_ok(weft_context_set_timeout(rig.context, 2));
        weft_status status =
            weft_halo_exchange_with(halo, (void *[]){cells.data, cells.data, cells.data},
                                    rig.rank == 3 ? &odd[way / 3] : &call, rig.stream);
        if (status == WEFT_SUCCESS)
            status = weft_stream_synchronize(rig.stream);
        assert_true(status != WEFT_SUCCESS || rig.rank == 0);
        int has_cause =
            status == WEFT_ERROR_MISMATCH && strstr(weft_error_message(), "other fields");
        MPI_Allreduce(MPI_IN_PLACE, &has_cause, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
        assert_true(has_cause);
        weft_halo_destroy(halo);
        weft_stream_synchronize(rig.stream); /* takes an error that rank 0 has heard of late */
        assert_ok(weft_context_set_timeout(rig.context, 0));
    }
    rig_close(&rig);
}

static void bad_call_options_are_refused(void **state)
{
    (void)state;
    enum { FIELDS = 11 };
    const weft_status invalid = WEFT_ERROR_INVALID;
    rig rig = rig_open_with(test_context(1), MPI_COMM_SELF, NULL);
    weft_halo_field fields[FIELDS];
    double cells[FIELDS][2];
    void *buffers[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        fields[i] =
            (weft_halo_field){.size = sizeof *fields, .element_bytes = 8, .staggered = {i == 1}};
        buffers[i] = cells[i];
    }
    weft_halo_options options = {.size = sizeof options,
                                 .grid.axes = 1,
                                 .extent = {1},
                                 .fields = fields,
                                 .field_count = FIELDS};
    weft_halo *halo = NULL;
    assert_ok(weft_halo_create(rig.communicator, &options, &halo));
    weft_halo_call_options call = {sizeof call, WEFT_HALO_SUM_SHARED, 1, 0};
    assert_fails(weft_halo_exchange_with(halo, buffers, &call, NULL), invalid,
                 "no point is shared");
    call.fields = 3;
    assert_fails(weft_halo_exchange_with(halo, buffers, &call, NULL), invalid,
                 "field 1 needs `sum`");
    call.fields = 1 << FIELDS;
    assert_fails(weft_halo_begin_with(halo, buffers, &call, NULL), invalid, "has 11 fields");
    call.operation = WEFT_HALO_FILL;
    for (call.fields = 1; call.fields < WEFT_HALO_MAX_CALL_OPTIONS; call.fields++)
        assert_ok(weft_halo_exchange_with(halo, buffers, &call, NULL));
    assert_fails(weft_halo_exchange_with(halo, buffers, &call, NULL), invalid, "the limit");
    assert_ok(weft_halo_exchange_with(halo, buffers, NULL, NULL));
    weft_halo_destroy(halo);
    rig_close(&rig);
}

CONFORMANCE_GROUP("halo-calls", GROUP_MPI,
                  cmocka_unit_test(ranks_that_give_different_call_options_fail),
                  cmocka_unit_test(bad_call_options_are_refused))
