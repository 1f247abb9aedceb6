#include "transport/bootstrap.h"

#include "util/assert.h"

#include <string.h>

typedef struct message {
    weft_failure failure;
    size_t bytes;
    char payload[WEFT_BOOTSTRAP_BYTES - sizeof(weft_failure) - 2 * sizeof(size_t)];
} message;

/* What a rank has heard of the others so far. */
typedef struct agreement {
    weft_failure failure; /* the one that explains the most */
    int rank;
    uint64_t greatest[WEFT_MAX_AGREED_VALUES];
} agreement;

_Static_assert(sizeof(agreement) <= WEFT_BOOTSTRAP_BYTES, "the outbox holds an agreement");

typedef struct exchange {
    int to, from, tag;
    int bytes;
    unsigned timeouts; /* to wait for */
} exchange;

static weft_status give_up(weft_communicator *communicator, int peer)
{
    double timeout = communicator->context->watchdog.timeout;
    if (peer == MPI_ANY_SOURCE)
        return WEFT_FAIL(WEFT_ERROR_TIMEOUT,
                         "timed out after %g s: not every rank made this collective call", timeout);
    int silent = weft_diagnose(communicator, peer, true);
    if (silent >= 0 && silent != peer)
        return WEFT_FAIL(WEFT_ERROR_TIMEOUT,
                         "timed out after %g s: planning waited for rank %d" WEFT_SILENT_RANK,
                         timeout, peer, silent);
    return WEFT_FAIL(WEFT_ERROR_TIMEOUT,
                     "timed out after %g s: rank %d did not make the matching call", timeout, peer);
}

weft_status weft_bootstrap_pause(weft_communicator *communicator, weft_wait *wait, int peer)
{
    weft_progress_poll(communicator, WEFT_CALLER_IN_MPI);
    bool is_over = weft_wait_is_long(wait) && weft_diagnosis_peer_gave_up(communicator);
    return !is_over && weft_wait_pause(wait) ? WEFT_SUCCESS : give_up(communicator, peer);
}

static weft_status finish(weft_communicator *communicator, int code, MPI_Request *request, int peer,
                          unsigned timeouts)
{
    weft_wait wait = weft_watchdog_wait(&communicator->context->watchdog);
    wait.timeouts = timeouts;
    weft_status status = weft_mpi_result(code, "planning");
    for (int done = 0; status == WEFT_SUCCESS && !done;) {
        status = weft_mpi_result(MPI_Test(request, &done, MPI_STATUS_IGNORE), "planning");
        if (status == WEFT_SUCCESS && !done)
            status = weft_bootstrap_pause(communicator, &wait, peer);
    }
    weft_failure_keep(&communicator->broken, status);
    return status;
}

weft_status weft_bootstrap_finish(weft_communicator *communicator, int code, MPI_Request *request)
{
    return finish(communicator, code, request, MPI_ANY_SOURCE, 1);
}

weft_status weft_bootstrap_broadcast(weft_communicator *communicator, void *data, size_t bytes)
{
    WEFT_ASSERT(bytes <= sizeof communicator->inbox);
    MPI_Request request = MPI_REQUEST_NULL;
    memcpy(communicator->inbox, data, bytes);
    int code =
        MPI_Ibcast(communicator->inbox, (int)bytes, MPI_BYTE, 0, communicator->comm, &request);
    WEFT_TRY(weft_bootstrap_finish(communicator, code, &request));
    memcpy(data, communicator->inbox, bytes);
    return WEFT_SUCCESS;
}

static weft_status send_and_receive(weft_communicator *communicator, exchange how, const void *out,
                                    void *in)
{
    WEFT_TRY(weft_communicator_check_mpi(communicator));
    WEFT_TRY(weft_failure_raise(&communicator->broken));
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Request send = MPI_REQUEST_NULL;
    memcpy(communicator->outbox, out, (size_t)how.bytes);
    int code = MPI_Irecv(communicator->inbox, how.bytes, MPI_BYTE, how.from, how.tag,
                         communicator->comm, &receive);
    if (code == MPI_SUCCESS)
        code = MPI_Isend(communicator->outbox, how.bytes, MPI_BYTE, how.to, how.tag,
                         communicator->comm, &send);
    weft_status status = finish(communicator, code, &receive, how.from, how.timeouts);
    if (status == WEFT_SUCCESS)
        status = finish(communicator, code, &send, how.to, how.timeouts);
    if (receive != MPI_REQUEST_NULL) {
        MPI_Cancel(&receive);
        MPI_Request_free(&receive);
    }
    if (send != MPI_REQUEST_NULL)
        MPI_Request_free(&send);
    if (status == WEFT_SUCCESS)
        memcpy(in, communicator->inbox, (size_t)how.bytes);
    return status;
}

