/* The protocol that every path shares, and that kernels and host code both speak.
 *
 * A message is cut into chunks, which are dealt round-robin to lanes. Each lane has a ring of
 * `depth` slots and two counters that only grow: chunks filled, written by the sender, and chunks
 * drained, written by the receiver. A port is one end's view of all this.
 *
 * With a depth of 0 the ring is *zero-copy*: its one slot is the receiver's own buffer. The
 * receiver then raises its counter first, as a clear-to-send, and copies nothing. */
#ifndef WEFT_BACKEND_PORT_H
#define WEFT_BACKEND_PORT_H

#include <weft/core.h>

#if defined(__CUDACC__) || defined(__HIPCC__)
#define WEFT_ANYWHERE __host__ __device__ static inline
#else
#define WEFT_ANYWHERE static inline
#endif

#define WEFT_MAX_LANES 16
#define WEFT_MAX_TOLD_DEPTH 8

typedef struct weft_ring {
    uint64_t bytes;       /* of a message */
    uint64_t chunk_bytes; /* of a slot; the last chunks of a message may be short or empty */
    uint64_t chunks;      /* in a message: a multiple of `lanes`, if a kernel runs either end */
    uint32_t lanes, depth;
} weft_ring;

/* Alone in its cache line, on a GPU too. */
typedef struct weft_counter {
    uint64_t value;
    uint64_t padding[15];
} weft_counter;

/* What a lane remembers between messages. It starts as zero, and lives where the code that runs
 * the port can reach it, so that a recorded kernel carries on counting. */
typedef struct weft_lane {
    uint64_t sequence; /* chunks that this end has finished */
    uint64_t scratch[2];
    /* For launches that can be preempted: see backend/transfer.h. */
    uint64_t message;       /* the last that this lane has finished */
    uint64_t waiting_since; /* the watchdog's clock plus 1, if a wait was cut short; or 0 */
} weft_lane;

typedef struct weft_port {
    weft_ring ring;
    char *slots;
    weft_counter *incoming, *outgoing; /* one a lane: the other end's counters, and this end's */
    weft_lane *lanes;
    /* Set by a kernel whose wait has expired, after which none of the plan's signals anything: what
     * they would send rests on data that never came. Host code goes by the error word. */
    uint64_t *dead;
    uint32_t *error; /* the plan's error word: gets peer + 1 when a wait expires */
    /* If each message has its own length, up to `ring.bytes`: the application's word for it. */
    uint64_t *length;
    uint32_t peer;
    bool sending;
    bool tells_length; /* it has to even without such a word: see weft_told_length */
} weft_port;

WEFT_ANYWHERE bool weft_port_is_zero_copy_receiver(const weft_port *port)
{
    return !port->sending && !port->ring.depth;
}

/* The value that the incoming counter needs before this end may handle a lane's chunk. */
WEFT_ANYWHERE uint64_t weft_port_needs(const weft_port *port, uint64_t sequence)
{
    uint64_t slack = port->sending ? port->ring.depth : 0;
    return sequence < slack ? 0 : sequence + 1 - slack;
}

WEFT_ANYWHERE char *weft_port_slot(const weft_port *port, uint32_t lane, uint64_t sequence)
{
    uint64_t turn = port->ring.depth ? sequence & (port->ring.depth - 1) : 0; /* a power of two */
    return port->slots + (turn * port->ring.lanes + lane) * port->ring.chunk_bytes;
}

/* Where a sender stores the message's bytes, before it raises this counter for a chunk. The ring is
 * at most WEFT_MAX_TOLD_DEPTH deep. */
WEFT_ANYWHERE uint64_t *weft_told_length(weft_counter *filled, uint64_t sequence)
{
    return &filled->padding[sequence % WEFT_MAX_TOLD_DEPTH];
}

/* The bytes of the message that a lane's chunk belongs to, once the chunk is ready. */
WEFT_ANYWHERE uint64_t weft_port_message_bytes(const weft_port *port, uint32_t lane,
                                               uint64_t sequence)
{
    if (!port->length)
        return port->ring.bytes;
    const volatile uint64_t *word =
        port->sending ? port->length : weft_told_length(&port->incoming[lane], sequence);
    return *word;
}

/* Passes that on, before the chunk is signalled: to the receiver, or to its application. */
WEFT_ANYWHERE void weft_port_pass_length(const weft_port *port, uint32_t lane, uint64_t sequence,
                                         uint64_t bytes)
{
    if (port->sending && (port->length || port->tells_length))
        *weft_told_length(&port->outgoing[lane], sequence) = bytes;
    else if (port->length && lane == 0)
        *port->length = bytes;
}

/* The length of the nth chunk of a message of `bytes`. */
WEFT_ANYWHERE uint64_t weft_chunk_length(uint64_t bytes, uint64_t chunk_bytes, uint64_t index)
{
    uint64_t offset = index * chunk_bytes;
    uint64_t left = offset < bytes ? bytes - offset : 0;
    return left < chunk_bytes ? left : chunk_bytes;
}

#endif
