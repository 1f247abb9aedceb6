/* What is particular to NCCL, on two ranks. The other suites run on it too. */
#include "ranks/rig.h"

#include <weft/rank_barrier.h>

enum { BYTES = 4000 };

static void expect_delivery(const rig *rig, weft_channel *channel, region data, uint64_t seed)
{
    rig_fill(rig, data, rig->rank ? 0 : seed);
    assert_ok(rig_move(rig, channel, data, rig->stream));
    rig_expect(data, seed);
}

/* Two channels from rank 0 to rank 1, which names them the other way round. */
typedef struct crossing {
    region data[2];
    weft_channel *channels[2];
} crossing;

static crossing open_crossing(const rig *rig)
{
    crossing made;
    for (int i = 0; i < 2; i++) {
        int place = i ^ rig->rank;
        made.data[place] = rig_allocate(rig, WEFT_MEMORY_DEVICE, BYTES);
        made.channels[place] = rig_connect(rig, WEFT_PATH_NCCL, made.data[place], false);
        rig_fill(rig, made.data[place], rig->rank ? 0 : 1 + (uint64_t)i);
    }
    return made;
}

static void close_crossing(const crossing *both)
{
    weft_channel_destroy(both->channels[0]);
    weft_channel_destroy(both->channels[1]);
}

static void order_is_free_within_a_group(void **state)
{
    (void)state;
    rig rig = rig_open();
    for (int blocks = 0; blocks < 2; blocks++) {
        crossing both = open_crossing(&rig);
        void *buffers[] = {both.data[0].data, both.data[1].data};
        assert_ok(weft_channel_group(both.channels, buffers, 2, blocks ? NULL : rig.stream));
        for (int i = 0; i < 2; i++)
            rig_expect(both.data[i ^ rig.rank], 1 + (uint64_t)i);
        close_crossing(&both);
    }
    rig_close(&rig);
}

static void started_transfers_keep_their_order(void **state)
{
    (void)state;
    static const int ORDER[] = {1, 1, 0, 1};
    rig rig = rig_open();
    crossing both = open_crossing(&rig);
    for (size_t i = 0; i < sizeof ORDER / sizeof *ORDER; i++) {
        int place = ORDER[i] ^ rig.rank;
        assert_ok(rig.rank ? weft_channel_receive(both.channels[place], both.data[place].data, NULL)
                           : weft_channel_start(both.channels[place], both.data[place].data));
    }
    for (int i = 0; i < 2; i++) {
        assert_ok(weft_channel_wait(both.channels[i]));
        rig_expect(both.data[i ^ rig.rank], 1 + (uint64_t)i);
    }
    close_crossing(&both);
    rig_close(&rig);
}

static void another_channels_message_never_passes_for_good(void **state)
{
    (void)state;
    rig rig = rig_open();
    crossing both = open_crossing(&rig);
    /* The send is launched first: one that meets rank 1's abort would wait out its timeout. */
    if (!rig.rank)
        assert_ok(weft_channel_send(both.channels[0], both.data[0].data, rig.stream));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rig.rank)
        assert_fails(weft_channel_receive(both.channels[0], both.data[0].data, NULL),
                     WEFT_ERROR_MISMATCH, "rank 0 sent another message");
    close_crossing(&both);
    if (rig.rank)
        rig_expect(both.data[0], 0);
    weft_channel *later = rig_connect(&rig, WEFT_PATH_NCCL, both.data[0], false);
    expect_delivery(&rig, later, both.data[0], 3);
    weft_channel_destroy(later);
    rig_close(&rig);
}

static void started_receives_do_not_hold_up_the_sends_after_them(void **state)
{
    (void)state;
    rig rig = rig_open();
    region data[] = {rig_allocate(&rig, WEFT_MEMORY_DEVICE, 8 << 20),
                     rig_allocate(&rig, WEFT_MEMORY_DEVICE, 8 << 20)};
    weft_channel_options ends[] = {
        rig_end(WEFT_DIRECTION_RECEIVE, 1 - rig.rank, WEFT_PATH_NCCL, data[0], false),
        rig_end(WEFT_DIRECTION_SEND, 1 - rig.rank, WEFT_PATH_NCCL, data[1], false)};
    weft_channel *channels[2];
    assert_ok(weft_channel_create(rig.communicator, ends, 2, channels));
    /* The second time, rank 1 replies only once it has the request. */
    for (uint64_t replies = 0; replies < 2; replies++) {
        rig_fill(&rig, data[1], 2 * replies + (uint64_t)rig.rank);
        assert_ok(weft_channel_start(channels[0], data[0].data));
        if (replies && rig.rank)
            assert_ok(weft_channel_wait(channels[0]));
        assert_ok(weft_channel_send(channels[1], data[1].data, NULL));
        assert_ok(weft_channel_wait(channels[0]));
        rig_expect(data[0], 2 * replies + 1 - (uint64_t)rig.rank);
    }
    weft_channel_destroy(channels[0]);
    weft_channel_destroy(channels[1]);
    rig_close(&rig);
}

/* Each rank in turn is the one that aborts, so both the sender and the receiver of the next channel
 * are once the end that still has a communicator. */