/* A timeout may only be the effect of the other failure. Of two alike, the lower rank's counts. */
static bool explains_more(const weft_failure *one, int rank, const weft_failure *other,
                          int other_rank)
{
    if (one->status == WEFT_SUCCESS || other->status == WEFT_SUCCESS)
        return one->status != WEFT_SUCCESS;
    if ((one->status == WEFT_ERROR_TIMEOUT) != (other->status == WEFT_ERROR_TIMEOUT))
        return other->status == WEFT_ERROR_TIMEOUT;
    return rank < other_rank;
}

weft_status weft_bootstrap_swap(weft_communicator *communicator, int peer, weft_status status,
                                const void *mine, void *theirs, size_t bytes)
{
    message out = {.bytes = bytes};
    message in;
    WEFT_ASSERT(bytes <= sizeof out.payload);
    weft_failure_keep(&out.failure, status);
    if (bytes)
        memcpy(out.payload, mine, bytes);
    weft_diagnosis_add_neighbour(communicator, peer);
    /* The peer may first have to wait out a tuning transfer that this rank's failure has cut short.
     */
    exchange how = {peer, peer, WEFT_SWAP_TAG, sizeof out, status == WEFT_SUCCESS ? 1U : 3U};
    WEFT_TRY(send_and_receive(communicator, how, &out, &in));

    if (explains_more(&out.failure, communicator->info.rank, &in.failure, peer))
        return weft_failure_raise(&out.failure);
    if (in.failure.status != WEFT_SUCCESS)
        return WEFT_FAIL(in.failure.status, "rank %d: %s", peer, in.failure.message);
    if (in.bytes != bytes)
        return WEFT_FAIL(WEFT_ERROR_MISMATCH, "rank %d is creating a different plan", peer);
    if (bytes)
        memcpy(theirs, in.payload, bytes);
    return WEFT_SUCCESS;
}

static void merge(agreement *ours, const agreement *theirs)
{
    if (explains_more(&theirs->failure, theirs->rank, &ours->failure, ours->rank)) {
        ours->failure = theirs->failure;
        ours->rank = theirs->rank;
    }
    for (int i = 0; i < WEFT_MAX_AGREED_VALUES; i++)
        if (theirs->greatest[i] > ours->greatest[i])
            ours->greatest[i] = theirs->greatest[i];
}

/* A dissemination all-reduce. One of MPI's own could not say what rank it is waiting for. */
static weft_status disseminate(weft_communicator *communicator, agreement *ours)
{
    /* The others may first have to wait out a call of NCCL that this rank's failure has cut short.
     */
    unsigned timeouts = ours->failure.status == WEFT_SUCCESS ? 1 : 2;
    int64_t rank = communicator->info.rank;
    int64_t count = communicator->info.rank_count;
    for (int64_t distance = 1; distance < count; distance *= 2) {
        agreement theirs;
        exchange how = {(int)((rank + distance) % count), (int)((rank + count - distance) % count),
                        WEFT_AGREEMENT_TAG, sizeof *ours, timeouts};
        WEFT_TRY(send_and_receive(communicator, how, ours, &theirs));
        merge(ours, &theirs);
    }
    return WEFT_SUCCESS;
}

weft_status weft_agree_on_greatest(weft_communicator *communicator, weft_status status,
                                   uint64_t values[], size_t count)
{
    WEFT_ASSERT(count <= WEFT_MAX_AGREED_VALUES);
    agreement ours = {.rank = communicator->info.rank};
    memcpy(ours.greatest, values, count * sizeof *values);
    weft_failure_keep(&ours.failure, status);
    WEFT_TRY(disseminate(communicator, &ours));
    /* A failure that has been agreed on before names its rank already. */
    if (strstr(ours.failure.message, " (on rank "))
        return weft_failure_raise(&ours.failure);
    if (ours.failure.status != WEFT_SUCCESS)
        return WEFT_FAIL(ours.failure.status, "%s (on rank %d)", ours.failure.message, ours.rank);
    memcpy(values, ours.greatest, count * sizeof *values);
    return WEFT_SUCCESS;
}

bool weft_bootstrap_any(weft_communicator *communicator, bool flag)
{
    uint64_t any = flag;
    return weft_agree_on_greatest(communicator, WEFT_SUCCESS, &any, 1) != WEFT_SUCCESS || any;
}

/* The greatest complement is that of the least hash. */
weft_status weft_bootstrap_agree(weft_communicator *communicator, weft_status status, uint64_t hash,
                                 const char *what)
{
    uint64_t bounds[] = {hash, ~hash};
    WEFT_TRY(weft_agree_on_greatest(communicator, status, bounds, 2));
    if (bounds[0] != ~bounds[1])
        return WEFT_FAIL(WEFT_ERROR_MISMATCH, "the ranks differ in %s", what);
    return WEFT_SUCCESS;
}
