/* A sparse all-to-all, whose messages grow with a rank's partners and not with the rank count.
 *
 * The receivers first learn who has how many records for them, by the "NBX" protocol of Hoefler,
 * Siebert and Lumsdaine: synchronous sends, and a non-blocking barrier that a rank enters once all
 * of its own have been received. The records follow when every rank has found room for them. */
#include "transport/bootstrap.h"
#include "util/compare.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The records between this rank and one other. */
typedef struct partner {
    uint64_t count;
    MPI_Request request;
    int rank;
} partner;

/* One allocation, which MPI may go on using after a timeout: the partners, then their records. */
typedef struct direction {
    partner *partners;
    size_t partner_count;
    char *records;
} direction;

typedef struct sort_key {
    int rank;
    size_t index;
} sort_key;

static int compare_keys(const void *left, const void *right)
{
    const sort_key *a = left;
    const sort_key *b = right;
    return a->rank != b->rank ? WEFT_COMPARE(a->rank, b->rank) : WEFT_COMPARE(a->index, b->index);
}

static int compare_partners(const void *left, const void *right)
{
    return WEFT_COMPARE(((const partner *)left)->rank, ((const partner *)right)->rank);
}

/* Copies the records in the order of their receivers, and puts this rank's number in each. */
static weft_status sort_by_receiver(int rank, size_t record_bytes, weft_records sent,
                                    direction *out)
{
    sort_key *keys = calloc(sent.count + 1, sizeof *keys);
    if (!keys)
        return WEFT_FAIL_MEMORY();
    for (size_t i = 0; i < sent.count; i++)
        keys[i] = (sort_key){*(const int *)((const char *)sent.data + i * record_bytes), i};
    qsort(keys, sent.count, sizeof *keys, compare_keys);
    size_t partners = 0;
    for (size_t i = 0; i < sent.count; i++)
        partners += i == 0 || keys[i].rank != keys[i - 1].rank;
    out->partners = malloc(partners * sizeof(partner) + sent.count * record_bytes + 1);
    weft_status status = out->partners ? WEFT_SUCCESS : WEFT_FAIL_MEMORY();
    out->records = out->partners ? (char *)(out->partners + partners) : NULL;
    for (size_t i = 0; status == WEFT_SUCCESS && i < sent.count; i++) {
        char *record = out->records + i * record_bytes;
        memcpy(record, (const char *)sent.data + keys[i].index * record_bytes, record_bytes);
        memcpy(record, &rank, sizeof rank);
        if (i == 0 || keys[i].rank != keys[i - 1].rank)
            out->partners[out->partner_count++] = (partner){.rank = keys[i].rank};
        if (++out->partners[out->partner_count - 1].count > INT_MAX / record_bytes)
            status =
                WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                          "planning would send rank %d more than the limit of 2 GiB", keys[i].rank);
    }
    free(keys);
    return status;
}

/* Takes in one announcement if there is any. Without the memory to keep it, it is still received,
 * so that the protocol ends. */
static weft_status receive_count(MPI_Comm comm, direction *in, bool *is_out_of_memory, int *found)
{
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status from;
    uint64_t count = 0;
    WEFT_TRY(weft_mpi_result(
        MPI_Improbe(MPI_ANY_SOURCE, WEFT_SPARSE_TAG, comm, found, &message, &from), "planning"));
    if (!*found)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_mpi_result(MPI_Mrecv(&count, 1, MPI_UINT64_T, &message, MPI_STATUS_IGNORE),
                             "planning"));
    partner *grown = realloc(in->partners, (in->partner_count + 1) * sizeof *grown);
    *is_out_of_memory |= !grown;
    if (grown) {
        in->partners = grown;
        grown[in->partner_count++] = (partner){.count = count, .rank = from.MPI_SOURCE};
    }
    return WEFT_SUCCESS;
}

