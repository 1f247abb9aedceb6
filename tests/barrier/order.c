/* Every method is a true barrier, whole or split. */
#include "barrier/race.h"

/* A barrier's counters wrap in its third round, so each of these races crosses the wrap. */
static void assert_nobody_passes_early(weft_context *context, size_t streams,
                                       weft_barrier_method method)
{
    for (round_form form = WHOLE; form <= SPLIT; form++) {
        race all = {0};
        race_start(&all, context, streams, method);
        race_each_slow_in_turn(&all, form);
        if (!race_was_fair(&all, streams + 1))
            fail_msg("%s on %zu streams", weft_barrier_algorithm(all.barrier), streams);
        race_end(&all);
    }
}

static void nobody_passes_a_slow_stream(void **state)
{
    (void)state;
    const struct {
        int devices;
        size_t streams;
    } shapes[] = {{1, 1}, {1, 2}, {1, 8}, {1, 19}, {3, 3}, {3, 7}, {2, 21}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        weft_context *context = test_context(shapes[i].devices);
        FOR_EACH_METHOD (method)
            assert_nobody_passes_early(context, shapes[i].streams, method);
        weft_context_destroy(context);
    }
}

static void the_polling_kernel_waits_for_every_device(void **state)
{
    (void)state;
    test_require(TEST_POLLING_BARRIER);
    const int counts[] = {2, 7, 8, 9, 17};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        weft_context *context = test_context(counts[i]);
        assert_nobody_passes_early(context, (size_t)counts[i], WEFT_BARRIER_SW_KERNEL);
        weft_context_destroy(context);
    }
}

static void nobody_passes_while_the_counters_wrap(void **state)
{
    (void)state;
    test_require(TEST_POLLING_BARRIER);
    enum { DEVICES = 3, ROUNDS = 6 };
    weft_context *context = test_context(DEVICES);
    for (size_t slow = 0; slow < DEVICES; slow++) {
        race all = {0};
        race_start(&all, context, DEVICES, WEFT_BARRIER_SW_KERNEL);
        for (int round = 0; round < ROUNDS; round++)
            race_round(&all, slow, WHOLE);
        assert_true(race_was_fair(&all, ROUNDS));
        race_end(&all);
    }
    weft_context_destroy(context);
}

static void whole_and_split_rounds_mix(void **state)
{
    (void)state;
    enum { STREAMS = 6, ROUNDS = 40 };
    weft_context *context = test_context(3);
    uint64_t random = 1;
    FOR_EACH_METHOD (method) {
        race all = {0};
        race_start(&all, context, STREAMS, method);
        all.delay = 3e-4;
        for (int round = 0; round < ROUNDS; round++) {
            round_form form = test_random(&random) % 2 ? WHOLE : SPLIT;
            race_round(&all, test_random(&random) % STREAMS, form);
        }
        assert_true(race_was_fair(&all, ROUNDS));
        race_end(&all);
    }
    weft_context_destroy(context);
}

/* Stream 0 gets through what is queued on it while stream 1 is still in its slow step. */
static void assert_first_stream_is_free(const race *all, uint32_t steps_of_second)
{
    weft_event *reached = NULL;
    assert_ok(weft_event_create(all->context, 0, WEFT_EVENT_TIMING, &reached));
    assert_ok(weft_event_record(reached, all->streams[0]));
    assert_ok(weft_event_synchronize(reached));
    assert_int_equal(__atomic_load_n(&all->shared->steps[1], __ATOMIC_RELAXED), steps_of_second);
    weft_event_destroy(reached);
}

