/* Messages between two ranks, for `weft pingpong` and `weft osu`. */
#ifndef TOOL_PINGPONG_H
#define TOOL_PINGPONG_H

#include "traffic/traffic.h"

#include <weft/channel.h>

#define MAX_MESSAGE_BYTES ((uint64_t)1 << 40)

enum { MAX_WINDOW = 512 };

typedef enum pair_mode { MODE_LATENCY, MODE_BW, MODE_BIBW } pair_mode;

extern const char *const MODE_NAMES[];

/* One workload. An operation is a round trip, or a window of messages. */
typedef struct pair {
    traffic traffic;
    int side;           /* this rank in `traffic.ranks`, which are the two: 0 sends first */
    int partner;        /* the other one, in the world and in `traffic.communicator` */
    bool is_one_of_all; /* its params say which pair it is */
    pair_mode mode;
    bool increment;
    bool is_mixed; /* host memory at one rank, and device memory at the other */
    uint64_t bytes;
    int window;
    bool has_many_buffers;    /* each message of a window has its own part of the regions */
    const char *datatype;     /* "mpi_int" or "mpi_float" for plain MPI to send; NULL for bytes */
    int operations, warm_ups; /* in a sample, and before the first; 0 to go by the clock */
    uint32_t omitted;
    int repeats;
    region outbound, inbound;
} pair;

typedef weft_status pair_work(pair *pair, const void *settings);

/* Calls `work` on ranks 0 and 1, with `traffic` open. Collective over all ranks. */
weft_status pair_run(session *session, traffic_issue issue, const void *settings, pair_work *work);

typedef struct pair_rounds {
    int most;       /* 0 for as many as it takes */
    bool both_ways; /* each pair has a second turn, with its sides swapped */
} pair_rounds;

/* The same on every pair of ranks, in rounds of disjoint pairs. Rank 0 gets all the rows. */
weft_status pair_run_all(session *session, traffic_issue issue, pair_rounds rounds,
                         const void *settings, pair_work *work);

/* Frees the buffers and closes `traffic`. Returns `status`, with its message intact. */
weft_status pair_close(pair *pair, weft_status status);

/* Allocates the buffers for messages of up to `bytes`, where the data now lives. Collective. */
weft_status pair_reserve(pair *pair, uint64_t bytes);

/* Measures the workload that `pair` describes. */
weft_status pair_measure(pair *pair);

/* ---- How a method moves one message, or a window of them ---- */

typedef struct sender {
    const pair *pair;
    int method;
    uint64_t seed;
    traffic_timer timer;
    weft_channel *sending, *receiving;
    weft_route route;
    region staged_out, staged_in;
    const struct sender_calls *calls;
} sender;

typedef struct sender_calls {
    weft_status (*open)(sender *sender);
    weft_status (*send)(sender *sender, region from);
    weft_status (*receive)(sender *sender);
    /* A window of messages from `outbound`, a window into `inbound`, or both at once. */
    weft_status (*window)(sender *sender, bool sends, bool receives);
} sender_calls;

extern const sender_calls PLAIN_SENDER, NAIVE_SENDER, NCCL_SENDER, LIBRARY_SENDER;
extern const method_calls PAIR_CALLS;

/* The buffer of message `index` of a window, in `outbound` or `inbound`. */
static inline region pair_message(const pair *pair, region whole, int index)
{
    return region_part(whole, pair->has_many_buffers ? (uint64_t)index * pair->bytes : 0,
                       pair->bytes);
}

static inline int pair_peer(const pair *pair)
{
    return 1 - pair->side;
}

static inline bool pair_sends(const pair *pair)
{
    return pair->mode != MODE_BW || pair->side == 0;
}

static inline bool pair_receives(const pair *pair)
{
    return pair->mode != MODE_BW || pair->side == 1;
}

#endif
