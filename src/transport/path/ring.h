/* The rings that paths choose from. Pure code. */
#ifndef WEFT_TRANSPORT_RING_H
#define WEFT_TRANSPORT_RING_H

#include "transport/path/path.h"

#define WEFT_KIB ((uint64_t)1 << 10)
#define WEFT_MIB ((uint64_t)1 << 20)

/* Small chunks let the two ends overlap sooner; large ones spread the cost of each signal. */
typedef struct weft_ring_shape {
    uint64_t least_chunk, most_chunk;
    uint32_t most_lanes;
} weft_ring_shape;

/* For an end that runs stream memory operations, where each chunk costs three calls of the runtime.
 */
#define WEFT_MEMOPS_SHAPE ((weft_ring_shape){512 * WEFT_KIB, 2 * WEFT_MIB, 4})

/* The most that one MPI call moves, since its counts are ints. */
#define WEFT_MPI_PIECE_BYTES (1024 * WEFT_MIB)

static inline uint64_t weft_count_parts(uint64_t whole, uint64_t part)
{
    return whole / part + (whole % part != 0);
}

/* The ring of a message in that many chunks, with its slots aligned. */
weft_ring weft_ring_of(uint64_t bytes, uint64_t chunks, uint32_t lanes, uint32_t depth);

/* Cuts the message into chunks. */
weft_ring weft_ring_chunked(const weft_ends *ends, weft_ring_shape shape);

/* Two slots of a whole message each, for kernels that pack. */
static inline weft_ring weft_ring_fused(uint64_t bytes)
{
    return weft_ring_of(bytes, 1, 1, 2);
}

/* The receiver's buffer as the only slot. */
static inline weft_ring weft_ring_zero_copy(uint64_t bytes)
{
    return (weft_ring){bytes, bytes, 1, 1, 0};
}

static inline uint64_t weft_ring_bytes(const weft_ring *ring)
{
    return ring->chunk_bytes * ring->lanes * ring->depth;
}

/* On a path where each end runs a kernel if it may poll: whether either moves data without one. */
static inline bool weft_ends_use_memops(const weft_ends *ends)
{
    return (ends->sender.on_device && !ends->sender.polls) ||
           (ends->receiver.on_device && !ends->receiver.polls);
}

/* And what runs this end's stream. */
static inline const weft_executor *weft_stream_executor(const weft_ends *ends)
{
    return weft_own_end(ends)->polls ? &weft_kernel_executor : &weft_memops_executor;
}

#endif
