/* What a back end does for channels: run ports on a stream. */
#ifndef WEFT_BACKEND_TRANSFER_H
#define WEFT_BACKEND_TRANSFER_H

#include "backend/backend.h"
#include "backend/guard.h"

enum { WEFT_MAX_MOVES = 2048 }; /* in one launch */

/* So many moves fit a kernel's arguments. */
#define WEFT_INLINE_MOVES 32

/* One message through a port. */
typedef struct weft_move {
    weft_port port;
    char *buffer;
    struct {
        uint8_t workers, tile_bits; /* a tile has 2^tile_bits bytes */
        uint16_t helpers, first_worker, first_helper;
    } share; /* of the kernel's threads, for the back end to fill in */
} weft_move;

/* Limits for any kernel that polls. */
typedef struct weft_polling {
    /* At the address that the kernel can use. NULL on a back end that can't pin it. */
    weft_watchdog_page *watchdog;
    const uint64_t *clock; /* for the deadline of each wait; usually the watchdog's */
    uint32_t blocks;       /* this rank's share of the device: more could starve a peer's kernel */
    uint32_t helpers;      /* blocks in all, if those past the share leave when they have no work */
} weft_polling;

/* How many blocks of a rank's share may wait long for a peer. With half, the ranks on a GPU leave
 * some multiprocessors free for a late one's kernel, which may not start beside a polling block. */
static inline uint32_t weft_waiting_blocks(uint32_t share)
{
    enum { MOST = 64 };
    return share / 2 < MOST ? share / 2 : (uint32_t)MOST;
}

/* In pinned memory. Each holds the number of a launch on one stream. */
typedef struct weft_preemption_words {
    uint64_t reported;   /* by a launch that has waited for a while, or that `reports_start` */
    uint64_t superseded; /* by the host: it launches this one again, and those before it */
} weft_preemption_words;

/* A launch that is superseded leaves when it would have to wait, and frees its hardware queue. The
 * lanes remember how far it got, and a later launch of the same message carries on from there. */
typedef struct weft_preemption {
    weft_preemption_words *words; /* NULL if the launch always runs to its end */
    uint64_t launch, message;     /* both grow, the first on a stream and the second on a port */
    bool follows;                 /* the message before this one may not have finished */
    bool reports_start;
} weft_preemption;

WEFT_ANYWHERE bool weft_lane_is_due(const weft_lane *lane, const weft_preemption *preemption)
{
    return preemption->follows ? lane->message + 1 == preemption->message
                               : lane->message < preemption->message;
}

typedef struct weft_transfer_launch {
    const weft_move *moves;
    uint32_t count;
    const weft_move *table; /* past WEFT_INLINE_MOVES: a copy of `moves` in device memory */
    weft_polling polling;
    weft_preemption preemption;
    bool may_spread; /* a zero-copy send may take shorter tiles, and so more polling blocks */
} weft_transfer_launch;

typedef struct weft_backend_transfer {
    /* Loads this set's kernels. */
    weft_status (*prepare)(int ordinal);
    /* Optional: one kernel that runs all the moves, each as soon as it can. */
    weft_status (*launch)(const weft_transfer_launch *launch, weft_native stream);
    /* Optional: fills in the shares of moves that are about to be copied to a table. */
    void (*share_out)(weft_move *moves, uint32_t count, weft_polling polling);
    /* A counter in pinned memory is set, or waited for until it is at least `value`, without a
     * kernel. The wait has no deadline: the library ends it by raising the counter. `await` is
     * optional if there is no `launch`: a call with a stream then drives the transfer itself. */
    weft_status (*signal)(weft_counter *counter, uint64_t value, weft_native stream);
    weft_status (*await)(weft_counter *counter, uint64_t value, weft_native stream);
    /* Optional, for a back end whose streams NCCL takes; and the file name of its NCCL, if any. */
    weft_status (*guard)(const weft_guard_launch *launch, weft_native stream);
    const char *nccl_library;
} weft_backend_transfer;

#endif
