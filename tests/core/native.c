#include "conformance/conformance.h"
#include "kernels/table.h"

static void works_on_the_applications_stream_event_and_memory(void **state)
{
    (void)state;
    const native_objects *objects = backend_kernels()->objects;
    if (!objects)
        skip_because("this back end has no runtime of its own to make them with");
    weft_context *context = test_context(1);
    void *native = objects->create_stream(context);
    void *native_event = objects->create_event(context);
    void *cell = objects->allocate(context, 1);
    assert_true(native && native_event && cell);
    weft_stream *stream = NULL;
    weft_event *event = NULL;
    assert_ok(weft_stream_wrap(context, 0, native, &stream));
    assert_ok(weft_event_wrap(context, 0, native_event, &event));

    test_delay(stream, 0.05);
    assert_ok(weft_memory_set(cell, 9, 1, stream));
    assert_ok(weft_event_record(event, stream));
    weft_event_destroy(event);
    weft_stream_destroy(stream);
    uint8_t seen = 0;
    assert_true(objects->finish_event(native_event));
    assert_true(objects->read(context, &seen, cell, 1));
    assert_int_equal(seen, 9);
    assert_true(objects->destroy_stream(native));
    assert_true(objects->release(context, cell));
    weft_context_destroy(context);
}

CONFORMANCE_GROUP("core", GROUP_LOCAL,
                  cmocka_unit_test(works_on_the_applications_stream_event_and_memory))
