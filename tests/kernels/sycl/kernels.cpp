/* The suite's SYCL module: its kernels, and an application's own queue, event and memory. */
#include "kernels/table.h"

#include <chrono>
#include <cstdio>
#include <sycl/sycl.hpp>
#include <thread>

template <typename Work> static bool succeeds(Work work)
{
    try {
        work();
        return true;
    } catch (const std::exception &error) {
        fprintf(stderr, "%s\n", error.what());
        return false;
    }
}

static sycl::queue &queue_of(const weft_stream *stream)
{
    return *static_cast<sycl::queue *>(weft_stream_native(stream));
}

static void look_at_others(const step &taken)
{
    volatile tally *shared = taken.shared;
    uint32_t own = shared->steps[taken.runner];
    for (uint32_t other = 0; other < taken.runners; other++)
        if (shared->steps[other] - own > 1)
            shared->out_of_step = 1;
}

/* A kernel has no clock, so the host makes the delay, between two kernels. */
static bool launch_step(step taken, weft_stream *stream)
{
    return succeeds([&] {
        sycl::queue &queue = queue_of(stream);
        std::chrono::duration<double> delay(taken.delay);
        if (taken.delay > 0) {
            queue.single_task([=] { look_at_others(taken); });
            queue.submit([&](sycl::handler &group) {
                group.host_task([=] { std::this_thread::sleep_for(delay); });
            });
        }
        queue.single_task([=] {
            look_at_others(taken);
            taken.shared->steps[taken.runner]++;
        });
    });
}

static bool launch_blend(const blend *task, weft_stream *stream)
{
    return succeeds([&] {
        queue_of(stream).parallel_for(static_cast<size_t>(task->count), [copy = *task](size_t i) {
            blend_element(&copy, static_cast<int64_t>(i));
        });
    });
}

/* Made as an application would, on the device that weft's streams have. */
static sycl::queue new_queue(weft_context *context)
{
    weft_stream *stream = nullptr;
    if (weft_stream_create(context, 0, &stream) != WEFT_SUCCESS)
        throw std::runtime_error(weft_error_message());
    sycl::queue made(queue_of(stream).get_device(), sycl::property::queue::in_order());
    weft_stream_destroy(stream);
    return made;
}

static void *create_stream(weft_context *context)
{
    sycl::queue *made = nullptr;
    succeeds([&] { made = new sycl::queue(new_queue(context)); });
    return made;
}

static bool destroy_stream(void *stream)
{
    delete static_cast<sycl::queue *>(stream);
    return true;
}

static void *create_event(weft_context *)
{
    return new (std::nothrow) sycl::event;
}

static bool finish_event(void *event)
{
    std::unique_ptr<sycl::event> owned(static_cast<sycl::event *>(event));
    return succeeds([&] { owned->wait_and_throw(); });
}

static void *allocate(weft_context *context, size_t bytes)
{
    void *made = nullptr;
    succeeds([&] { made = sycl::malloc_device(bytes, new_queue(context)); });
    return made;
}

static bool read_back(weft_context *context, void *host, const void *device, size_t bytes)
{
    return succeeds([&] { new_queue(context).memcpy(host, device, bytes).wait_and_throw(); });
}

static bool release(weft_context *context, void *device)
{
    return succeeds([&] { sycl::free(device, new_queue(context)); });
}

const test_kernels *test_kernels_entry(void)
{
    static const native_objects objects = {
        create_stream, destroy_stream, create_event, finish_event, allocate, read_back, release};
    static test_kernels table;
    table.launch_step = launch_step;
    table.launch_blend = launch_blend;
    table.objects = &objects;
    return &table;
}
