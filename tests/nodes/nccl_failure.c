#include "ranks/rig.h"

#include <weft/halo.h>

/* Four ranks in a line, two on each node. Rank 0 never comes, so what rank 1 sends the second time
 * rests on ghosts that it has not got. */
static void a_failed_plan_passes_on_no_data(void **state)
{
    (void)state;
    rig rig = rig_open();
    void *cells[] = {rig_allocate(&rig, WEFT_MEMORY_DEVICE, 24).data};
    weft_halo_field field = {.size = sizeof field, .element_bytes = 8};
    weft_halo_options options = {.size = sizeof options,
                                 .grid = {1, {4}, {false}},
                                 .extent = {1},
                                 .low_width = {1},
                                 .high_width = {1},
                                 .fields = &field,
                                 .field_count = 1,
                                 .memory = WEFT_MEMORY_DEVICE};
    weft_halo *halo = NULL;
    assert_ok(weft_halo_create(rig.communicator, &options, &halo));
    if (rig.rank == 1)
        assert_ok(weft_context_set_timeout(rig.context, 4));
    for (int step = 0; step < 2 && rig.rank; step++)
        assert_ok(weft_halo_exchange(halo, cells, rig.stream));
    weft_status status = weft_stream_synchronize(rig.stream);
    if (rig.rank == 2)
        assert_fails(status, WEFT_ERROR_TIMEOUT, "rank 1 has given up");
    MPI_Barrier(MPI_COMM_WORLD);
    weft_halo_destroy(halo);
    rig_close(&rig);
}

CONFORMANCE_GROUP("nccl-failure", GROUP_MPI, cmocka_unit_test(a_failed_plan_passes_on_no_data))
