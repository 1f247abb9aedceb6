/* What every primitive builds on: status, context, memory, streams, events and recordings.
 *
 * Rules for the whole API:
 * - A call that can fail returns a weft_status, and writes its outputs only on success.
 * - The object comes first, a count follows its array, and the stream and then the outputs come
 *   last. A `_get_` function fills in a struct or value of the caller's.
 * - `_enqueue` returns once the work is queued, and `_run` once it is done.
 * - weft keeps no pointer into a struct of options, and takes over none of the caller's memory,
 *   streams or communicators. A string that it returns belongs to the object that it describes.
 * - Destroy functions accept NULL, and may come in any order. They never cancel work, and return
 *   once it is done or has stood still for the timeout.
 * - A context may be used from several threads at once; any other object from one at a time.
 * - The calling thread's current GPU is the same after a call as before.
 * - `device` always means a logical device: an index into the context's device list. */
#ifndef WEFT_CORE_H
#define WEFT_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 1
#define WEFT_VERSION_PATCH 0

#define WEFT_API __attribute__((visibility("default")))

/* Initialises a struct that starts with `size`. Every other field becomes zero, which always
 * stands for its default. Later releases only append fields, and `size` tells them which ones the
 * caller knows:  weft_context_options options = WEFT_INIT(weft_context_options); */
/* clang-format off */
#ifdef __cplusplus
#define WEFT_INIT(type) [] { type value{}; value.size = sizeof value; return value; }()
#else
#define WEFT_INIT(type) {.size = sizeof(type)}
#endif
/* clang-format on */

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ---- */

typedef enum weft_status {
    WEFT_SUCCESS = 0,
    WEFT_ERROR_INVALID = 1,     /* a bad argument, or a call at the wrong time */
    WEFT_ERROR_UNSUPPORTED = 2, /* a valid request that this machine or back end can't serve */
    WEFT_ERROR_MEMORY = 3,      /* out of host, pinned or device memory */
    WEFT_ERROR_BACKEND = 4,     /* the back end is missing, or its runtime failed */
    WEFT_ERROR_SYSTEM = 5,      /* the operating system refused */
    WEFT_ERROR_MPI = 6,         /* an MPI call failed */
    WEFT_ERROR_TIMEOUT = 7,     /* a wait passed its deadline */
    WEFT_ERROR_MISMATCH = 8,    /* ranks described the same plan differently */
    WEFT_ERROR_CALLBACK = 9     /* the application's callback reported a failure */
} weft_status;

/* The library's version, as "major.minor.patch". */
WEFT_API const char *weft_version(void);

/* A fixed, short name for `status`. */
WEFT_API const char *weft_status_name(weft_status status);

/* The cause of this thread's latest failure. Valid until the thread's next weft call. */
WEFT_API const char *weft_error_message(void);

/* ---- Context ---- */

typedef struct weft_context weft_context;

#define WEFT_MAX_DEVICES 1024
#define WEFT_NO_TIMEOUT (-1.0)

typedef struct weft_context_options {
    size_t size;
    /* "cpu", "cuda", "hip", "sycl", or "auto": the first of those with a GPU, else "cpu".
     * Default: $WEFT_BACKEND, else "auto". */
    const char *backend;
    /* The back end's ordinal for each logical device; one may appear several times. The CPU back
     * end takes any ordinal below WEFT_MAX_DEVICES. Default: every GPU once, or one CPU device. */
    const int *devices;
    size_t device_count;
    /* Seconds without progress after which a wait gives up, in kernels too, or WEFT_NO_TIMEOUT.
     * Default: $WEFT_TIMEOUT, else 300. */
    double timeout;
    /* An absolute path. Default: $WEFT_PLUGIN_DIRECTORY, else "weft" beside the library. */
    const char *plugin_directory;
} weft_context_options;

