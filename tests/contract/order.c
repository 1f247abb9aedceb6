/* The order of a plan's runs with each other, with the host's work, and with its destruction. */
#include "contract/fixture.h"

#include <string.h>
#include <unistd.h>

enum { ROUNDOFFS = 16, PAUSE_MICROSECONDS = 50000 };

static void pause_briefly(void *unused)
{
    (void)unused;
    usleep(PAUSE_MICROSECONDS);
}

static void open_uploaded(product *with)
{
    product_open(with);
    for (int which = 0; which < MATRICES; which++)
        product_upload(with, which);
}

/* A late run with the wrong alpha, and then a prompt one with the right alpha on `other`. */
static void enqueue_twice(const product *with, weft_stream *other)
{
    product late = *with;
    late.alpha = 5;
    assert_ok(weft_stream_call(late.streams[0], pause_briefly, NULL, 0));
    assert_ok(product_enqueue(&late));
    product prompt = *with;
    prompt.streams[0] = other;
    assert_ok(product_enqueue(&prompt));
}

static void runs_follow_each_other_on_any_streams(void **state)
{
    (void)state;
    product with = {1, 40, 40, 40, .alpha = 1};
    open_uploaded(&with);
    weft_stream *other = test_stream(with.context, 0);
    enqueue_twice(&with, other);
    assert_ok(weft_stream_synchronize(other));
    product_verify(&with, ROUNDOFFS);
    weft_stream_destroy(other);
    product_close(&with);
}

static void follow(weft_stream *earlier, weft_stream *later)
{
    weft_event *event = NULL;
    assert_ok(weft_event_create(weft_stream_context(earlier), 0, WEFT_EVENT_ORDERING, &event));
    assert_ok(weft_event_record(event, earlier));
    assert_ok(weft_stream_wait(later, event));
    weft_event_destroy(event);
}

static void runs_follow_each_other_in_a_recording(void **state)
{
    (void)state;
    test_require(TEST_RECORDINGS);
    product with = {1, 40, 40, 40, .alpha = 1};
    open_uploaded(&with);
    weft_stream *other = test_stream(with.context, 0);
    weft_recording *recording = NULL;
    assert_ok(weft_recording_begin(with.streams[0]));
    follow(with.streams[0], other);
    enqueue_twice(&with, other);
    follow(other, with.streams[0]);
    assert_ok(weft_recording_end(with.streams[0], &recording));
    assert_ok(weft_recording_replay(recording, with.streams[0]));
    product_verify(&with, ROUNDOFFS);
    weft_recording_destroy(recording);
    weft_stream_destroy(other);
    product_close(&with);
}

static void a_live_run_stays_out_of_recordings(void **state)
{
    (void)state;
    test_require(TEST_RECORDINGS);
    product with = {2, 40, 40, 40, {{8, 2, false}}, {.copies = WEFT_COPY_ALWAYS}, .alpha = 1};
    open_uploaded(&with);
    product recorded = with;
    for (int device = 0; device < with.devices; device++)
        recorded.streams[device] = test_stream(with.context, device);
    weft_recording *recordings[2] = {NULL, NULL};
    assert_ok(weft_recording_begin(recorded.streams[0]));
    assert_ok(product_enqueue(&recorded));
    assert_fails(product_enqueue(&with), WEFT_ERROR_INVALID, "the plan is in a recording");
    assert_ok(weft_recording_end(recorded.streams[0], &recordings[0]));
    assert_ok(weft_recording_begin(with.streams[1]));
    assert_fails(product_enqueue(&with), WEFT_ERROR_INVALID, "streams is in a recording");
    assert_ok(weft_recording_end(with.streams[1], &recordings[1]));
    product_check(&with, ROUNDOFFS);
    for (int i = 0; i < 2; i++) {
        weft_recording_destroy(recordings[i]);
        weft_stream_destroy(recorded.streams[i]);
    }
    product_close(&with);
}

static void a_plan_may_be_destroyed_with_a_run_queued(void **state)
{
    (void)state;
    product with = {2, 40, 40, 40, {{7, 2, true}, {5, 2, false}, {3, 2, true}}, .alpha = 1};
    open_uploaded(&with);
    assert_ok(weft_stream_call(with.streams[1], pause_briefly, NULL, 0));
    assert_ok(product_enqueue(&with));
    weft_contraction_destroy(with.plan);
    with.plan = NULL;
    product_verify(&with, ROUNDOFFS);
    product_close(&with);
}

static void arrive_late(void *argument)
{
    const matrix *late = argument;
    pause_briefly(NULL);
    memcpy(late->pointers[0], late->values, weft_tensor_bytes(late->tensor));
}

/* A driver treats small and large copies from pageable memory differently. */
static void pageable_input_is_read_in_stream_order(void **state)
{
    (void)state;
    for (int64_t side = 8; side <= 512; side *= 4) {
        product with = {1, side, 2, side, {{.on_host = true}}, .alpha = 1};
        open_uploaded(&with);
        matrix *a = &with.matrices[A];
        a->pointers[0] = calloc(1, weft_tensor_bytes(a->tensor));
        assert_ok(weft_stream_call(with.streams[0], arrive_late, a, 0));
        assert_ok(product_enqueue(&with));
        product_verify(&with, ROUNDOFFS);
        free(a->pointers[0]);
        product_close(&with);
    }
}

CONFORMANCE_GROUP("contract", GROUP_LOCAL, cmocka_unit_test(runs_follow_each_other_on_any_streams),
                  cmocka_unit_test(runs_follow_each_other_in_a_recording),
                  cmocka_unit_test(a_live_run_stays_out_of_recordings),
                  cmocka_unit_test(a_plan_may_be_destroyed_with_a_run_queued),
                  cmocka_unit_test(pageable_input_is_read_in_stream_order))
