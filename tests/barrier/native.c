/* Barriers in a GPU application: its own streams, its own capture, and kernels loaded lazily. */
#include "barrier/race.h"
#include "kernels/table.h"

static void a_first_launch_after_an_arrival_completes(void **state)
{
    (void)state;
    if (!backend_kernels()->launch_unused)
        skip_because("this back end does not load kernels lazily");
    weft_context *context = test_context_with_timeout(2, 20);
    FOR_EACH_METHOD (method) {
        race all = {0};
        race_start(&all, context, 2, method);
        race_round(&all, 1, WHOLE);
        assert_ok(weft_barrier_arrive(all.barrier, 0));
        assert_true(backend_kernels()->launch_unused(all.streams[1]));
        assert_ok(weft_barrier_arrive(all.barrier, 1));
        assert_ok(weft_barrier_wait(all.barrier, 0));
        assert_ok(weft_barrier_wait(all.barrier, 1));
        race_round(&all, NOBODY, WHOLE);
        assert_true(race_was_fair(&all, 2));
        race_end(&all);
    }
    weft_context_destroy(context);
}

static void *capture_rounds(const race *all, void *origin)
{
    assert_true(backend_kernels()->capture->begin(origin));
    assert_ok(weft_barrier_fork(all->barrier, all->streams[0]));
    race_each_slow_in_turn(all, SPLIT);
    race_each_slow_in_turn(all, WHOLE);
    void *graph = backend_kernels()->capture->end(origin);
    assert_non_null(graph);
    return graph;
}

static void barriers_work_in_the_applications_capture(void **state)
{
    (void)state;
    const native_capture *capture = backend_kernels()->capture;
    if (!capture)
        skip_because("an application can't capture this back end's streams");
    enum { STREAMS = 10, LAUNCHES = 3 };
    weft_context *context = test_context(2);
    void *origin = backend_kernels()->objects->create_stream(context);
    assert_non_null(origin);
    FOR_EACH_METHOD (method) {
        race all = {0};
        assert_ok(weft_stream_wrap(context, 0, origin, &all.streams[0]));
        race_start(&all, context, STREAMS, method);
        all.delay = 2e-4;
        void *graph = capture_rounds(&all, origin);
        for (int launch = 0; launch < LAUNCHES; launch++)
            assert_true(capture->launch(graph, origin));
        assert_true(race_was_fair(&all, (size_t)LAUNCHES * 2 * (STREAMS + 1)));
        assert_true(capture->destroy(graph));
        race_end(&all);
    }
    assert_true(backend_kernels()->objects->destroy_stream(origin));
    weft_context_destroy(context);
}

static void the_default_stream_can_be_a_member(void **state)
{
    (void)state;
    if (!backend_kernels()->has_default_stream)
        skip_because("this back end has no default stream");
    weft_context *context = test_context(2);
    FOR_EACH_METHOD (method) {
        race all = {0};
        assert_ok(weft_stream_wrap(context, 0, NULL, &all.streams[0]));
        race_start(&all, context, 4, method);
        race_each_slow_in_turn(&all, WHOLE);
        assert_true(race_was_fair(&all, 5));
        race_end(&all);
    }
    weft_context_destroy(context);
}

CONFORMANCE_GROUP("barrier", GROUP_LOCAL,
                  cmocka_unit_test(a_first_launch_after_an_arrival_completes),
                  cmocka_unit_test(barriers_work_in_the_applications_capture),
                  cmocka_unit_test(the_default_stream_can_be_a_member))
