/* The strict back end: CUDA's rules, and none of its mercy, around the CPU back end's streams and
 * kernels. It holds a private copy of the library's objects, so its slots fail with WEFT_FAIL. */
#ifndef WEFT_STRICT_H
#define WEFT_STRICT_H

#include "backend/transfer.h"
#include "cpu/cpu.h"
#include "strict/control.h"

/* How long a call may wait for work that should be about to end. */
#define STRICT_PATIENCE_SECONDS 30

/* ---- settings.c ---- */

typedef enum strict_peers {
    STRICT_PEERS_FULL,
    STRICT_PEERS_PARTIAL,
    STRICT_PEERS_NONE
} strict_peers;

typedef enum strict_option {
    STRICT_PIN,
    STRICT_RECORDINGS,
    STRICT_SHARING,
    STRICT_COHERENT,
    STRICT_BARRIER,
    STRICT_JUNCTION,
    STRICT_TRANSFER,
    STRICT_TRANSFER_KERNEL,
    STRICT_AWAIT,
    STRICT_BLAS_STATE,
    STRICT_GEMM,
    STRICT_OPTIONS
} strict_option;

/* What sets a real machine apart from the ideal one. */
typedef enum strict_trait {
    STRICT_PCIE,    /* no NVLink joins the GPUs */
    STRICT_NO_UUID, /* every GPU's is "GPU-XX", as on ROCm; each has a PCI address */
    STRICT_LOSSY,   /* what goes between an odd and an even GPU vanishes, and every call succeeds */
    STRICT_HIDDEN,  /* a rank sees and opens only its own GPU, as under Slurm's device cgroups */
    STRICT_POOL,    /* the application's device memory is from cudaMallocAsync */
    STRICT_QUEUES,  /* streams share four hardware queues, as on ROCm */
    STRICT_TRAITS
} strict_trait;

typedef struct strict_settings {
    uint64_t seed, delay_microseconds, failing_call;
    int devices;
    int first_gpu; /* the one that this process sees as device 0 */
    strict_peers peers;
    bool lacks[STRICT_OPTIONS];
    bool machine[STRICT_TRAITS];
} strict_settings;

/* From the WEFT_STRICT_* variables, which are read once. */
const strict_settings *strict_get_settings(void);

/* ---- registry.c ---- */

void strict_tally(strict_resource resource, int change);

/* What a stream's, event's, recording's or BLAS's handle points to. */
typedef struct strict_object {
    strict_resource kind;
    int ordinal;
    void *inner; /* the CPU back end's */
} strict_object;

void *strict_allocate(size_t bytes); /* zeroed, and never NULL */
void strict_enrol(strict_object *object);
void strict_retire(strict_object *object);

/* The live object of a handle. Anything else is a violation, and so is another device than the one
 * that it was made on, unless `ordinal` is negative. */
strict_object *strict_find_object(strict_resource kind, const void *handle, int ordinal);

/* ---- faults.c ---- */

/* Every slot that can fail calls one of these, and fails if its turn has come. */
weft_status strict_count_call(const char *name);
weft_status strict_query(const char *name, weft_status (*query)(weft_native, bool *),
                         const strict_object *object, bool *done);

/* ---- devices.c ---- */

typedef enum strict_kernel_set {
    STRICT_BARRIER_KERNELS = 1,
    STRICT_TRANSFER_KERNELS = 2,
    STRICT_HALO_KERNELS = 4,
    STRICT_REDUCE_KERNELS = 8
} strict_kernel_set;

#define STRICT_DEVICE_BYTES ((uint64_t)8 << 30)

/* Counts the call, and refuses an unknown device. */
weft_status strict_enter_device(const char *name, int ordinal);
int strict_current_device(void);
/* The number by which all processes know a device. */
int strict_gpu(int ordinal);
bool strict_are_peers(int gpu, int other_gpu);
bool strict_is_lossy(int gpu, int other_gpu);
bool strict_has_access(int ordinal, int other);
void strict_load(int ordinal, strict_kernel_set set);
bool strict_is_loaded(int ordinal, strict_kernel_set set);

/* ---- stream.c, task.c, recording.c ---- */

typedef struct strict_stream {
    strict_object object;
    struct strict_stream *next;
    struct strict_queue *queue; /* NULL if it shares none */
    uint64_t seed;
    bool destroyed, began_recording;
} strict_stream;

strict_stream *strict_find_stream(weft_native stream);

static inline weft_native strict_inner(const strict_object *object)
{
    return (weft_native){.handle = object->inner, .ordinal = object->ordinal};
}

bool strict_is_idle(const strict_stream *stream);
bool strict_is_recording(const strict_stream *stream);
void strict_use_launch_cache(weft_native stream);

/* As cudaFree does. */
void strict_await_idle_device(int ordinal);
void strict_await_destroyed_streams(void);

/* Counts the call, and enqueues `body` to run after a delay, on a copy of the argument. */
weft_status strict_enqueue(const char *name, weft_native stream, void (*body)(void *),
                           const void *argument, size_t bytes);

/* Inside a body: its next seeded number, and a delay of seeded length. */
uint64_t strict_draw(void);
void strict_dawdle(void);

/* As strict_reach, for a copy engine: it takes any host memory too and, if `crosses`, the memory of
 * devices that are not peers. */
void *strict_reach_by_engine(const void *address, uint64_t bytes, bool crosses);

/* As strict_reach, for a counter that the kernel polls while others write it. */
void *strict_reach_polled(const void *address, uint64_t bytes);

/* Refuses a call that spoils a recording, and spoils it. */
weft_status strict_refuse_if_thread_records(const char *name);
weft_status strict_refuse_if_stream_records(const char *name, weft_native stream);
weft_status strict_spoil_on_failure(weft_status status);
void strict_close_recording(strict_stream *stream);

/* ---- queues.c ---- */

struct strict_queue *strict_join_queue(int ordinal, bool urgent);
void strict_leave_queue(struct strict_queue *queue);

/* What is enqueued between these runs after all that is in the stream's hardware queue, and before
 * all that follows there. A marker is a packet with nothing in it. */
void strict_begin_packet(const strict_stream *stream);
void strict_end_packet(const strict_stream *stream);
void strict_add_marker(const strict_stream *stream);

/* ---- kernels.c ---- */

/* As strict_enqueue, for a kernel that must have been loaded. */
weft_status strict_launch_loaded(const char *name, strict_kernel_set set, weft_native stream,
                                 void (*body)(void *), const void *argument, size_t bytes);
void strict_reach_watchdog(weft_polling *polling);

/* ---- The slots ---- */

extern const weft_backend_devices strict_devices;
extern const weft_backend_memory strict_memory;
extern const weft_backend_sharing strict_sharing;
extern const weft_backend_streams strict_streams;
extern const weft_backend_events strict_events;
extern const weft_backend_recordings strict_recordings;
extern const struct weft_backend_barrier strict_barrier;
extern const struct weft_backend_transfer strict_transfer;
extern const struct weft_backend_halo strict_halo;
extern const struct weft_backend_reduce strict_reduce;
extern const struct weft_backend_tensor strict_tensor;

#endif
