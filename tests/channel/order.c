/* Many messages in flight: they arrive in order, and none overwrites one that is still unread. */
#include "ranks/rig.h"

static void for_each_setting(void (*test)(const rig *, weft_path, weft_memory_kind))
{
    for (int memops = 0; memops < 2; memops++) {
        rig rig = rig_open_memops(memops);
        FOR_EACH_PATH(path)
        {
            if (rig_has_path(&rig, path, WEFT_MEMORY_DEVICE, WEFT_MEMORY_DEVICE))
                test(&rig, path, WEFT_MEMORY_DEVICE);
            if (rig_has_path(&rig, path, WEFT_MEMORY_HOST, WEFT_MEMORY_HOST))
                test(&rig, path, WEFT_MEMORY_HOST);
        }
        rig_close(&rig);
    }
}

/* The sender reuses one buffer, and so does the receiver, whose stream is slow to copy it away. */
static void run_ahead(const rig *rig, weft_path path, weft_memory_kind kind)
{
    enum { MESSAGES = 20, BYTES = 40000 };
    region data = rig_allocate(rig, kind, BYTES);
    region kept = rig_allocate(rig, WEFT_MEMORY_DEVICE, (uint64_t)MESSAGES * BYTES);
    for (int registers = 0; registers < 2; registers++) {
        weft_channel *channel = rig_connect(rig, path, data, registers);
        for (uint64_t i = 0; i < MESSAGES; i++) {
            if (!rig->rank)
                assert_ok(pattern_fill(data, (pattern){.seed = i + 100 * (uint64_t)registers}));
            assert_ok(rig_move(rig, channel, data, rig->stream));
            if (rig->rank && i % 8 == 0)
                test_delay(rig->stream, 0.003);
            if (kind == WEFT_MEMORY_HOST)
                rig_settle(rig);
            assert_ok(weft_memory_copy(rig_part(kept, i * BYTES, BYTES).data, data.data, BYTES,
                                       rig->stream));
        }
        for (uint64_t i = 0; i < MESSAGES; i++)
            rig_expect(rig_part(kept, i * BYTES, BYTES), i + 100 * (uint64_t)registers);
        weft_channel_destroy(channel);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    rig_free(rig, data);
    rig_free(rig, kept);
}

static void a_sender_cannot_overrun_a_slow_receiver(void **state)
{
    (void)state;
    for_each_setting(run_ahead);
}

/* More messages than the queue of requests holds. */
static void start_many(const rig *rig, weft_path path, weft_memory_kind kind)
{
    uint64_t messages = path == WEFT_PATH_IPC || rig_tests_nccl() ? 100 : 1100;
    region all = rig_allocate(rig, kind, messages * 8);
    weft_channel *channel = rig_connect(rig, path, rig_part(all, 0, 8), false);
    rig_fill(rig, all, rig->rank ? 0 : 5);
    for (uint64_t i = 0; i < messages; i++)
        assert_ok(weft_channel_start(channel, rig_part(all, 8 * i, 8).data));
    assert_fails(rig_move(rig, channel, all, rig->stream), WEFT_ERROR_INVALID, "started transfers");
    assert_ok(weft_channel_wait(channel));
    rig_expect(all, 5);
    weft_channel_destroy(channel);
    rig_free(rig, all);
}

static void started_messages_arrive_in_order(void **state)
{
    (void)state;
    for_each_setting(start_many);
}

/* MPI would send any number of small messages eagerly, and keep them all at the receiver. */
static void a_sender_on_mpi_cannot_run_far_ahead(void **state)
{
    (void)state;
    enum { MESSAGES = 1000 };
    rig rig = rig_open();
    region data = rig_allocate(&rig, WEFT_MEMORY_HOST, 8);
    weft_channel *channel = rig_connect(&rig, WEFT_PATH_MPI, data, false);
    for (int i = 0; i < MESSAGES && !rig.rank; i++)
        assert_ok(weft_channel_start(channel, data.data));
    bool done = false;
    for (double end = MPI_Wtime() + 0.5; !rig.rank && !done && MPI_Wtime() < end;)
        assert_ok(weft_channel_test(channel, &done));
    assert_false(done);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < MESSAGES && rig.rank; i++)
        assert_ok(weft_channel_receive(channel, data.data, NULL));
    assert_ok(weft_channel_wait(channel));
    weft_channel_destroy(channel);
    rig_close(&rig);
}

