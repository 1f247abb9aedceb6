/* Four ranks on several nodes record an exchange, and replay it. */
#include "faults/sheet.h"

#include <unistd.h>

static void require_recordings(void)
{
    test_require(TEST_RECORDINGS);
    test_require(TEST_TRANSFER_KERNEL);
}

static sheet open_sheet(const rig *rig, sheet_plan plan, uint64_t columns)
{
    sheet made = sheet_allocate(rig, (sheet_options){.plan = plan,
                                                     .memory = WEFT_MEMORY_DEVICE,
                                                     .rows = 1,
                                                     .columns = columns,
                                                     .ranks_across = plan == SHEET_FIELD ? 2 : 1,
                                                     .batch = columns > 1000 ? 3 : 12});
    made.recordable = true;
    assert_ok(sheet_connect(&made));
    return made;
}

/* The long rows are several pieces for MPI. */
static void replays_and_live_calls_take_turns(void **state)
{
    (void)state;
    require_recordings();
    rig rig = rig_open();
    assert_true(rig.info.node_rank_count < rig.count);
    uint64_t random = (uint64_t)rig.rank;
    for (int variant = 0; variant < 2 * SHEET_PLANS; variant++) {
        sheet sheet = open_sheet(&rig, (sheet_plan)(variant / 2), variant % 2 ? 300001 : 7);
        assert_ok(sheet_run(&sheet, &random));
        weft_recording *recording = sheet_record(&sheet);
        for (int turn = 0; turn < 4; turn++) {
            sheet.replayed = turn % 3 ? NULL : recording;
            sheet.options.blocks = turn == 2;
            assert_ok(sheet_run(&sheet, &random));
        }
        weft_recording_destroy(recording);
        sheet_disconnect(&sheet);
        MPI_Barrier(MPI_COMM_WORLD);
        sheet_free(&sheet);
    }
    rig_close(&rig);
}

static void a_recording_may_rest_but_not_wait_for_ever(void **state)
{
    (void)state;
    require_recordings();
    rig rig = rig_open();
    sheet sheet = open_sheet(&rig, SHEET_FIELD, 7);
    sheet.options.batch = 3;
    sheet.replayed = sheet_record(&sheet);
    assert_ok(sheet_run(&sheet, NULL));
    MPI_Barrier(MPI_COMM_WORLD);
    assert_ok(weft_context_set_timeout(rig.context, 0.5));
    usleep(1000000);
    assert_ok(weft_context_set_timeout(rig.context, 60));
    assert_ok(sheet_run(&sheet, NULL));

    MPI_Barrier(MPI_COMM_WORLD);
    assert_ok(weft_context_set_timeout(rig.context, 2));
    if (rig.rank != 2)
        assert_fails(sheet_run(&sheet, NULL), WEFT_ERROR_TIMEOUT, "rank 2");
    MPI_Barrier(MPI_COMM_WORLD);
    weft_recording_destroy(sheet.replayed);
    sheet_disconnect(&sheet);
    if (rig.rank != 2) /* which may have heard that its neighbours have given up */
        rig_settle(&rig);
    MPI_Barrier(MPI_COMM_WORLD);
    rig_close(&rig);
}

CONFORMANCE_GROUP("replay", GROUP_MPI, cmocka_unit_test(replays_and_live_calls_take_turns),
                  cmocka_unit_test(a_recording_may_rest_but_not_wait_for_ever))