typedef struct weft_device_info {
    size_t size;
    int ordinal;       /* the back end's own number for the device, as cudaSetDevice takes it */
    int compute_units; /* multiprocessors, or the cores that this process may use */
    uint64_t memory_bytes;
    char name[128];
    char uuid[48];        /* equal in all processes that see this GPU; empty on the CPU */
    char pci_address[24]; /* "0000:3b:00.0"; empty on the CPU */
    bool is_gpu;
    bool runs_processes_together; /* false if processes that share it take turns (no MPS) */
} weft_device_info;

/* Loads a back end and lists its devices. `options` may be NULL. */
WEFT_API weft_status weft_context_create(const weft_context_options *options,
                                         weft_context **context);

/* Also frees whatever is left of the context's weft_memory_allocate memory, once the last object
 * that was made from it is gone too. */
WEFT_API void weft_context_destroy(weft_context *context);

/* Changes the timeout, as around a checkpoint: to `seconds`, to WEFT_NO_TIMEOUT, or with 0 back to
 * the one that the context was created with. It applies to queued and recorded work, and to waits
 * that are under way, which keep the share of it that they had left. Any thread may call it. */
WEFT_API weft_status weft_context_set_timeout(weft_context *context, double seconds);

/* The back end in use, and why "auto" passed over the ones before it (else ""). The context owns
 * both strings. */
WEFT_API const char *weft_context_backend(const weft_context *context);
WEFT_API const char *weft_context_backend_reason(const weft_context *context);

WEFT_API int weft_context_device_count(const weft_context *context);

/* Fills `info`, which the caller has initialised with WEFT_INIT. */
WEFT_API weft_status weft_context_get_device_info(const weft_context *context, int device,
                                                  weft_device_info *info);

/* Whether work on `device` can address the memory of `peer`. Turns that access on if it can.
 * The first call for two GPUs tries it, which may wait for their work. If it can't, as when writes
 * don't arrive, weft_error_message says why. */
WEFT_API weft_status weft_context_enable_peer_access(weft_context *context, int device, int peer,
                                                     bool *possible);

/* ---- Streams and events ---- */

typedef struct weft_stream weft_stream;
typedef struct weft_event weft_event;

/* A new in-order stream. It does not synchronise with the vendor's default stream. Under NVIDIA's
 * MPS, this needs 16 MiB of free device memory. */
WEFT_API weft_status weft_stream_create(weft_context *context, int device, weft_stream **stream);

/* Wraps the application's cudaStream_t or hipStream_t (NULL is the default stream), which must be
 * on `device` and outlive the wrapper. For SYCL, `native` points to an in-order sycl::queue in its
 * platform's default context, as weft_stream_native's result does; another fails when it is used.
 */
WEFT_API weft_status weft_stream_wrap(weft_context *context, int device, void *native,
                                      weft_stream **stream);

/* Work that is still queued completes. A wrapped stream stays the application's. */
WEFT_API void weft_stream_destroy(weft_stream *stream);

/* The vendor's handle, to launch kernels on; the logical device; and the owning context. */
WEFT_API void *weft_stream_native(const weft_stream *stream);
WEFT_API int weft_stream_device(const weft_stream *stream);
WEFT_API weft_context *weft_stream_context(const weft_stream *stream);

/* Blocks until the stream is idle, or no plan's work has moved for the timeout. While any plan of
 * the context holds an error, returns that error; and once, an error that a destroyed plan had not
 * reported. Use this, not the vendor's call, before trusting a plan's data. */
WEFT_API weft_status weft_stream_synchronize(weft_stream *stream);

/* Enqueues `function` to run on a host thread, which is how kernels are launched on the CPU back
 * end. It gets a copy of the `bytes` bytes at `argument`, or `argument` itself if `bytes` is 0. It
 * must call neither weft nor the GPU's runtime. A GPU recording can only hold the uncopied form. */
WEFT_API weft_status weft_stream_call(weft_stream *stream, void (*function)(void *argument),
                                      const void *argument, size_t bytes);

/* Makes later work on `stream` wait for what `event` holds now; for nothing if never recorded. */
WEFT_API weft_status weft_stream_wait(weft_stream *stream, weft_event *event);

