/* A path says where a link's data lies on its way. Each is one file, and one row of table.c.
 * Nothing outside this folder names a path. */
#ifndef WEFT_TRANSPORT_PATH_H
#define WEFT_TRANSPORT_PATH_H

#include "transport/exec/executor.h"
#include "transport/nccl/comm.h"

enum { WEFT_MAX_PATHS = 8 };

/* A bit for each row of the table. */
typedef unsigned weft_path_mask;

/* What two ranks have found out about each other's device memory. Both know the same. */
typedef enum weft_peer_access {
    WEFT_ACCESS_UNKNOWN,
    WEFT_ACCESS_WORKS,
    WEFT_ACCESS_REFUSED, /* a handle does not open */
    WEFT_ACCESS_LOSSY    /* the peer-write probe has failed */
} weft_peer_access;

/* What one end of a link tells the other. */
typedef struct weft_end {
    uint64_t bytes, signature;
    uint64_t excluded_paths;
    weft_path path;
    weft_peer_access access;
    weft_nccl_offer nccl;
    char backend[8];
    bool on_device;
    bool same_node;
    bool has_other_gpu, across_pcie; /* as in weft_peer */
    bool registered; /* it receives into one buffer, which another process can map */
    bool recordable; /* it insists on that */
    bool polls; /* its kernels may poll: the back end has one, and the GPU is not time-sliced */
    bool gpu_aware_mpi, mpi_in_background;
    bool posts_whole; /* it may post a whole message to MPI, and then leave for a while */
    bool has_kernel, can_share, can_pin; /* the back end's optional slots */
    bool varies;                         /* each message has its own length */
    bool packs, single_buffered;         /* as in weft_link_request */
} weft_end;

typedef struct weft_ends {
    weft_end sender, receiver;
    bool is_sender; /* which of them this rank is */
} weft_ends;

static inline const weft_end *weft_own_end(const weft_ends *ends)
{
    return ends->is_sender ? &ends->sender : &ends->receiver;
}

static inline const weft_end *weft_other_end(const weft_ends *ends)
{
    return ends->is_sender ? &ends->receiver : &ends->sender;
}

/* How a path would serve a link. */
typedef struct weft_link_plan {
    /* These must come out the same on both ranks. */
    const char *obstacle; /* why it can't; or NULL, and then the rest is set */
    const char *drawback; /* why "auto" passes over it; or NULL */
    bool needs_no_tuning; /* no later path can be faster */
    bool zero_copy;       /* the sender writes into the receiver's buffer */
    bool fused;           /* the plan's own kernels run the ports */
    /* A GPU-aware MPI calls the runtime at both ends, and may wait for an idle device. So no stream
     * may be waiting for this rank's host meanwhile. */
    bool mpi_uses_gpu;
    bool trusts_peer_access; /* someone else, such as MPI, may use it without a probe */
    uint32_t header_bytes;   /* that travel before each message, in one piece with it */
    weft_ring ring;

    /* These are for this rank's end. */
    const weft_executor *on_stream, *on_host; /* the second may be NULL */
    bool stream_moves_data;                   /* otherwise the stream only waits for the host */
} weft_link_plan;

/* What an end hands the other during the handshake. A path uses the fields that it needs. */
typedef struct weft_link_handles {
    weft_ring ring;
    weft_share_handle segment, watchdog, device, buffer;
    uint64_t buffer_offset;
    uint64_t nccl_identity;
    weft_nccl_id nccl_id;
    uint32_t nccl_link;
    int tag;
    bool has_device;
} weft_link_handles;

typedef enum weft_probe_step { WEFT_PROBE_WRITE, WEFT_PROBE_READ } weft_probe_step;

/* None of the slots talks to the peer. The handshake does that, between them. */
typedef struct weft_path_type {
    weft_path id; /* below 64, for the mask of excluded paths */
    const char *name;
    bool within_node;
    bool recordable;          /* if kernels run both ends */
    bool prefers_host_memory; /* for memory that can serve as either kind */
    uint64_t rivals;          /* the ids that it is measured against if it comes first; 0 for all */
    int retries;              /* of a handshake in which the back end failed */

    /* Both are pure. The first is optional: it says what is wrong with one end, if anything. */
    const char *(*check_end)(const weft_end *end);
    weft_link_plan (*plan)(const weft_ends *ends, bool allows_zero_copy);

    /* Allocates this end's memory, and fills in what the peer needs to reach it. */
    weft_status (*set_up)(weft_link *link, weft_link_handles *mine);
    /* Opens the peer's memory, and points the link's two ports at their counters and slots. */
    weft_status (*connect)(weft_link *link, const weft_link_handles *theirs);

    /* The rest is optional. The last three also follow a handshake that failed at any point. */

    /* Shows that writes arrive, on the first link to each peer. Both ends write, then both read. */
    weft_status (*probe)(weft_link *link, weft_probe_step step);
    /* Closes the peer's memory. */
    void (*disconnect)(weft_link *link);
    /* Whether the peer has yet to do that with this end's. */
    bool (*is_open_at_peer)(const weft_link *link);
    /* Frees what the path holds, apart from the link's local and device blocks. */
    void (*release)(weft_link *link);
} weft_path_type;

extern const weft_path_type weft_ipc_path, weft_ipc_host_path, weft_shm_path, weft_mpi_path,
    weft_staged_path, weft_nccl_path;

/* The table, best first. NULL past its end. */
const weft_path_type *weft_path_at(size_t row);

/* NULL for WEFT_PATH_AUTO, or an unknown value. */
const weft_path_type *weft_path_find(weft_path id);

/* Whether a link might take NCCL, which is too large to load for nothing. */
bool weft_nccl_is_wanted(const weft_communicator *communicator, weft_path asked, bool recordable,
                         bool leaves_node);

/* The path's own plan, after the checks that all paths share. */
weft_link_plan weft_path_plan(const weft_path_type *path, const weft_ends *ends,
                              bool allows_zero_copy);

#endif
