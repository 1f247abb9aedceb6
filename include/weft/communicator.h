/* The ranks that channels, halos and rank barriers connect. Link with libweft-mpi. */
#ifndef WEFT_COMMUNICATOR_H
#define WEFT_COMMUNICATOR_H

#include <mpi.h>
#include <weft/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_communicator weft_communicator;

/* How data gets from one rank to another. */
typedef enum weft_path {
    WEFT_PATH_AUTO = 0,     /* $WEFT_PATH if set, else the fastest that works */
    WEFT_PATH_IPC = 1,      /* on a node: a kernel writes into the peer, and signals there */
    WEFT_PATH_IPC_HOST = 2, /* the same with signals in host memory, for a time-sliced GPU */
    WEFT_PATH_SHM = 3,      /* on a node: through shared host memory */
    WEFT_PATH_MPI = 4,      /* MPI on the buffer itself; device memory needs a GPU-aware MPI */
    WEFT_PATH_STAGED = 5,   /* MPI on chunks, through pinned memory; works everywhere */
    WEFT_PATH_NCCL = 6      /* NCCL or RCCL on device memory; both ranks must keep to one order */
} weft_path;

/* "auto", "ipc", "ipc-host", "shm", "mpi", "staged" or "nccl"; NULL for any other value. */
WEFT_API const char *weft_path_name(weft_path path);

typedef enum weft_override {
    WEFT_OVERRIDE_NONE = 0,
    WEFT_OVERRIDE_YES = 1,
    WEFT_OVERRIDE_NO = 2
} weft_override;

typedef struct weft_communicator_options {
    size_t size;
    /* Whether MPI takes device memory. Default: $WEFT_GPU_AWARE_MPI (0 or 1), else MPI's word. */
    weft_override gpu_aware_mpi;
    /* Whether this rank takes turns on its GPU with other processes, so that kernels should not
     * poll. Default: $WEFT_TIME_SLICED (0 or 1), else whether ranks share the GPU without MPS. */
    weft_override time_sliced;
    /* Paths never to use, as a sum of 1 << path. $WEFT_EXCLUDE_PATHS ("ipc,shm") adds to it. */
    uint64_t excluded_paths;
    /* Whether "auto" considers NCCL between nodes for every plan, and not only for those that ask
     * to be recordable. Default: $WEFT_ALLOW_NCCL (0 or 1), else no. */
    weft_override allow_nccl;
    /* A file that keeps what "auto" has measured for later jobs. Rank 0 reads it here, and writes
     * it in weft_communicator_destroy. Default: $WEFT_TUNING_FILE, else none. */
    const char *tuning_file;
} weft_communicator_options;

typedef struct weft_communicator_info {
    size_t size;
    int rank, rank_count;
    int node_rank, node_rank_count;
    int device;          /* the logical device that this rank uses */
    int ranks_on_device; /* this rank included; 1 on the CPU */
    /* Why gpu_aware_mpi is what it is. The communicator owns the text. */
    const char *gpu_aware_evidence;
    bool gpu_aware_mpi;
    bool time_sliced;
    bool mpi_in_background; /* MPI_THREAD_MULTIPLE lets weft's thread call MPI */
} weft_communicator_info;

/* As a device: the rank's number on its node, modulo the context's device count. */
#define WEFT_DEVICE_BY_RANK (-1)

/* Collective over `comm`, an intracommunicator, which weft duplicates with its topology. Fails on
 * every rank if it fails on one. `options` may be NULL.
 *
 * Plans are created on a communicator by one thread at a time. Creating and destroying them may
 * wait for the work that is queued on the device. For MPI's thread level, every call on the
 * communicator or one of its plans counts as a call of MPI. */
WEFT_API weft_status weft_communicator_create(weft_context *context, int device, MPI_Comm comm,
                                              const weft_communicator_options *options,
                                              weft_communicator **communicator);

/* Collective, unless MPI has been finalized. Plans that are left keep working, and the last of them
 * frees it; the duplicate of `comm` then stays until MPI_Finalize. */
WEFT_API void weft_communicator_destroy(weft_communicator *communicator);

/* Fills `info`, which the caller has initialised with WEFT_INIT. */
WEFT_API weft_status weft_communicator_get_info(const weft_communicator *communicator,
                                                weft_communicator_info *info);

/* The way that a plan's data takes to or from one peer. */
typedef struct weft_route {
    size_t size;
    int peer;
    weft_path path;
    const char *reason;    /* why not another path; the plan owns the text */
    uint64_t buffer_bytes; /* what this end allocated for data on its way */
    bool direct;           /* data lands in the receiver's buffer with no copy between */
    bool recordable;       /* it can be part of a recording, or of a stream capture */
    bool blocks;           /* a call with a stream drives the transfer itself, and so waits */
} weft_route;

#ifdef __cplusplus
}
#endif
#endif
