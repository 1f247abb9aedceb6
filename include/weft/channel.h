/* Channels: messages of one size, or up to it, from one rank to another, in order. Link with
 * libweft-mpi. */
#ifndef WEFT_CHANNEL_H
#define WEFT_CHANNEL_H

#include <weft/communicator.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One rank's end of a channel. */
typedef struct weft_channel weft_channel;

typedef enum weft_direction {
    WEFT_DIRECTION_UNSET = 0, /* refused: there is no default */
    WEFT_DIRECTION_SEND = 1,
    WEFT_DIRECTION_RECEIVE = 2
} weft_direction;

#define WEFT_CHANNEL_MAX_GROUP 2048

typedef struct weft_channel_options {
    size_t size;
    weft_direction direction;
    /* The other end's rank. It may be this one, if the same call creates both ends. With
     * MPI_PROC_NULL there is no other end: nothing is sent, and a receive has no bytes. */
    int peer;
    uint64_t bytes; /* of every message, and the same at both ends; zero is allowed */
    /* Where this end's buffers are; the ends may differ. Ignored if `buffer` is set. */
    weft_memory_kind memory;
    weft_path path; /* the same at both ends */
    /* Optional. On a receiving end it registers the buffer: every message then goes there, and a
     * sender on the node can write straight into it. Free it only after both ends are destroyed. */
    void *buffer;
    bool recordable; /* take a path that can be recorded, or fail */
    /* Optional, at both ends or neither. Each message then has its own length, and `bytes` is the
     * capacity. A send reads the length here and a receive writes it, in the stream's order, as
     * they do the buffer. For device buffers it is in device or pinned memory, and else in the
     * host's. Only one transfer can be started at a time. */
    uint64_t *length;
} weft_channel_options;

/* Creates `count` ends, and waits for each peer to create the matching ones in one call of its
 * own: the nth end that sends to a rank meets that rank's nth end that receives from this one.
 * Other ranks take no part. A mistake or failure on one rank fails the call on its peers too; their
 * other peers may learn of it only from their first transfer. */
WEFT_API weft_status weft_channel_create(weft_communicator *communicator,
                                         const weft_channel_options options[], size_t count,
                                         weft_channel *channels[]);

/* Waits for this end's messages, except replayed ones, but not for the peer's own destroy. */
WEFT_API void weft_channel_destroy(weft_channel *channel);

/* Fills `route`, which the caller has initialised with WEFT_INIT. */
WEFT_API weft_status weft_channel_get_route(const weft_channel *channel, weft_route *route);

/* Sends or receives one message. With a stream on the communicator's device, the transfer is
 * enqueued, and later work on the stream may reuse or read the buffer; the call itself waits only
 * where the route says `blocks`. With a NULL stream, the buffer must be ready, and the call returns
 * when the transfer is done.
 *
 * A send may not finish before its receive begins, so ranks that send to each other use a group.
 * Once a transfer has failed, every call on the channel returns its error. */
WEFT_API weft_status weft_channel_send(weft_channel *channel, const void *buffer,
                                       weft_stream *stream);
WEFT_API weft_status weft_channel_receive(weft_channel *channel, void *buffer, weft_stream *stream);

/* Sends or receives one message on each of up to WEFT_CHANNEL_MAX_GROUP different channels of one
 * communicator. They progress together, so their order does not matter. */
WEFT_API weft_status weft_channel_group(weft_channel *const channels[], void *const buffers[],
                                        size_t count, weft_stream *stream);

/* For host code: starts a send or receive from a buffer that is ready. Several may be in flight;
 * past 1,024 the call waits for the oldest. On device memory, 64 channels can have some at once.
 * As with MPI's requests, progress is certain only within
 * test or wait, on any channel of the communicator. */
WEFT_API weft_status weft_channel_start(weft_channel *channel, void *buffer);

/* Whether, or wait until, every started transfer is done. Only then can a stream be used again. */
WEFT_API weft_status weft_channel_test(weft_channel *channel, bool *done);
WEFT_API weft_status weft_channel_wait(weft_channel *channel);

#ifdef __cplusplus
}
#endif
#endif
