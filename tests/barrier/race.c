#include "barrier/race.h"

#include "kernels/table.h"

void race_step(const race *running, size_t runner, double delay)
{
    step taken = {running->shared, (uint32_t)runner, (uint32_t)running->count, delay};
    assert_true(backend_kernels()->launch_step(taken, running->streams[runner]));
}

void race_start(race *made, weft_context *context, size_t count, weft_barrier_method method)
{
    made->context = context;
    made->count = count;
    made->delay = 2e-3;
    for (size_t i = 0; i < count; i++)
        if (!made->streams[i])
            made->streams[i] = test_stream(context, (int)i % weft_context_device_count(context));
    made->shared = test_allocate(context, WEFT_MEMORY_PINNED, 0, sizeof *made->shared);
    memset(made->shared, 0, sizeof *made->shared);
    weft_barrier_options options = WEFT_INIT(weft_barrier_options);
    options.method = method;
    assert_ok(weft_barrier_create(made->streams, count, &options, &made->barrier));
}

void race_end(race *ended)
{
    weft_barrier_destroy(ended->barrier);
    for (size_t i = 0; i < ended->count; i++)
        weft_stream_destroy(ended->streams[i]);
    assert_ok(weft_memory_free(ended->context, ended->shared));
}

void race_meet(const race *running, round_form form)
{
    if (form == WHOLE) {
        assert_ok(weft_barrier_enqueue(running->barrier));
        return;
    }
    for (size_t i = running->count; i-- > 0;)
        assert_ok(weft_barrier_arrive(running->barrier, i));
    for (size_t i = 0; i < running->count; i++)
        assert_ok(weft_barrier_wait(running->barrier, i));
}

void race_round(const race *running, size_t slow, round_form form)
{
    for (size_t i = 0; i < running->count; i++)
        race_step(running, i, i == slow ? running->delay : 0);
    race_meet(running, form);
}

void race_each_slow_in_turn(const race *running, round_form form)
{
    for (size_t slow = 0; slow <= running->count; slow++)
        race_round(running, slow, form);
}

bool race_was_fair(const race *running, size_t steps)
{
    for (size_t i = 0; i < running->count; i++) {
        assert_ok(weft_stream_synchronize(running->streams[i]));
        assert_int_equal(running->shared->steps[i], steps);
    }
    return !running->shared->out_of_step;
}
