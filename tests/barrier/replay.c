/* Barriers in recordings. */
#include "barrier/race.h"

static void recorded_rounds_replay_between_live_ones(void **state)
{
    (void)state;
    test_require(TEST_RECORDINGS);
    enum { STREAMS = 12, REPLAYS = 2 };
    weft_context *context = test_context(3);
    weft_stream *origin = test_stream(context, 1);
    FOR_EACH_METHOD (method) {
        race all = {0};
        race_start(&all, context, STREAMS, method);
        all.delay = 5e-4;
        race_round(&all, NOBODY, WHOLE);
        weft_recording *recording = NULL;
        assert_ok(weft_recording_begin(origin));
        assert_ok(weft_barrier_fork(all.barrier, origin));
        race_each_slow_in_turn(&all, WHOLE);
        race_each_slow_in_turn(&all, SPLIT);
        assert_ok(weft_barrier_join(all.barrier, origin));
        assert_ok(weft_recording_end(origin, &recording));
        assert_true(race_was_fair(&all, 1));

        for (int replay = 0; replay < REPLAYS; replay++) {
            assert_ok(weft_barrier_join(all.barrier, origin));
            assert_ok(weft_recording_replay(recording, origin));
            assert_ok(weft_barrier_fork(all.barrier, origin));
            race_round(&all, 0, replay ? WHOLE : SPLIT);
        }
        assert_true(race_was_fair(&all, 1 + REPLAYS * (2 * (STREAMS + 1) + 1)));
        weft_recording_destroy(recording);
        race_end(&all);
    }
    weft_stream_destroy(origin);
    weft_context_destroy(context);
}

static void a_partly_recorded_round_is_refused(void **state)
{
    (void)state;
    test_require(TEST_RECORDINGS);
    weft_context *context = test_context(1);
    race all = {0};
    race_start(&all, context, 3, WEFT_BARRIER_AUTO);
    weft_recording *recording = NULL;
    assert_ok(weft_recording_begin(all.streams[0]));
    assert_fails(weft_barrier_enqueue(all.barrier), WEFT_ERROR_INVALID, "weft_barrier_fork");
    assert_ok(weft_barrier_arrive(all.barrier, 0));
    assert_fails(weft_barrier_arrive(all.barrier, 2), WEFT_ERROR_INVALID,
                 "2 is not in a recording");
    assert_ok(weft_recording_end(all.streams[0], &recording));
    weft_recording_destroy(recording);
    race_end(&all);
    weft_context_destroy(context);
}

CONFORMANCE_GROUP("barrier", GROUP_LOCAL,
                  cmocka_unit_test(recorded_rounds_replay_between_live_ones),
                  cmocka_unit_test(a_partly_recorded_round_is_refused))
