/* Streams and events. */
#include "gpu/gpu.h"

#include <cstddef>
#include <cstdlib>
#include <cstring>

static weft_status read_progress(gpu_error error, bool *done)
{
    *done = error == GPU(Success);
    return error == GPU(ErrorNotReady) ? WEFT_SUCCESS : gpu_result(error, "waiting for the device");
}

static weft_status create_stream(int ordinal, bool urgent, void **handle)
{
    GPU_ENTER(ordinal);
    weft_status status = vendor_check_room_for_stream(ordinal);
    if (status != WEFT_SUCCESS)
        return status;
    int lowest = 0;
    int highest = 0;
    GPU_TRY(GPU(DeviceGetStreamPriorityRange)(&lowest, &highest), "reading stream priorities");
    gpu_stream stream = nullptr;
    GPU_TRY(GPU(StreamCreateWithPriority)(&stream, GPU(StreamNonBlocking), urgent ? highest : 0),
            "creating a stream");
    *handle = stream;
    return WEFT_SUCCESS;
}

static void destroy_stream(weft_native stream)
{
    device_scope entered(stream.ordinal);
    gpu_result(GPU(StreamDestroy)(as_stream(stream)), "destroying a stream");
}

static weft_status query_stream(weft_native stream, bool *idle)
{
    GPU_ENTER(stream.ordinal);
    return read_progress(GPU(StreamQuery)(as_stream(stream)), idle);
}

/* The argument's copy follows this header. */
struct alignas(std::max_align_t) host_call {
    void (*function)(void *);
};

static void run_host_call(void *argument)
{
    auto *call = static_cast<host_call *>(argument);
    call->function(call + 1);
    free(call);
}

static weft_status call_host(weft_native stream, void (*function)(void *), const void *argument,
                             size_t bytes)
{
    GPU_ENTER(stream.ordinal);
    const char *doing = "enqueueing a host function";
    if (!bytes)
        return gpu_result(
            vendor_call_host(as_stream(stream), function, const_cast<void *>(argument)), doing);
    bool capturing = false;
    weft_status status = gpu_recordings.active(stream, &capturing);
    if (status != WEFT_SUCCESS)
        return status;
    if (capturing)
        return gpu_fail(WEFT_ERROR_UNSUPPORTED,
                        "a host function with a copied argument can't be recorded");
    auto *call = static_cast<host_call *>(malloc(sizeof(host_call) + bytes));
    if (!call)
        return gpu_fail(WEFT_ERROR_MEMORY, "%s: out of host memory", doing);
    call->function = function;
    memcpy(call + 1, argument, bytes);
    gpu_error error = vendor_call_host(as_stream(stream), run_host_call, call);
    if (error != GPU(Success))
        free(call);
    return gpu_result(error, doing);
}

static weft_status create_event(int ordinal, bool timing, void **handle)
{
    GPU_ENTER(ordinal);
    gpu_event event = nullptr;
    unsigned flags = GPU_EVENT_FLAGS | (timing ? GPU(EventDefault) : GPU(EventDisableTiming));
    GPU_TRY(GPU(EventCreateWithFlags)(&event, flags), "creating an event");
    *handle = event;
    return WEFT_SUCCESS;
}

static void destroy_event(weft_native event)
{
    device_scope entered(event.ordinal);
    gpu_result(GPU(EventDestroy)(as_event(event)), "destroying an event");
}

static weft_status record_event(weft_native event, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    return gpu_result(GPU(EventRecord)(as_event(event), as_stream(stream)), "recording an event");
}

static weft_status query_event(weft_native event, bool *done)
{
    GPU_ENTER(event.ordinal);
    return read_progress(GPU(EventQuery)(as_event(event)), done);
}

static weft_status elapsed(weft_native start, weft_native stop, double *seconds)
{
    GPU_ENTER(start.ordinal);
    float milliseconds = 0;
    GPU_TRY(GPU(EventElapsedTime)(&milliseconds, as_event(start), as_event(stop)),
            "reading the time between two completed timing events");
    *seconds = 1e-3 * static_cast<double>(milliseconds);
    return WEFT_SUCCESS;
}

const weft_backend_streams gpu_streams = {create_stream,     destroy_stream, query_stream,
                                          vendor_wait_event, call_host,      nullptr};
const weft_backend_events gpu_events = {create_event, destroy_event, record_event, query_event,
                                        elapsed};
