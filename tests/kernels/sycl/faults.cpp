/* What only a SYCL application can do wrong: unfit queues, and exceptions that come later. */
#include <cstdio>
#include <cstring>
#include <sycl/sycl.hpp>
#include <weft/core.h>

static int failures;

static void expect(weft_status got, weft_status expected = WEFT_SUCCESS, const char *text = "",
                   int line = __builtin_LINE())
{
    if (got == expected && strstr(weft_error_message(), text))
        return;
    printf("line %d: expected %s \"%s\", got %s \"%s\"\n", line, weft_status_name(expected), text,
           weft_status_name(got), weft_error_message());
    failures++;
}

static void check_refused(weft_context *context, sycl::queue queue, const char *cause)
{
    weft_stream *stream = nullptr;
    void *cell = nullptr;
    expect(weft_memory_allocate(context, WEFT_MEMORY_DEVICE, 0, 1, &cell));
    expect(weft_stream_wrap(context, 0, &queue, &stream));
    expect(weft_memory_set(cell, 1, 1, stream), WEFT_ERROR_INVALID, cause);
    expect(weft_stream_synchronize(stream), WEFT_ERROR_INVALID, cause);
    weft_stream_destroy(stream);
}

static void check_runtime_errors(weft_context *context, weft_stream *stream)
{
    void *memory = nullptr;
    expect(weft_memory_allocate(context, WEFT_MEMORY_DEVICE, 0, uint64_t{1} << 50, &memory),
           WEFT_ERROR_MEMORY, "1125899906842624 bytes of device memory");
    weft_event *event = nullptr;
    double seconds = 0;
    expect(weft_event_create(context, 0, WEFT_EVENT_TIMING, &event));
    expect(weft_event_record(event, stream));
    expect(weft_event_synchronize(event));
    weft_event *never_recorded = nullptr;
    expect(weft_event_create(context, 0, WEFT_EVENT_TIMING, &never_recorded));
    expect(weft_event_elapsed(event, never_recorded, &seconds), WEFT_ERROR_BACKEND,
           "reading the time");
    weft_event_destroy(event);
    weft_event_destroy(never_recorded);
    expect(weft_stream_synchronize(stream));
}

/* The error stays for the life of the process, so a run has one of these, at its end. */
static void throw_later(weft_stream *stream, bool in_host_function)
{
    auto fail = [](void *) { throw std::runtime_error("planted"); };
    if (in_host_function)
        expect(weft_stream_call(stream, fail, nullptr, 0));
    else
        static_cast<sycl::queue *>(weft_stream_native(stream))->submit([&](sycl::handler &group) {
            group.host_task([=] { fail(nullptr); });
        });
    expect(weft_stream_synchronize(stream), WEFT_ERROR_BACKEND, "planted");
    expect(weft_stream_synchronize(stream), WEFT_ERROR_BACKEND, "planted");
}

static void run(weft_context *context, bool in_host_function)
{
    weft_stream *own = nullptr;
    if (weft_stream_create(context, 0, &own) != WEFT_SUCCESS)
        throw std::runtime_error(weft_error_message());
    sycl::device device = static_cast<sycl::queue *>(weft_stream_native(own))->get_device();
    sycl::property::queue::in_order in_order;
    check_refused(context, sycl::queue(device), "not in-order");
    check_refused(context, sycl::queue(sycl::context(device), device, in_order), "default context");

    /* This queue has SYCL's default handler, which would end the process. */
    sycl::queue queue(device, in_order);
    weft_stream *wrapped = nullptr;
    expect(weft_stream_wrap(context, 0, &queue, &wrapped));
    check_runtime_errors(context, wrapped);
    throw_later(in_host_function ? wrapped : own, in_host_function);
    weft_stream_destroy(wrapped);
    weft_stream_destroy(own);
}

int main(int argc, char **argv)
{
    weft_context_options options = WEFT_INIT(weft_context_options);
    options.backend = "sycl";
    weft_context *context = nullptr;
    if (weft_context_create(&options, &context) != WEFT_SUCCESS) {
        printf("skipped: %s\n", weft_error_message());
        return 77;
    }
    try {
        run(context, argc > 1 && !strcmp(argv[1], "host-function"));
    } catch (const std::exception &error) {
        printf("an exception came out: %s\n", error.what());
        failures++;
    }
    weft_context_destroy(context);
    return failures != 0;
}
