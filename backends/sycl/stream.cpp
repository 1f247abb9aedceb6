/* SYCL queues, events and host tasks, and asynchronous errors. */
#include "sycl/plugin.h"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_set>

class empty_kernel;

namespace
{

/* The queues and events that weft created. A handle alone does not tell them from the
 * application's. */
struct own_objects {
    std::mutex lock;
    std::unordered_set<sycl::queue *> queues;
    std::unordered_set<const void *> timing_events;
    std::map<int, sycl::queue> spare_queues;
};

/* The first asynchronous error is sticky, as in CUDA, because SYCL does not say which results it
 * affected. */
struct lasting_error {
    std::mutex lock;
    std::exception_ptr first;
};

std::atomic<int> queued_host_tasks;

void keep_error(const std::exception_ptr &error)
{
    auto &lasting = the<lasting_error>();
    std::lock_guard held(lasting.lock);
    if (!lasting.first)
        lasting.first = error;
}

void keep_errors(const sycl::exception_list &errors)
{
    for (const std::exception_ptr &error : errors)
        keep_error(error);
}

/* Calls throw_asynchronous on weft's own queues only: an application's queue may have the default
 * async_handler, which calls std::terminate. */
void throw_lasting_error()
{
    {
        auto &own = the<own_objects>();
        std::lock_guard held(own.lock);
        for (sycl::queue *queue : own.queues)
            queue->throw_asynchronous();
    }
    auto &lasting = the<lasting_error>();
    std::lock_guard held(lasting.lock);
    if (lasting.first)
        std::rethrow_exception(lasting.first);
}

sycl::event &event_of(weft_native event)
{
    return *static_cast<sycl::event *>(event.handle);
}

bool keeps_time(weft_native event)
{
    auto &own = the<own_objects>();
    std::lock_guard held(own.lock);
    return own.timing_events.count(event.handle) != 0;
}

/* Works around a race in DPC++: a command that follows a host task can be reported complete while
 * another thread is submitting it to the driver. A second query gets the driver's answer. */
template <typename Question> bool is_true_twice(Question ask)
{
    return ask() ? ask() : false;
}

bool is_complete(const sycl::event &event)
{
    return is_true_twice([&] {
        return event.get_info<sycl::info::event::command_execution_status>() ==
               sycl::info::event_command_status::complete;
    });
}

/* enable_profiling slows every command, so it is set only if the device lacks profiling tags. */
sycl::property_list queue_properties(const sycl::device &device)
{
    if (device.has(sycl::aspect::ext_oneapi_queue_profiling_tag))
        return {sycl::property::queue::in_order()};
    return {sycl::property::queue::in_order(), sycl::property::queue::enable_profiling()};
}

/* Priority is ignored: it serves to overtake polling kernels, and this back end has none. */
weft_status create_stream(int ordinal, bool, void **handle)
{
    return guarded("creating a queue", [&] {
        const sycl::device &device = device_at(ordinal);
        auto queue = std::make_unique<sycl::queue>(shared_context(), device, keep_errors,
                                                   queue_properties(device));
        auto &own = the<own_objects>();
        std::lock_guard held(own.lock);
        own.queues.insert(queue.get());
        *handle = queue.release();
    });
}

void destroy_stream(weft_native stream)
{
    guarded("destroying a queue", [&] {
        std::unique_ptr<sycl::queue> queue(static_cast<sycl::queue *>(stream.handle));
        queue->throw_asynchronous();
        auto &own = the<own_objects>();
        std::lock_guard held(own.lock);
        own.queues.erase(queue.get());
    });
}

weft_status query_stream(weft_native stream, bool *idle)
{
    return guarded("waiting for the device", [&] {
        sycl::queue &queue = queue_of(stream);
        *idle = is_true_twice([&] { return queue.ext_oneapi_empty(); });
        if (*idle)
            throw_lasting_error();
    });
}

weft_status wait_for_event(weft_native stream, weft_native event)
{
    return guarded("making a queue wait", [&] {
        sycl::queue &queue = queue_of(stream);
        if (!is_complete(event_of(event)))
            submit_empty(queue, {event_of(event)});
    });
}

/* After each host task, DPC++ walks all commands that are blocked behind the remaining ones, which
 * takes minutes if hundreds are queued. So the submitting thread waits for the backlog to shrink.
 * The tasks may themselves be waiting for this thread, so it gives up if none finishes within a
 * time that grows with the backlog. */
void limit_backlog()
{
    constexpr int MOST_QUEUED = 4;
    using clock = std::chrono::steady_clock;
    for (int queued = queued_host_tasks; queued >= MOST_QUEUED; queued = queued_host_tasks) {
        clock::time_point deadline = clock::now() + std::chrono::milliseconds(16 + queued);
        while (queued_host_tasks >= queued) {
            if (clock::now() > deadline)
                return;
            std::this_thread::sleep_for(std::chrono::microseconds(20));
        }
    }
}

weft_status call_host(weft_native stream, void (*function)(void *), const void *argument,
                      size_t bytes)
{
    return guarded("enqueueing a host function", [&] {
        std::vector<std::max_align_t> copy((bytes + sizeof(std::max_align_t) - 1) /
                                           sizeof(std::max_align_t));
        if (bytes)
            memcpy(copy.data(), argument, bytes);
        submit_host_task(stream, [=]() mutable {
            function(bytes ? copy.data() : const_cast<void *>(argument));
        });
    });
}

weft_status create_event(int, bool timing, void **handle)
{
    return guarded("creating an event", [&] {
        auto event = std::make_unique<sycl::event>();
        auto &own = the<own_objects>();
        std::lock_guard held(own.lock);
        if (timing)
            own.timing_events.insert(event.get());
        *handle = event.release();
    });
}

void destroy_event(weft_native event)
{
    guarded("destroying an event", [&] {
        std::unique_ptr<sycl::event> owned(&event_of(event));
        auto &own = the<own_objects>();
        std::lock_guard held(own.lock);
        own.timing_events.erase(event.handle);
    });
}

bool can_time(const sycl::queue &queue)
{
    return queue.get_device().has(sycl::aspect::ext_oneapi_queue_profiling_tag) ||
           queue.has_property<sycl::property::queue::enable_profiling>();
}

/* On a queue that can't time, a timing event still orders, and only reading its time fails. */
weft_status record_event(weft_native event, weft_native stream)
{
    return guarded("recording an event", [&] {
        sycl::queue &queue = queue_of(stream);
        event_of(event) = keeps_time(event) && can_time(queue)
                              ? sycl::ext::oneapi::experimental::submit_profiling_tag(queue)
                              : submit_empty(queue, {});
    });
}

weft_status query_event(weft_native event, bool *done)
{
    return guarded("waiting for the device", [&] {
        *done = is_complete(event_of(event));
        if (*done)
            throw_lasting_error();
    });
}

/* get_profiling_info would block on an incomplete event, with no deadline. */
int64_t nanoseconds_at(weft_native event)
{
    if (!is_complete(event_of(event)))
        throw refusal(WEFT_ERROR_INVALID, "the event has not completed");
    return static_cast<int64_t>(
        event_of(event).get_profiling_info<sycl::info::event_profiling::command_end>());
}

weft_status elapsed(weft_native start, weft_native stop, double *seconds)
{
    return guarded("reading the time between two timing events", [&] {
        *seconds = 1e-9 * static_cast<double>(nanoseconds_at(stop) - nanoseconds_at(start));
    });
}

weft_status prepare_transfer(int ordinal)
{
    return guarded("loading a kernel", [&] { load_kernel<empty_kernel>(ordinal); });
}

weft_status signal_counter(weft_counter *counter, uint64_t value, weft_native stream)
{
    return guarded("enqueueing a signal", [&] {
        submit_host_task(stream,
                         [=] { __atomic_store_n(&counter->value, value, __ATOMIC_RELEASE); });
    });
}

} // namespace