static void an_abort_fails_the_other_plans_and_new_ones_work(void **state)
{
    (void)state;
    rig rig = rig_open();
    for (int waiter = 0; waiter < 2; waiter++) {
        region data = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 64 << 20);
        weft_channel *idle = rig_connect(&rig, WEFT_PATH_NCCL, rig_part(data, 0, BYTES), false);
        weft_channel *stuck = rig_connect(&rig, WEFT_PATH_NCCL, data, false);
        expect_delivery(&rig, idle, rig_part(data, 0, BYTES), 3);
        if (rig.rank == waiter) {
            assert_ok(weft_context_set_timeout(rig.context, 1));
            assert_fails(rig_move(&rig, stuck, data, NULL), WEFT_ERROR_TIMEOUT,
                         waiter ? "waited for rank 0" : "waited for rank 1");
            assert_ok(weft_context_set_timeout(rig.context, 60));
            assert_fails(rig_move(&rig, idle, data, NULL), WEFT_ERROR_TIMEOUT, "aborted");
        }
        MPI_Barrier(MPI_COMM_WORLD);
        weft_channel_destroy(idle);
        weft_channel_destroy(stuck);
    }
    region data = rig_allocate(&rig, WEFT_MEMORY_DEVICE, BYTES);
    weft_channel *channel = rig_connect(&rig, WEFT_PATH_NCCL, data, false);
    expect_delivery(&rig, channel, data, 4);
    weft_channel_destroy(channel);
    rig_close(&rig);
}

/* Returns whether the reason for an "auto" channel's path holds `text`. */
static bool reason_has(const rig *rig, bool recordable, const char *text)
{
    region data = rig_allocate(rig, WEFT_MEMORY_DEVICE, BYTES);
    weft_channel_options end = rig_end(rig->rank ? WEFT_DIRECTION_RECEIVE : WEFT_DIRECTION_SEND,
                                       1 - rig->rank, WEFT_PATH_AUTO, data, false);
    end.recordable = recordable;
    weft_channel *channel = NULL;
    assert_ok(weft_channel_create(rig->communicator, &end, 1, &channel));
    expect_delivery(rig, channel, data, 5);
    bool has = strstr(rig_route(channel).reason, text);
    weft_channel_destroy(channel);
    return has;
}

static rig open_with_staging(weft_override allow_nccl)
{
    weft_communicator_options options = {.size = sizeof options, .allow_nccl = allow_nccl};
    unsetenv("WEFT_EXCLUDE_PATHS");
    return rig_open_with(test_context(1), MPI_COMM_WORLD, &options);
}

static void auto_measures_it_only_if_allowed_or_asked_to_record(void **state)
{
    (void)state;
    rig rig = open_with_staging(WEFT_OVERRIDE_NO);
    assert_true(reason_has(&rig, false, "nccl: WEFT_ALLOW_NCCL is not set"));
    assert_true(reason_has(&rig, true, "nccl: measured"));
    rig_close(&rig);
    rig = open_with_staging(WEFT_OVERRIDE_NONE);
    assert_true(reason_has(&rig, false, "nccl: measured"));
    rig_close(&rig);
}

static void destroying_waits_for_a_slow_shutdown(void **state)
{
    (void)state;
    if (!test_backend_is("strict")) {
        print_message("skipped: only the stand-in can be made slow\n");
        skip();
    }
    rig rig = rig_open();
    setenv("WEFT_STRICT_NCCL_SLOW", "1", 1);
    rig_close(&rig);
    assert_null(getenv("WEFT_STRICT_NCCL_SLOW"));
}

static void without_it_there_is_another_path_and_a_reason(void **state)
{
    (void)state;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    unsetenv("WEFT_EXCLUDE_PATHS");
    if (test_backend_is("strict")) {
        if (rank)
            setenv("WEFT_STRICT_NCCL_RANKS", "1", 1);
        rig refused = rig_open_with(test_context_with_timeout(1, 1), MPI_COMM_WORLD, NULL);
        assert_true(
            reason_has(&refused, true, "making an NCCL communicator: the stand-in refuses"));
        rig_close(&refused);
    }
    if (rank)
        setenv("WEFT_NCCL_LIBRARY", "/nonexistent/libnccl.so.2", 1);
    rig rig = open_with_staging(WEFT_OVERRIDE_YES);
    assert_true(reason_has(&rig, true, "nccl: no NCCL or RCCL"));
    weft_rank_barrier_options options = {.size = sizeof options, .path = WEFT_PATH_NCCL};
    assert_fails(weft_rank_barrier_create(rig.communicator, &options, &(weft_rank_barrier *){NULL}),
                 WEFT_ERROR_UNSUPPORTED, "no NCCL or RCCL");
    rig_close(&rig);
}

/* The last two change the environment. */
CONFORMANCE_GROUP("nccl", GROUP_MPI, cmocka_unit_test(order_is_free_within_a_group),
                  cmocka_unit_test(started_transfers_keep_their_order),
                  cmocka_unit_test(another_channels_message_never_passes_for_good),
                  cmocka_unit_test(started_receives_do_not_hold_up_the_sends_after_them),
                  cmocka_unit_test(an_abort_fails_the_other_plans_and_new_ones_work),
                  cmocka_unit_test(destroying_waits_for_a_slow_shutdown),
                  cmocka_unit_test(auto_measures_it_only_if_allowed_or_asked_to_record),
                  cmocka_unit_test(without_it_there_is_another_path_and_a_reason))
