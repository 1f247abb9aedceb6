#include "ranks/rig.h"

#include <time.h>
#include <weft/rank_barrier.h>

/* The ranks are on one machine, so they share this clock. */
static void stamp(void *argument)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *(double *)argument = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void expect_nobody_early(double arrived, double passed)
{
    MPI_Allreduce(MPI_IN_PLACE, &arrived, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    assert_true(passed >= arrived);
}

static void hold_for_each_rank(const rig *rig, weft_rank_barrier *barrier, weft_stream *stream)
{
    for (int slow = 0; slow < rig->count; slow++) {
        double arrived = 0;
        double passed = 0;
        test_delay(rig->stream, slow == rig->rank ? 0.02 : 0);
        assert_ok(weft_stream_call(rig->stream, stamp, &arrived, 0));
        if (!stream)
            rig_settle(rig);
        assert_ok(weft_rank_barrier_enqueue(barrier, stream));
        assert_ok(weft_stream_call(rig->stream, stamp, &passed, 0));
        rig_settle(rig);
        expect_nobody_early(arrived, passed);
    }
}

static void nobody_passes_before_the_slowest_stream(void **state)
{
    (void)state;
    rig rig = rig_open();
    FOR_EACH_PATH(path)
    {
        if (!rig_has_path(&rig, path, WEFT_MEMORY_DEVICE, WEFT_MEMORY_DEVICE))
            continue;
        weft_rank_barrier_options options = WEFT_INIT(weft_rank_barrier_options);
        options.path = path;
        weft_rank_barrier *barrier = NULL;
        assert_ok(weft_rank_barrier_create(rig.communicator, &options, &barrier));
        hold_for_each_rank(&rig, barrier, rig.stream);
        hold_for_each_rank(&rig, barrier, NULL);
        weft_rank_barrier_destroy(barrier);
    }
    rig_close(&rig);
}

/* Where it can't be, it is refused when it is created. */
static void can_be_replayed(void **state)
{
    (void)state;
    bool records = test_has(TEST_RECORDINGS);
    rig rig = rig_open();
    weft_rank_barrier_options options = WEFT_INIT(weft_rank_barrier_options);
    options.recordable = true;
    weft_rank_barrier *barrier = NULL;
    weft_status status = weft_rank_barrier_create(rig.communicator, &options, &barrier);
    if (!records || !test_has(TEST_TRANSFER_KERNEL)) {
        assert_fails(status, WEFT_ERROR_UNSUPPORTED,
                     records ? "can't be recorded" : "back end can't record");
        rig_close(&rig);
        return;
    }
    assert_ok(status);
    double arrived = 0;
    double passed = 0;
    weft_recording *recording = NULL;
    assert_ok(weft_recording_begin(rig.stream));
    assert_ok(weft_stream_call(rig.stream, stamp, &arrived, 0));
    assert_ok(weft_rank_barrier_enqueue(barrier, rig.stream));
    assert_ok(weft_stream_call(rig.stream, stamp, &passed, 0));
    assert_ok(weft_recording_end(rig.stream, &recording));
    for (int slow = 0; slow < rig.count; slow++) {
        test_delay(rig.stream, slow == rig.rank ? 0.02 : 0);
        assert_ok(weft_recording_replay(recording, rig.stream));
        rig_settle(&rig);
        expect_nobody_early(arrived, passed);
    }
    weft_recording_destroy(recording);
    weft_rank_barrier_destroy(barrier);
    rig_close(&rig);
}

/* Rank 3 hears of rank 0 only through rank 1, which has timed out by the time rank 3 arrives. */
static void nobody_passes_if_one_rank_never_comes(void **state)
{
    (void)state;
    test_require(TEST_STREAM_WAITS);
    weft_context *context = test_context_with_timeout(1, 2);
    weft_stream_destroy(test_stream(context, 0));
    MPI_Barrier(MPI_COMM_WORLD);
    rig rig = rig_open_with(context, MPI_COMM_WORLD, NULL);
    weft_rank_barrier_options options = WEFT_INIT(weft_rank_barrier_options);
    options.recordable = rig.info.node_rank_count == rig.count && test_has(TEST_TRANSFER_KERNEL) &&
                         test_has(TEST_RECORDINGS);
    weft_rank_barrier *barrier = NULL;
    assert_ok(weft_rank_barrier_create(rig.communicator, &options, &barrier));
    if (rig.rank) {
        test_delay(rig.stream, rig.rank == 3 ? 0.5 : 0);
        assert_ok(weft_rank_barrier_enqueue(barrier, rig.stream));
        assert_fails(weft_stream_synchronize(rig.stream), WEFT_ERROR_TIMEOUT, "rank");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    weft_rank_barrier_destroy(barrier);
    MPI_Barrier(MPI_COMM_WORLD);
    rig_close(&rig);
}

CONFORMANCE_GROUP("rank-barrier", GROUP_MPI,
                  cmocka_unit_test(nobody_passes_before_the_slowest_stream),
                  cmocka_unit_test(nobody_passes_if_one_rank_never_comes),
                  cmocka_unit_test(can_be_replayed))
