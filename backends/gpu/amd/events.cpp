/* Making a stream wait for an event, around two faults of ROCm's graphs.
 *
 * A graph's kernels run on the GPU that replays it, whichever they were recorded on.
 *
 * Every wait in a capture makes the waiting stream a child of the event's, and ending the capture
 * walks those links by recursion. Streams that wait for each other, as a barrier's do, overflow the
 * stack. So a stream waits only to join a capture. After that a *scout* waits in its place, and
 * hands over the nodes that it has come to depend on. Nothing waits for a scout. */
#include "gpu/gpu.h"

#include <mutex>
#include <new>
#include <thread>

namespace
{

struct capture {
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    unsigned long long id = 0;
    const hipGraphNode_t *nodes = nullptr; /* what the stream's next work will depend on */
    size_t count = 0;
};

/* Kept until the process ends, as a stream is slow to make. Threads share none: one could take it
 * while another's capture is still letting go of it. */
struct scout {
    scout *next;
    std::thread::id thread;
    int ordinal;
    gpu_stream stream;
};

std::mutex lock;
scout *scouts;

gpu_error read_capture(gpu_stream stream, capture &found)
{
    return hipStreamGetCaptureInfo_v2(stream, &found.status, &found.id, nullptr, &found.nodes,
                                      &found.count);
}

bool can_serve(const scout &known, int ordinal, const capture &wanted)
{
    capture own;
    return known.thread == std::this_thread::get_id() && known.ordinal == ordinal &&
           read_capture(known.stream, own) == hipSuccess &&
           (own.status == hipStreamCaptureStatusNone ||
            (own.status == hipStreamCaptureStatusActive && own.id == wanted.id));
}

gpu_error find_scout(int ordinal, const capture &wanted, gpu_stream &stream)
{
    const std::lock_guard<std::mutex> held(lock);
    for (const scout *known = scouts; known; known = known->next)
        if (can_serve(*known, ordinal, wanted)) {
            stream = known->stream;
            return hipSuccess;
        }
    auto *made = new (std::nothrow) scout{scouts, std::this_thread::get_id(), ordinal, nullptr};
    gpu_error error =
        made ? hipStreamCreateWithFlags(&made->stream, hipStreamNonBlocking) : hipErrorOutOfMemory;
    if (error != hipSuccess) {
        delete made;
        return error;
    }
    scouts = made;
    stream = made->stream;
    return hipSuccess;
}

weft_status wait_through_scout(weft_native stream, weft_native event)
{
    const char *doing = "making a stream wait in a recording";
    capture joined;
    capture scouted;
    gpu_stream proxy = nullptr;
    GPU_TRY(read_capture(as_stream(stream), joined), doing);
    GPU_TRY(find_scout(stream.ordinal, joined, proxy), doing);
    GPU_TRY(hipStreamWaitEvent(proxy, as_event(event), 0), doing);
    GPU_TRY(read_capture(proxy, scouted), doing);
    if (!scouted.count)
        return WEFT_SUCCESS;
    gpu_error error = hipStreamUpdateCaptureDependencies(
        as_stream(stream), const_cast<hipGraphNode_t *>(scouted.nodes), scouted.count,
        hipStreamAddCaptureDependencies);
    GPU_TRY(hipStreamUpdateCaptureDependencies(proxy, nullptr, 0, hipStreamSetCaptureDependencies),
            doing);
    return gpu_result(error, doing);
}

/* The default stream never captures, and asking about it is an error while another stream does. */
bool is_capturing(gpu_stream stream)
{
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    return stream && hipStreamIsCapturing(stream, &status) == hipSuccess &&
           status == hipStreamCaptureStatusActive;
}

} // namespace

weft_status vendor_wait_event(weft_native stream, weft_native event)
{
    GPU_ENTER(stream.ordinal);
    bool was_capturing = is_capturing(as_stream(stream));
    /* Only a wait tells whether an event is in a capture. */
    if (!was_capturing)
        GPU_TRY(hipStreamWaitEvent(as_stream(stream), as_event(event), 0), "making a stream wait");
    if (stream.ordinal != event.ordinal && is_capturing(as_stream(stream)))
        return gpu_fail(WEFT_ERROR_UNSUPPORTED, "a recording can't span AMD GPUs (%d and %d)",
                        event.ordinal, stream.ordinal);
    return was_capturing ? wait_through_scout(stream, event) : WEFT_SUCCESS;
}
