/* Four ranks on two nodes, as cluster.sh makes them: paths on and off the node in one exchange. */
#include "faults/sheet.h"

static bool leaves_node(weft_route route)
{
    return route.path == WEFT_PATH_MPI || route.path == WEFT_PATH_STAGED;
}

/* Host memory may go by MPI within a node too, if that is faster, so this is for device memory. */
static void expect_mixed_paths(const sheet *sheet)
{
    weft_halo_info info = {.size = sizeof info, .route_count = 4};
    if (sheet->halo)
        assert_ok(weft_halo_get_info(sheet->halo, &info));
    size_t leaving = 0;
    for (size_t i = 0; i < info.route_count; i++) {
        weft_route route = WEFT_INIT(weft_route);
        assert_ok(sheet->halo ? weft_halo_get_route(sheet->halo, i, &route)
                              : weft_channel_get_route(sheet->channels[i], &route));
        if (route.peer / 2 != sheet->rig->rank / 2)
            assert_true(leaves_node(route));
        leaving += leaves_node(route);
    }
    assert_in_range(leaving, 1, info.route_count - (sheet->options.memory == WEFT_MEMORY_DEVICE));
}

static void each_node_has_its_own_two_ranks(void **state)
{
    (void)state;
    rig rig = rig_open();
    assert_int_equal(rig.count, 4);
    assert_int_equal(rig.info.node_rank_count, 2);
    assert_int_equal(rig.info.node_rank, rig.rank % 2);
    rig_close(&rig);
}

static void paths_on_and_off_the_node_mix_in_one_exchange(void **state)
{
    (void)state;
    rig rig = rig_open();
    uint64_t random = (uint64_t)rig.rank;
    for (int variant = 0; variant < 4 * SHEET_PLANS; variant++) {
        sheet_plan plan = (sheet_plan)(variant / 4);
        bool large = variant & 1;
        sheet sheet = sheet_allocate(
            &rig, (sheet_options){.plan = plan,
                                  .memory = variant & 2 ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_PINNED,
                                  .rows = 3,
                                  .columns = large ? 100001 : 7,
                                  .ranks_across = plan == SHEET_FIELD ? 2 : 1,
                                  .batch = large ? 4 : 50});
        assert_ok(sheet_connect(&sheet));
        expect_mixed_paths(&sheet);
        assert_ok(sheet_run(&sheet, &random));
        sheet_disconnect(&sheet);
        sheet_free(&sheet);
    }
    rig_close(&rig);
}

CONFORMANCE_GROUP("nodes", GROUP_MPI, cmocka_unit_test(each_node_has_its_own_two_ranks),
                  cmocka_unit_test(paths_on_and_off_the_node_mix_in_one_exchange))