sycl::queue &queue_of(weft_native stream)
{
    auto *queue = static_cast<sycl::queue *>(stream.handle);
    const char *fault = nullptr;
    if (!queue)
        fault = "SYCL has no default queue: wrap a pointer to a sycl::queue";
    else if (!queue->is_in_order())
        fault = "the wrapped queue is not in-order";
    else if (queue->get_device() != device_at(stream.ordinal))
        fault = "the wrapped queue is on another device than its stream";
    else if (queue->get_context() != shared_context())
        fault = "the wrapped queue is not in its platform's default context";
    if (fault)
        throw refusal(WEFT_ERROR_INVALID, fault);
    return *queue;
}

sycl::queue &spare_queue(int ordinal)
{
    auto &own = the<own_objects>();
    std::lock_guard held(own.lock);
    sycl::queue &queue =
        own.spare_queues.try_emplace(ordinal, shared_context(), device_at(ordinal), keep_errors)
            .first->second;
    own.queues.insert(&queue);
    return queue;
}

sycl::event submit_empty(sycl::queue &queue, const std::vector<sycl::event> &after)
{
    return queue.single_task<empty_kernel>(after, [] {});
}

void submit_host_task(weft_native stream, std::function<void()> task)
{
    limit_backlog();
    queue_of(stream).submit([&](sycl::handler &group) {
        group.host_task([task = std::move(task)] {
            try {
                task();
            } catch (...) {
                keep_error(std::current_exception());
            }
            queued_host_tasks--;
        });
    });
    queued_host_tasks++;
}

const weft_backend_streams sycl_streams = {create_stream,  destroy_stream, query_stream,
                                           wait_for_event, call_host,      nullptr};
const weft_backend_events sycl_events = {create_event, destroy_event, record_event, query_event,
                                         elapsed};

/* There is no `await`, as SYCL has nothing like cuStreamWaitValue64. A polling kernel might starve
 * the work that raises the counter, and a polling host task would occupy the runtime's only
 * host-task thread, which `signal` needs. */
const weft_backend_transfer sycl_transfer = {prepare_transfer, nullptr, nullptr, signal_counter,
                                             nullptr,          nullptr, nullptr};
