/* Shows that the barrier tests can fail. Unlike the rest of the suite this reaches into the
 * context, and gives it a copy of its back end that leaves out one wait of each round. */
#include "backend/barrier.h"
#include "barrier/race.h"
#include "core/context.h"

static const weft_backend *real;
static size_t waits_seen, wait_to_drop;

static weft_status wait_unless_dropped(weft_native stream, weft_native event)
{
    return waits_seen++ == wait_to_drop ? WEFT_SUCCESS : real->streams->wait(stream, event);
}

static weft_status poll_unless_dropped(const weft_barrier_poll *poll, weft_native stream)
{
    return waits_seen++ == wait_to_drop ? WEFT_SUCCESS : real->barrier->poll(poll, stream);
}

static void mutate(weft_context *context)
{
    static weft_backend backend;
    static weft_backend_streams streams;
    static weft_backend_barrier kernels;
    real = context->backend;
    backend = *real;
    streams = *real->streams;
    streams.wait = wait_unless_dropped;
    backend.streams = &streams;
    if (real->barrier) {
        kernels = *real->barrier;
        kernels.poll = poll_unless_dropped;
        backend.barrier = &kernels;
    }
    context->backend = &backend;
}

static bool is_fair_without(const race *all, size_t dropped, round_form form)
{
    memset(all->shared, 0, sizeof *all->shared);
    wait_to_drop = dropped;
    for (size_t slow = 0; slow <= all->count; slow++) {
        waits_seen = 0;
        race_round(all, slow, form);
    }
    return race_was_fair(all, all->count + 1);
}

/* On a busy machine a stream that is free to pass may not get to, so the slow one gets slower. */
static bool is_noticed(race *all, size_t dropped, round_form form)
{
    for (int milliseconds = 1; milliseconds <= 256; milliseconds *= 4) {
        all->delay = 1e-3 * milliseconds;
        if (!is_fair_without(all, dropped, form))
            return true;
    }
    return false;
}

static void assert_every_wait_is_needed(race *all, round_form form)
{
    assert_true(is_fair_without(all, SIZE_MAX, form));
    size_t waits = waits_seen;
    assert_true(waits >= all->count);
    for (size_t dropped = 0; dropped < waits; dropped++)
        if (!is_noticed(all, dropped, form))
            fail_msg("%s passes without wait %zu of %zu", weft_barrier_algorithm(all->barrier),
                     dropped, waits);
}

static void removing_any_one_wait_is_noticed(void **state)
{
    (void)state;
    weft_context *context = test_context(2);
    mutate(context);
    FOR_EACH_METHOD (method) {
        race all = {0};
        race_start(&all, context, 4, method);
        assert_every_wait_is_needed(&all, WHOLE);
        assert_every_wait_is_needed(&all, SPLIT);
        race_end(&all);
    }
    weft_context_destroy(context);
}

CONFORMANCE_GROUP("barrier-mutation", GROUP_LOCAL,
                  cmocka_unit_test(removing_any_one_wait_is_noticed))
