/* The baselines: what users write with MPI or NCCL alone. */
#include "pingpong/pingpong.h"

#include <limits.h>
#include <string.h>

enum { DATA_TAG = 1 };

/* MPI counts are ints, so a long message goes as doubles. */
typedef struct counted {
    int count;
    MPI_Datatype type;
} counted;

static counted count_of(const pair *pair)
{
    if (pair->datatype && pair->bytes / 4 <= INT_MAX)
        return (counted){(int)(pair->bytes / 4),
                         strcmp(pair->datatype, "mpi_int") != 0 ? MPI_FLOAT : MPI_INT};
    return pair->bytes <= INT_MAX ? (counted){(int)pair->bytes, MPI_BYTE}
                                  : (counted){(int)(pair->bytes / 8), MPI_DOUBLE};
}

static weft_status check_countable(const pair *pair)
{
    if (pair->bytes > INT_MAX && (pair->bytes % 8 || pair->bytes / 8 > INT_MAX))
        return FAIL(WEFT_ERROR_UNSUPPORTED, "one MPI call can't count this many bytes");
    return WEFT_SUCCESS;
}

static weft_status send_plainly(const pair *pair, region from)
{
    counted message = count_of(pair);
    return ranks_result(MPI_Send(from.data, message.count, message.type, pair_peer(pair), DATA_TAG,
                                 pair->traffic.ranks));
}

static weft_status receive_plainly(const pair *pair, region into)
{
    counted message = count_of(pair);
    return ranks_result(MPI_Recv(into.data, message.count, message.type, pair_peer(pair), DATA_TAG,
                                 pair->traffic.ranks, MPI_STATUS_IGNORE));
}

/* Either region may be NULL. */
static weft_status window_plainly(const pair *pair, int window, const region *from,
                                  const region *into)
{
    counted message = count_of(pair);
    MPI_Request requests[2 * MAX_WINDOW];
    int count = 0;
    for (int i = 0; into && i < window; i++)
        TRY(ranks_result(MPI_Irecv(pair_message(pair, *into, i).data, message.count, message.type,
                                   pair_peer(pair), DATA_TAG, pair->traffic.ranks,
                                   &requests[count++])));
    for (int i = 0; from && i < window; i++)
        TRY(ranks_result(MPI_Isend(pair_message(pair, *from, i).data, message.count, message.type,
                                   pair_peer(pair), DATA_TAG, pair->traffic.ranks,
                                   &requests[count++])));
    return ranks_wait(count, requests);
}

static weft_status open_mpi(sender *sender)
{
    TRY(traffic_check_mpi(&sender->pair->traffic));
    return check_countable(sender->pair);
}

static weft_status send_mpi(sender *sender, region from)
{
    return send_plainly(sender->pair, from);
}

static weft_status receive_mpi(sender *sender)
{
    return receive_plainly(sender->pair, sender->pair->inbound);
}

static weft_status window_mpi(sender *sender, bool sends, bool receives)
{
    const pair *pair = sender->pair;
    return window_plainly(pair, pair->window, sends ? &pair->outbound : NULL,
                          receives ? &pair->inbound : NULL);
}

const sender_calls PLAIN_SENDER = {open_mpi, send_mpi, receive_mpi, window_mpi};

static weft_status open_naive(sender *sender)
{
    const pair *pair = sender->pair;
    TRY(check_countable(pair));
    TRY(traffic_allocate_staging(&pair->traffic, pair->bytes, &sender->staged_in));
    return traffic_allocate_staging(&pair->traffic, pair->mode == MODE_BIBW ? pair->bytes : 0,
                                    &sender->staged_out);
}

static weft_status send_naive(sender *sender, region from)
{
    TRY(traffic_copy(&sender->pair->traffic, sender->staged_in, from, true));
    return send_plainly(sender->pair, sender->staged_in);
}

static weft_status receive_naive_into(sender *sender, region into)
{
    TRY(receive_plainly(sender->pair, sender->staged_in));
    return traffic_copy(&sender->pair->traffic, into, sender->staged_in, true);
}

static weft_status receive_naive(sender *sender)
{
    return receive_naive_into(sender, sender->pair->inbound);
}

static weft_status swap_naive(sender *sender, region from, region into)
{
    const pair *pair = sender->pair;
    TRY(traffic_copy(&pair->traffic, sender->staged_out, from, true));
    TRY(window_plainly(pair, 1, &sender->staged_out, &sender->staged_in));
    return traffic_copy(&pair->traffic, into, sender->staged_in, true);
}

static weft_status window_naive(sender *sender, bool sends, bool receives)
{
    const pair *pair = sender->pair;
    for (int i = 0; i < pair->window; i++) {
        region from = pair_message(pair, pair->outbound, i);
        region into = pair_message(pair, pair->inbound, i);
        TRY(!receives ? send_naive(sender, from)
            : sends   ? swap_naive(sender, from, into)
                      : receive_naive_into(sender, into));
    }
    return WEFT_SUCCESS;
}

const sender_calls NAIVE_SENDER = {open_naive, send_naive, receive_naive, window_naive};

static weft_status window_nccl(sender *sender, bool sends, bool receives)
{
    const pair *pair = sender->pair;
    nccl_message messages[2 * MAX_WINDOW];
    int count = 0;
    for (int i = 0; i < pair->window; i++) {
        if (sends)
            messages[count++] =
                (nccl_message){pair_message(pair, pair->outbound, i), pair_peer(pair), true};
        if (receives)
            messages[count++] =
                (nccl_message){pair_message(pair, pair->inbound, i), pair_peer(pair), false};
    }
    return traffic_nccl_run(&pair->traffic, messages, count, !traffic_stream(&pair->traffic));
}

/* NCCL connects at the first call in each direction, which is best kept out of a recording. */
static weft_status open_nccl(sender *sender)
{
    const pair *pair = sender->pair;
    TRY(traffic_nccl_open(&pair->traffic));
    sender->timer.gated = traffic_can_gate(&pair->traffic, sender->method, true);
    nccl_message first[] = {{pair_message(pair, pair->outbound, 0), pair_peer(pair), true},
                            {pair_message(pair, pair->inbound, 0), pair_peer(pair), false}};
    return traffic_nccl_run(&pair->traffic, first + !pair_sends(pair),
                            pair_sends(pair) + pair_receives(pair), true);
}

static weft_status move_by_nccl(const pair *pair, region data, bool sending)
{
    return traffic_nccl_run(&pair->traffic, &(nccl_message){data, pair_peer(pair), sending}, 1,
                            !traffic_stream(&pair->traffic));
}

static weft_status send_nccl(sender *sender, region from)
{
    return move_by_nccl(sender->pair, from, true);
}

static weft_status receive_nccl(sender *sender)
{
    return move_by_nccl(sender->pair, sender->pair->inbound, false);
}

const sender_calls NCCL_SENDER = {open_nccl, send_nccl, receive_nccl, window_nccl};