typedef enum weft_event_kind {
    WEFT_EVENT_ORDERING = 0,
    WEFT_EVENT_TIMING = 1 /* also keeps the time, which costs microseconds on a GPU */
} weft_event_kind;

WEFT_API weft_status weft_event_create(weft_context *context, int device, weft_event_kind kind,
                                       weft_event **event);

/* Wraps the application's cudaEvent_t or hipEvent_t, which must outlive the wrapper. For SYCL,
 * `native` points to a sycl::event, which weft_event_record assigns to. */
WEFT_API weft_status weft_event_wrap(weft_context *context, int device, void *native,
                                     weft_event **event);
WEFT_API void weft_event_destroy(weft_event *event);
WEFT_API void *weft_event_native(const weft_event *event);

/* Makes `event` hold the work now queued on `stream`. Both must be on the same device. */
WEFT_API weft_status weft_event_record(weft_event *event, weft_stream *stream);

/* Blocks as weft_stream_synchronize does, until the event's work is done. */
WEFT_API weft_status weft_event_synchronize(weft_event *event);

/* The time between two completed timing events of one device. */
WEFT_API weft_status weft_event_elapsed(weft_event *start, weft_event *stop, double *seconds);

/* ---- Memory ---- */

typedef enum weft_memory_kind {
    WEFT_MEMORY_HOST = 0,   /* pageable. Ranks on the node can write straight into weft's own. */
    WEFT_MEMORY_PINNED = 1, /* page-locked, and mapped on every device at the same address */
    WEFT_MEMORY_DEVICE = 2
} weft_memory_kind;

/* Uninitialised memory, aligned to 256 bytes. `device` is the one that holds it or, for host
 * memory, will use it. Zero bytes give NULL. Host memory is a shared mapping: a child made by fork
 * shares it. */
WEFT_API weft_status weft_memory_allocate(weft_context *context, weft_memory_kind kind, int device,
                                          uint64_t bytes, void **pointer);

/* Frees what weft_memory_allocate gave, or NULL. Queued work must no longer use it. */
WEFT_API weft_status weft_memory_free(weft_context *context, void *pointer);

/* The kind of memory at any address. Managed memory counts as device memory. */
WEFT_API weft_status weft_memory_query(weft_context *context, const void *pointer,
                                       weft_memory_kind *kind);

/* Enqueues a copy between any two kinds of memory, or devices. The ranges must not overlap. With
 * pageable memory the call may block until the stream gets there, or read the source at once: so
 * work that writes a pageable source must have finished.
 *
 * The first copy between two of the context's GPUs probes them. If writes don't arrive, their
 * copies go through the host and can't be recorded. A recording allows no probe, so the next
 * synchronize makes it, and fails if the recorded copy loses its data. */
WEFT_API weft_status weft_memory_copy(void *target, const void *source, uint64_t bytes,
                                      weft_stream *stream);

/* Enqueues setting every byte of device memory to `value`. It is the stream's own device's, or that
 * of a peer for which weft_context_enable_peer_access has said `possible`. */
WEFT_API weft_status weft_memory_set(void *target, uint8_t value, uint64_t bytes,
                                     weft_stream *stream);

/* ---- Recordings ---- */

typedef struct weft_recording weft_recording;

/* From here to weft_recording_end, work enqueued on `stream` is recorded and not run: as a graph
 * on a GPU, as a list on the CPU. Another stream joins the recording by waiting for an event
 * recorded in it, and `stream` must in turn wait for that stream before the end. */
WEFT_API weft_status weft_recording_begin(weft_stream *stream);

/* Ends the recording on the thread that began it. The streams run normally again even on error. */
WEFT_API weft_status weft_recording_end(weft_stream *stream, weft_recording **recording);

/* Enqueues the recorded work, whose plans and memory must still exist, with one launch. A plan
 * does not see its replays: finish them before destroying it, or using it off this stream. */
WEFT_API weft_status weft_recording_replay(weft_recording *recording, weft_stream *stream);

/* Its replays must have finished. */
WEFT_API void weft_recording_destroy(weft_recording *recording);

#ifdef __cplusplus
}
#endif
#endif