static void change_streams(const rig *rig, weft_path path, weft_memory_kind kind)
{
    enum { BYTES = 800 };
    weft_stream *second = test_stream(rig->context, 0);
    weft_stream *wrapper = NULL;
    assert_ok(weft_stream_wrap(rig->context, 0, weft_stream_native(rig->stream), &wrapper));
    weft_stream *streams[] = {wrapper, second, NULL, second};
    region all = rig_allocate(rig, kind, (uint64_t)4 * BYTES);
    weft_channel *channel = rig_connect(rig, path, rig_part(all, 0, BYTES), false);
    rig_fill(rig, all, rig->rank ? 0 : 6);
    test_delay(rig->stream, 0.01);
    for (uint64_t i = 0; i < 4; i++) {
        assert_ok(rig_move(rig, channel, rig_part(all, i * BYTES, BYTES), streams[i]));
        if (i == 0)
            weft_stream_destroy(wrapper);
    }
    assert_ok(weft_stream_synchronize(second));
    rig_expect(all, 6);
    weft_channel_destroy(channel);
    weft_stream_destroy(second);
    rig_free(rig, all);
}

static void order_holds_across_streams(void **state)
{
    (void)state;
    for_each_setting(change_streams);
}

/* The sender begins only after the receiver's call has returned. */
static void enqueue_early(const rig *rig, weft_path path, weft_memory_kind kind)
{
    region data = rig_allocate(rig, kind, 1 << 20);
    weft_channel *channel = rig_connect(rig, path, data, true);
    bool blocks = rig_route(channel).blocks;
    bool uses_mpi =
        rig_route(channel).path == WEFT_PATH_MPI || rig_route(channel).path == WEFT_PATH_STAGED;
    if (!uses_mpi || (rig->info.mpi_in_background && rig_route(channel).path == WEFT_PATH_STAGED))
        assert_int_equal(blocks, !test_has(TEST_STREAM_WAITS));
    if (uses_mpi && !rig->info.mpi_in_background)
        assert_true(blocks);
    rig_fill(rig, data, rig->rank ? 0 : 7);
    if (!rig->rank && !blocks)
        MPI_Barrier(MPI_COMM_WORLD);
    assert_ok(rig_move(rig, channel, data, rig->stream));
    if (rig->rank && !blocks)
        MPI_Barrier(MPI_COMM_WORLD);
    rig_expect(data, 7);
    weft_channel_destroy(channel);
    MPI_Barrier(MPI_COMM_WORLD);
    rig_free(rig, data);
}

static void a_call_with_a_stream_returns_at_once(void **state)
{
    (void)state;
    for_each_setting(enqueue_early);
}

static void replay_on(const rig *rig, weft_path path, region data)
{
    weft_channel_options options = rig_end(rig->rank ? WEFT_DIRECTION_RECEIVE : WEFT_DIRECTION_SEND,
                                           1 - rig->rank, path, data, true);
    options.recordable = true;
    weft_channel *channel = NULL;
    weft_recording *recording = NULL;
    assert_ok(weft_channel_create(rig->communicator, &options, 1, &channel));
    assert_true(rig_route(channel).recordable);
    assert_ok(weft_recording_begin(rig->stream));
    assert_ok(rig_move(rig, channel, data, rig->stream));
    assert_ok(weft_recording_end(rig->stream, &recording));
    for (uint64_t seed = 1; seed < 6; seed++) {
        rig_fill(rig, data, rig->rank ? 0 : seed);
        assert_ok(seed == 3 ? rig_move(rig, channel, data, rig->stream)
                            : weft_recording_replay(recording, rig->stream));
        rig_expect(data, seed);
    }
    weft_recording_destroy(recording);
    weft_channel_destroy(channel);
}

static void recordings_mix_with_plain_calls(void **state)
{
    (void)state;
    test_require(TEST_RECORDINGS);
    test_require(TEST_TRANSFER_KERNEL);
    test_require(TEST_PINNING);
    rig rig = rig_open();
    region data = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 3 << 20);
    replay_on(&rig, WEFT_PATH_AUTO, data);
    replay_on(&rig, rig_path_near(&rig, WEFT_PATH_SHM), data);

    if (rig.info.mpi_in_background)
        replay_on(&rig, rig_path_near(&rig, WEFT_PATH_STAGED), data);

    region host = rig_allocate(&rig, WEFT_MEMORY_HOST, 8);
    weft_channel *by_mpi = rig_connect(&rig, WEFT_PATH_MPI, host, false);
    weft_recording *recording = NULL;
    assert_ok(weft_recording_begin(rig.stream));
    assert_fails(rig_move(&rig, by_mpi, host, rig.stream), WEFT_ERROR_UNSUPPORTED,
                 "can't be recorded");
    assert_ok(weft_recording_end(rig.stream, &recording));
    weft_recording_destroy(recording);
    weft_channel_destroy(by_mpi);
    rig_close(&rig);
}

CONFORMANCE_GROUP("channel", GROUP_MPI, cmocka_unit_test(a_sender_cannot_overrun_a_slow_receiver),
                  cmocka_unit_test(started_messages_arrive_in_order),
                  cmocka_unit_test(a_sender_on_mpi_cannot_run_far_ahead),
                  cmocka_unit_test(order_holds_across_streams),
                  cmocka_unit_test(a_call_with_a_stream_returns_at_once),
                  cmocka_unit_test(recordings_mix_with_plain_calls))
