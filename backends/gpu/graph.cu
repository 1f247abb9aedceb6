/* Recordings. There is no kernel here, but HIP on NVIDIA declares graphs only to nvcc. */
#include "gpu/launch_cache.h"

static weft_status is_capturing(weft_native stream, bool *active)
{
    GPU_ENTER(stream.ordinal);
    GPU(StreamCaptureStatus) state;
    GPU_TRY(GPU(StreamIsCapturing)(as_stream(stream), &state), "asking about stream capture");
    *active = state != GPU(StreamCaptureStatusNone);
    return WEFT_SUCCESS;
}

/* Thread-local mode leaves other threads free to use the runtime meanwhile. */
static weft_status begin_graph(weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    return gpu_result(GPU(StreamBeginCapture)(as_stream(stream), GPU(StreamCaptureModeThreadLocal)),
                      "beginning a recording");
}

static weft_status end_graph(weft_native stream, void **recording)
{
    GPU_ENTER(stream.ordinal);
    GPU(Graph_t) graph = nullptr;
    GPU_TRY(GPU(StreamEndCapture)(as_stream(stream), &graph), "ending a recording");
    GPU(GraphExec_t) executable = nullptr;
    gpu_error error = GPU(GraphInstantiateWithFlags)(&executable, graph, GPU_GRAPH_FLAGS);
    (void)GPU(GraphDestroy)(graph);
    GPU_TRY(error, "preparing a recording");
    *recording = executable;
    return WEFT_SUCCESS;
}

static weft_status launch_graph(void *recording, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    return gpu_result(GPU(GraphLaunch)(static_cast<GPU(GraphExec_t)>(recording), as_stream(stream)),
                      "replaying a recording");
}

static void destroy_graph(void *recording)
{
    gpu_result(GPU(GraphExecDestroy)(static_cast<GPU(GraphExec_t)>(recording)),
               "destroying a recording");
}

/* The second exchange puts back the mode that the first took out. */
static void relax_capture(bool on)
{
    static thread_local GPU(StreamCaptureMode) other;
    if (on)
        other = GPU(StreamCaptureModeRelaxed);
    gpu_result(gpu_exchange_capture_mode(&other), "changing the capture mode");
}

weft_backend_recordings gpu_recordings = {begin_graph,
                                          end_graph,
                                          is_capturing,
                                          launch_graph,
                                          destroy_graph,
                                          relax_capture,
                                          gpu_create_launch_cache,
                                          gpu_destroy_launch_cache};
