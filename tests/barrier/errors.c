/* Misuse is refused and does no harm, and a poll that waits too long says for whom. */
#include "barrier/race.h"

static void bad_plans_are_refused(void **state)
{
    (void)state;
    weft_context *context = test_context(1);
    weft_context *other = test_context(1);
    weft_stream *streams[] = {test_stream(context, 0), test_stream(other, 0), NULL};
    weft_barrier *barrier = NULL;
    assert_fails(weft_barrier_create(NULL, 1, NULL, &barrier), WEFT_ERROR_INVALID, "streams");
    assert_fails(weft_barrier_create(streams, 0, NULL, &barrier), WEFT_ERROR_INVALID, "1 to 4096");
    assert_fails(weft_barrier_create(streams, SIZE_MAX, NULL, &barrier), WEFT_ERROR_INVALID,
                 "1 to 4096");
    assert_fails(weft_barrier_create(streams, 2, NULL, &barrier), WEFT_ERROR_INVALID, "contexts");
    assert_fails(weft_barrier_create(streams + 1, 2, NULL, &barrier), WEFT_ERROR_INVALID,
                 "stream 1 is NULL");
    weft_barrier_options options = WEFT_INIT(weft_barrier_options);
    options.method = (weft_barrier_method)99;
    assert_fails(weft_barrier_create(streams, 1, &options, &barrier), WEFT_ERROR_INVALID, "99");
    assert_null(barrier);
    assert_fails(weft_barrier_enqueue(NULL), WEFT_ERROR_INVALID, "barrier is NULL");
    weft_barrier_destroy(NULL);
    weft_stream_destroy(streams[0]);
    weft_stream_destroy(streams[1]);
    weft_context_destroy(other);
    weft_context_destroy(context);
}

static void calls_out_of_turn_are_refused(void **state)
{
    (void)state;
    weft_context *context = test_context(3);
    race all = {0};
    race_start(&all, context, 2, LAST_METHOD);
    weft_barrier *barrier = all.barrier;
    weft_stream *elsewhere = test_stream(context, 2);
    assert_fails(weft_barrier_fork(barrier, elsewhere), WEFT_ERROR_INVALID, "device 2");
    assert_fails(weft_barrier_arrive(barrier, 2), WEFT_ERROR_INVALID, "unknown stream 2");
    assert_fails(weft_barrier_wait(barrier, 0), WEFT_ERROR_INVALID, "stream 0 has arrived");
    assert_ok(weft_barrier_arrive(barrier, 0));
    assert_fails(weft_barrier_arrive(barrier, 0), WEFT_ERROR_INVALID, "must wait");
    assert_fails(weft_barrier_wait(barrier, 0), WEFT_ERROR_INVALID, "stream 1 has arrived");
    assert_fails(weft_barrier_enqueue(barrier), WEFT_ERROR_INVALID, "round is open");
    assert_ok(weft_barrier_arrive(barrier, 1));
    assert_ok(weft_barrier_wait(barrier, 0));
    assert_fails(weft_barrier_join(barrier, all.streams[0]), WEFT_ERROR_INVALID, "stream 1");
    assert_ok(weft_barrier_wait(barrier, 1));

    race_each_slow_in_turn(&all, SPLIT);
    assert_true(race_was_fair(&all, 3));
    weft_stream_destroy(elsewhere);
    race_end(&all);
    weft_context_destroy(context);
}

static void an_expired_poll_names_the_late_device_and_sticks(void **state)
{
    (void)state;
    test_require(TEST_POLLING_BARRIER);
    weft_context *context = test_context_with_timeout(3, 0.1);
    /* Devices 0 and 2, so that the name is not just the place in the barrier. */
    race all = {.streams = {NULL, test_stream(context, 2)}};
    race_start(&all, context, 2, WEFT_BARRIER_SW_KERNEL);
    all.delay = 0.6;
    race_round(&all, 1, WHOLE);
    const char *cause = "a barrier waited for device 2";
    assert_fails(weft_stream_synchronize(all.streams[0]), WEFT_ERROR_TIMEOUT, cause);
    assert_fails(weft_stream_synchronize(all.streams[1]), WEFT_ERROR_TIMEOUT, cause);
    assert_fails(weft_barrier_enqueue(all.barrier), WEFT_ERROR_TIMEOUT, cause);
    assert_fails(weft_barrier_arrive(all.barrier, 0), WEFT_ERROR_TIMEOUT, cause);
    weft_barrier_destroy(all.barrier);
    all.barrier = NULL;
    assert_ok(weft_stream_synchronize(all.streams[0]));
    race_end(&all);
    weft_context_destroy(context);
}

static void queued_rounds_outlive_their_barrier(void **state)
{
    (void)state;
    weft_context *context = test_context(2);
    FOR_EACH_METHOD (method) {
        race all = {0};
        race_start(&all, context, 4, method);
        race_each_slow_in_turn(&all, WHOLE);
        race_each_slow_in_turn(&all, SPLIT);
        weft_barrier_destroy(all.barrier);
        all.barrier = NULL;
        assert_true(race_was_fair(&all, 10));
        race_end(&all);
    }
    weft_context_destroy(context);
}

CONFORMANCE_GROUP("barrier", GROUP_LOCAL, cmocka_unit_test(bad_plans_are_refused),
                  cmocka_unit_test(calls_out_of_turn_are_refused),
                  cmocka_unit_test(an_expired_poll_names_the_late_device_and_sticks),
                  cmocka_unit_test(queued_rounds_outlive_their_barrier))
