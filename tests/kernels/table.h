/* What the conformance suite needs from a back end's own toolchain: kernels, and the objects that
 * an application would make without weft. Each back end has a module that fills this table,
 * tests/lib/weft-test-BACKEND.so, but for those whose kernels are host functions. */
#ifndef WEFT_TESTS_KERNELS_TABLE_H
#define WEFT_TESTS_KERNELS_TABLE_H

#include "barrier/step.h"
#include "pipeline/blend.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each object is on the context's first device. NULL or false stands for a failure. */
typedef struct native_objects {
    void *(*create_stream)(weft_context *context); /* for weft_stream_wrap */
    bool (*destroy_stream)(void *stream);
    void *(*create_event)(weft_context *context); /* for weft_event_wrap */
    bool (*finish_event)(void *event);            /* waits for it, and destroys it */
    void *(*allocate)(weft_context *context, size_t bytes);
    bool (*read)(weft_context *context, void *host, const void *device, size_t bytes);
    bool (*release)(weft_context *context, void *device);
} native_objects;

/* The application's own capture of a native stream. */
typedef struct native_capture {
    bool (*begin)(void *stream);
    void *(*end)(void *stream);
    bool (*launch)(void *graph, void *stream);
    bool (*destroy)(void *graph);
} native_capture;

enum { UNSHAREABLE_BYTES = 2 << 20 };

typedef struct test_kernels {
    /* Each enqueues the kernel of its header, and is true on success. */
    bool (*launch_step)(step taken, weft_stream *stream);
    bool (*launch_blend)(const blend *task, weft_stream *stream);

    /* The rest is optional: a test that needs what is missing is skipped. */
    const native_objects *objects;
    const native_capture *capture;
    /* Launches a kernel that this process has not launched before, for up to 8 calls. */
    bool (*launch_unused)(weft_stream *stream);
    /* Makes the calls that wait for an idle device, and stall the runtime meanwhile. */
    bool (*stall)(void);
    /* UNSHAREABLE_BYTES of device memory that IPC can't open, which last as long as the process.
     * Each kind below `unshareable_kinds` comes from another allocator. */
    void *(*allocate_unshareable)(int kind);
    int unshareable_kinds;
    uint64_t (*free_device_bytes)(void); /* on the current device */
    bool keeps_buffers_private;          /* peers write plain device memory only through a ring */
    bool has_default_stream;             /* weft_stream_wrap takes NULL */
    bool only_gpus;                      /* no device of this back end is a CPU */
} test_kernels;

/* The one symbol that a module exports. */
WEFT_API const test_kernels *test_kernels_entry(void);

/* The table of the back end under test. */
const test_kernels *backend_kernels(void);

/* Whether its kernels are host functions, and whether its first device is a GPU. */
bool backend_runs_host_kernels(void);
bool backend_has_gpu(void);

#ifdef __cplusplus
}
#endif
#endif