static weft_status announce(weft_communicator *communicator, const direction *out, direction *in,
                            bool *is_out_of_memory)
{
    MPI_Comm comm = communicator->comm;
    for (partner *to = out->partners; to < out->partners + out->partner_count; to++)
        WEFT_TRY(weft_mpi_result(
            MPI_Issend(&to->count, 1, MPI_UINT64_T, to->rank, WEFT_SPARSE_TAG, comm, &to->request),
            "planning"));
    MPI_Request barrier = MPI_REQUEST_NULL;
    weft_wait wait = weft_watchdog_wait(&communicator->context->watchdog);
    for (size_t finished = 0; finished <= out->partner_count;) {
        bool is_sending = finished < out->partner_count;
        int found = 0;
        int done = 0;
        WEFT_TRY(receive_count(comm, in, is_out_of_memory, &found));
        if (!is_sending && barrier == MPI_REQUEST_NULL)
            WEFT_TRY(weft_mpi_result(MPI_Ibarrier(comm, &barrier), "planning"));
        WEFT_TRY(weft_mpi_result(MPI_Test(is_sending ? &out->partners[finished].request : &barrier,
                                          &done, MPI_STATUS_IGNORE),
                                 "planning"));
        finished += done != 0;
        if (found || done)
            weft_wait_restart(&wait);
        else
            WEFT_TRY(weft_bootstrap_pause(
                communicator, &wait, is_sending ? out->partners[finished].rank : MPI_ANY_SOURCE));
    }
    return WEFT_SUCCESS;
}

static weft_status post(MPI_Comm comm, size_t record_bytes, const direction *way, bool sending)
{
    char *next = way->records;
    for (size_t i = 0; i < way->partner_count; i++) {
        partner *other = &way->partners[i];
        int bytes = (int)(other->count * record_bytes);
        int code = sending ? MPI_Isend(next, bytes, MPI_BYTE, other->rank, WEFT_SPARSE_TAG, comm,
                                       &other->request)
                           : MPI_Irecv(next, bytes, MPI_BYTE, other->rank, WEFT_SPARSE_TAG, comm,
                                       &other->request);
        WEFT_TRY(weft_mpi_result(code, "planning"));
        next += bytes;
    }
    return WEFT_SUCCESS;
}

static weft_status transfer(weft_communicator *communicator, size_t record_bytes,
                            const direction ways[2])
{
    for (int sending = 0; sending < 2; sending++)
        WEFT_TRY(post(communicator->comm, record_bytes, &ways[sending], sending));
    for (int sending = 0; sending < 2; sending++)
        for (size_t i = 0; i < ways[sending].partner_count; i++)
            WEFT_TRY(weft_bootstrap_finish(communicator, MPI_SUCCESS,
                                           &ways[sending].partners[i].request));
    return WEFT_SUCCESS;
}

weft_status weft_sparse_exchange(weft_communicator *communicator, weft_status status,
                                 size_t record_bytes, weft_records sent, weft_records *arrived)
{
    direction ways[2] = {0};
    direction *in = &ways[0];
    direction *out = &ways[1];
    *arrived = (weft_records){0};
    if (status == WEFT_SUCCESS)
        status = sort_by_receiver(communicator->info.rank, record_bytes, sent, out);
    status = weft_agree(communicator, status);
    if (status != WEFT_SUCCESS) {
        free(out->partners);
        return status;
    }

    bool is_out_of_memory = false;
    size_t count = 0;
    weft_failure_keep(&communicator->broken, announce(communicator, out, in, &is_out_of_memory));
    for (size_t i = 0; i < in->partner_count; i++)
        count += in->partners[i].count;
    if (in->partner_count)
        qsort(in->partners, in->partner_count, sizeof *in->partners, compare_partners);
    in->records = is_out_of_memory ? NULL : malloc(count * record_bytes + 1);
    status = weft_agree(communicator, in->records ? WEFT_SUCCESS : WEFT_FAIL_MEMORY());
    if (status == WEFT_SUCCESS) {
        status = transfer(communicator, record_bytes, ways);
        weft_failure_keep(&communicator->broken, status);
    }
    free(in->partners);
    if (communicator->broken.status != WEFT_SUCCESS) {
        communicator->sparse_buffers[0] = in->records;
        communicator->sparse_buffers[1] = out->partners;
        return status;
    }
    free(out->partners);
    *arrived = (weft_records){in->records, status == WEFT_SUCCESS ? count : 0};
    return status;
}
