/* A pipeline streams host arrays through the application's kernels and back, a chunk at a time, so
 * that uploads, kernels and downloads overlap. Its device memory does not depend on the length of
 * the arrays. */
#ifndef WEFT_PIPELINE_H
#define WEFT_PIPELINE_H

#include <weft/core.h>

#define WEFT_PIPELINE_MAX_ARRAYS 32 /* inputs, and as many outputs */
#define WEFT_PIPELINE_MAX_DEPTH 64
#define WEFT_PIPELINE_MAX_THREADS 256

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_pipeline weft_pipeline;

typedef struct weft_pipeline_options {
    size_t size;
    /* The size of one element of each input and each output; at least one array in all. Chunks
     * never divide an element, which may be as large as a row or an image. */
    const uint64_t *input_element_bytes;
    size_t input_count;
    const uint64_t *output_element_bytes;
    size_t output_count;
    /* Each chunk's inputs also hold this many of the elements before and after its own. */
    uint64_t overlap_before, overlap_after;
    /* The logical devices that take chunks in turn. Default: all of the context's. */
    const int *devices;
    size_t device_count;
    /* The most memory to take on each device. Default: what the chunks and the depth come to. */
    uint64_t workspace_limit_bytes;
    /* The length of a chunk, no less than either overlap. Default: chosen for each run. */
    uint64_t chunk_elements;
    /* The length of the first and last chunks, from which the others double up to the full length.
     * Default: chosen for each run, or `chunk_elements` if that is given. */
    uint64_t edge_elements;
    /* Chunks under way on each device, at least 2. Default: chosen. */
    int depth;
    /* Threads that copy pageable memory, the caller's included. Default: one for each core that
     * the caller may use, up to 16 for each device. */
    int threads;
    /* Output i shares the device memory of input i, for kernels that work in place. Their elements
     * must be of one size. */
    bool shares_buffers;
    /* The work of different chunks may run at the same time, so that one kernel's last blocks don't
     * leave the device half idle. By default a device finishes each chunk before it starts the
     * next, so kernels may share scratch memory or carry state. */
    bool concurrent_chunks;
} weft_pipeline_options;

/* What the `work` callback gets. Valid during that call only. */
typedef struct weft_chunk {
    uint64_t index;        /* chunks come in order, from 0 */
    uint64_t first, count; /* the chunk's own elements, in the whole array; never none */
    /* How many neighbours the inputs hold: the overlaps, cut short at the ends of the array. */
    uint64_t before, after;
    /* Device memory, aligned to 256 bytes, where element `first` is. Inputs run from index
     * -before to count + after - 1, and outputs from 0 to count - 1. */
    void *const *inputs;
    void *const *outputs;
    weft_stream *stream; /* to enqueue the work on. Its device is the current one. */
} weft_chunk;

typedef enum weft_pipeline_stage {
    WEFT_STAGE_FILL = 0, /* pageable inputs to the pinned ring */
    WEFT_STAGE_UPLOAD = 1,
    WEFT_STAGE_COMPUTE = 2,
    WEFT_STAGE_DOWNLOAD = 3,
    WEFT_STAGE_DRAIN = 4 /* the pinned ring to pageable outputs */
} weft_pipeline_stage;

/* When one chunk was in one stage, in seconds from the start of the run. */
typedef struct weft_pipeline_span {
    weft_pipeline_stage stage;
    int device;
    uint64_t chunk;
    double start, stop;
} weft_pipeline_span;

/* One pass over some arrays. The callbacks run on the calling thread, get `user`, and must not use
 * the pipeline. One that returns anything but 0 stops the pass with WEFT_ERROR_CALLBACK: the chunks
 * whose `work` has succeeded are completed, and the rest of the outputs is left untouched. */
typedef struct weft_pipeline_pass {
    size_t size;
    uint64_t elements; /* in each array; may be 0 */
    /* Host memory of any kind. An output may be the very same array as an input, with overlaps
     * too: every chunk sees the old values. Otherwise it must be apart from all other arrays. */
    const void *const *inputs;
    void *const *outputs;
    /* Enqueues the work for one chunk, which must write all of the chunk's outputs. */
    int (*work)(const weft_chunk *chunk, void *user);
    /* Optional: the first `done` elements of the outputs are now in host memory. */
    int (*progress)(uint64_t done, uint64_t elements, void *user);
    /* Optional: gets the timeline. Taking it costs some microseconds for each chunk. */
    void (*trace)(const weft_pipeline_span *span, void *user);
    void *user;
} weft_pipeline_pass;

typedef struct weft_pipeline_info {
    size_t size;
    uint64_t max_chunk_elements; /* no chunk of any pass is longer, overlaps aside */
    uint64_t workspace_bytes;    /* held on each device */
    uint64_t pinned_bytes;       /* held in all, once a pass has had pageable memory */
    int depth;
    int threads; /* that copy, once a pass has had pageable memory */
    /* Of the latest pass: its chunks, their full length, and whether any array was pageable. */
    uint64_t chunks, chunk_elements;
    bool staged;
} weft_pipeline_info;

/* Allocates the device memory and streams. The pinned ring and the threads that pageable memory
 * needs are made by the first pass that has some. */
WEFT_API weft_status weft_pipeline_create(weft_context *context,
                                          const weft_pipeline_options *options,
                                          weft_pipeline **pipeline);

/* Waits for the work that is still queued. */
WEFT_API void weft_pipeline_destroy(weft_pipeline *pipeline);

/* Makes a pass, and blocks until its outputs are in host memory. The timeout applies to each chunk.
 * After a timeout or a failure of the back end the pipeline keeps returning that error, and copies
 * may be under way until it is destroyed: keep pinned arrays until then. */
WEFT_API weft_status weft_pipeline_run(weft_pipeline *pipeline, const weft_pipeline_pass *pass);

/* Enqueues a pass in the order of `stream`, which is on one of the pipeline's devices. The arrays
 * must be pinned, and `progress` and `trace` NULL. Passes of one pipeline follow each other by
 * themselves, on any streams, so one may read what the one before wrote. The application must keep
 * replays apart from the pipeline's other passes, and end a recording before the next live pass. */
WEFT_API weft_status weft_pipeline_enqueue(weft_pipeline *pipeline, const weft_pipeline_pass *pass,
                                           weft_stream *stream);

/* Fills `info`, which the caller has initialised with WEFT_INIT. */
WEFT_API weft_status weft_pipeline_get_info(const weft_pipeline *pipeline,
                                            weft_pipeline_info *info);

#ifdef __cplusplus
}
#endif
#endif