static void work_between_arrive_and_wait_neither_waits_nor_is_waited_for(void **state)
{
    (void)state;
    const double slow = 0.5;
    weft_context *context = test_context(1);
    race all = {0};
    race_start(&all, context, 2, WEFT_BARRIER_PER_GPU);
    race_round(&all, NOBODY, SPLIT);
    assert_true(race_was_fair(&all, 1));

    race_step(&all, 1, slow);
    assert_ok(weft_barrier_arrive(all.barrier, 0));
    assert_ok(weft_barrier_arrive(all.barrier, 1));
    assert_first_stream_is_free(&all, 1);
    assert_ok(weft_barrier_wait(all.barrier, 0));
    assert_ok(weft_barrier_wait(all.barrier, 1));
    assert_ok(weft_stream_synchronize(all.streams[0]));

    assert_ok(weft_barrier_arrive(all.barrier, 1));
    race_step(&all, 1, slow);
    assert_ok(weft_barrier_arrive(all.barrier, 0));
    assert_ok(weft_barrier_wait(all.barrier, 0));
    assert_first_stream_is_free(&all, 2);
    assert_ok(weft_barrier_wait(all.barrier, 1));
    assert_ok(weft_stream_synchronize(all.streams[1]));
    race_end(&all);
    weft_context_destroy(context);
}

static void auto_goes_by_the_number_of_streams_and_devices(void **state)
{
    (void)state;
    const struct {
        int devices;
        size_t streams;
        const char *method;
    } cases[] = {{2, 2, "all-to-all"}, {1, 4, "per-gpu"}, {4, 8, "per-gpu"}, {2, 32, "funnel"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        race all = {0};
        race_start(&all, test_context(cases[i].devices), cases[i].streams, WEFT_BARRIER_AUTO);
        assert_string_equal(weft_barrier_algorithm(all.barrier), cases[i].method);
        race_end(&all);
        weft_context_destroy(all.context);
    }
}

static void a_stream_may_start_its_next_round_before_another_waits(void **state)
{
    (void)state;
    weft_context *context = test_context(2);
    FOR_EACH_METHOD (method) {
        race all = {0};
        race_start(&all, context, 2, method);
        for (size_t i = 0; i < 2; i++) {
            race_step(&all, i, 0);
            assert_ok(weft_barrier_arrive(all.barrier, i));
        }
        for (size_t turn = 0; turn < 10; turn++) {
            assert_ok(weft_barrier_wait(all.barrier, turn % 2));
            race_step(&all, turn % 2, turn % 3 ? 0 : all.delay);
            assert_ok(weft_barrier_arrive(all.barrier, turn % 2));
        }
        assert_true(race_was_fair(&all, 6));
        race_end(&all);
    }
    weft_context_destroy(context);
}

static void fork_and_join_order_another_stream(void **state)
{
    (void)state;
    weft_context *context = test_context(2);
    race all = {0};
    race_start(&all, context, 5, WEFT_BARRIER_AUTO);
    weft_barrier *others = NULL;
    assert_ok(weft_barrier_create(all.streams + 1, 4, NULL, &others));
    for (size_t slow = 0; slow <= all.count; slow++) {
        for (size_t i = 0; i < all.count; i++)
            race_step(&all, i, i == slow ? all.delay : 0);
        assert_ok(weft_barrier_join(others, all.streams[0]));
        assert_ok(weft_barrier_fork(others, all.streams[0]));
    }
    assert_true(race_was_fair(&all, all.count + 1));
    weft_barrier_destroy(others);
    race_end(&all);
    weft_context_destroy(context);
}

CONFORMANCE_GROUP("barrier", GROUP_LOCAL, cmocka_unit_test(nobody_passes_a_slow_stream),
                  cmocka_unit_test(the_polling_kernel_waits_for_every_device),
                  cmocka_unit_test(nobody_passes_while_the_counters_wrap),
                  cmocka_unit_test(whole_and_split_rounds_mix),
                  cmocka_unit_test(work_between_arrive_and_wait_neither_waits_nor_is_waited_for),
                  cmocka_unit_test(auto_goes_by_the_number_of_streams_and_devices),
                  cmocka_unit_test(a_stream_may_start_its_next_round_before_another_waits),
                  cmocka_unit_test(fork_and_join_order_another_stream))
