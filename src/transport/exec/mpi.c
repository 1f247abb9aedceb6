/* The host calls MPI, on the application's buffer or on a ring whose other end is this rank's own
 * stream. One MPI message is a *piece*: a chunk of each lane, which lie end to end in both. A
 * window of pieces is in flight at a time. */
#include "host/host.h"
#include "transport/link.h"
#include "util/wait.h"

/* Flow control: now and then a send waits for its receive, or eager messages could pile up at the
 * receiver without bound. */
enum { PIECES_PER_SYNCHRONOUS_SEND = 256 };

static const double NOTICE_SECONDS = 0.1;

static MPI_Request *request_of(weft_link *link, uint64_t chunk)
{
    return &link->mpi.requests[chunk / link->plan.ring.lanes % WEFT_MPI_WINDOW];
}

/* Where MPI reads or writes the piece that starts at `chunk`. False if it has to wait. */
static bool locate(const weft_link *link, uint64_t chunk, char **address, int *length)
{
    const weft_ring *ring = &link->plan.ring;
    const weft_request_entry *request = weft_link_ready_request(link, chunk);
    if (!request)
        return false;
    const weft_port *port = &link->host_port;
    bool sending = link->request.sending;
    uint64_t sequence = chunk / ring->lanes;
    for (uint32_t lane = 0; link->plan.stream_moves_data && lane < ring->lanes; lane++)
        if (weft_counter_load(&port->outgoing[lane]) + (sending ? 0 : ring->depth) <= sequence)
            return false;
    /* A plan that packs finds a message of another length itself. MPI might abort on it. */
    uint64_t bytes = !sending && link->request.packs ? link->request.bytes : request->bytes;
    if (sending && link->request.length)
        bytes = *(link->plan.stream_moves_data ? weft_told_length(port->outgoing, sequence)
                                               : port->length);
    *length = (int)weft_chunk_length(bytes, ring->lanes * ring->chunk_bytes,
                                     chunk % ring->chunks / ring->lanes);
    if (link->plan.stream_moves_data) {
        *address = weft_port_slot(port, 0, sequence);
        return true;
    }
    *address = *length ? request->buffer + chunk % ring->chunks * ring->chunk_bytes : NULL;
    /* Two messages may have the same buffer, and must then land in order. */
    return sending || chunk / ring->chunks == link->host_chunks / ring->chunks;
}

/* Passes on how much of a message has come with this piece. Its last piece tells the whole. */
static weft_status pass_length(weft_link *link, const MPI_Status *arrival)
{
    const weft_ring *ring = &link->plan.ring;
    int count = 0;
    WEFT_TRY(weft_mpi_result(MPI_Get_count(arrival, MPI_BYTE, &count), "receiving"));
    if (link->host_chunks % ring->chunks == 0)
        link->mpi.received = 0;
    link->mpi.received += (uint64_t)count;
    if (!link->plan.stream_moves_data)
        *link->host_port.length = link->mpi.received;
    for (uint32_t lane = 0; link->plan.stream_moves_data && lane < ring->lanes; lane++)
        *weft_told_length(&link->host_port.incoming[lane], link->host_chunks / ring->lanes) =
            link->mpi.received;
    return WEFT_SUCCESS;
}

/* MPI can't take a send back, and its memory may change or go once the sender has given up. So that
 * sender says so, and the receiver listens before it trusts a piece. */
static weft_status check_sender(const weft_link *link, int probes)
{
    int gave_up = 0;
    for (int i = 0; i < probes && !link->request.sending && !gave_up; i++)
        WEFT_TRY(weft_mpi_result(MPI_Iprobe(link->request.peer, link->mpi.tag + 1,
                                            link->communicator->comm, &gave_up, MPI_STATUS_IGNORE),
                                 "receiving"));
    return gave_up ? weft_async_error_raise_from_peer(link->error, link->request.peer)
                   : WEFT_SUCCESS;
}

/* A receiver that has been away listens first too, or MPI might read memory that has gone. Its
 * MPI_Iprobe may only take in a message that the next call then finds. */
static weft_status check_sender_after_pause(weft_link *link)
{
    uint64_t now = weft_read_clock(&link->communicator->context->watchdog.page->clock) + 1;
    bool has_paused = link->mpi.listened_at != now;
    link->mpi.listened_at = now;
    return has_paused ? check_sender(link, 2) : WEFT_SUCCESS;
}

static void tell_receiver(const weft_link *link)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(NULL, 0, MPI_BYTE, link->request.peer, link->mpi.tag + 1, link->communicator->comm,
              &request);
    weft_wait wait = {.seconds = NOTICE_SECONDS};
    int done = 0;
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done &&
           weft_wait_pause(&wait))
        continue;
    if (request != MPI_REQUEST_NULL)
        MPI_Request_free(&request);
}

static weft_status post_piece(weft_link *link, uint64_t chunk, char *address, int length)
{
    MPI_Comm comm = link->communicator->comm;
    MPI_Request *request = request_of(link, chunk);
    int peer = link->request.peer;
    if (!link->request.sending) {
        WEFT_TRY(check_sender_after_pause(link));
        return weft_mpi_result(
            MPI_Irecv(address, length, MPI_BYTE, peer, link->mpi.tag, comm, request), "receiving");
    }
    bool synchronous = (chunk / link->plan.ring.lanes + 1) % PIECES_PER_SYNCHRONOUS_SEND == 0;
    return weft_mpi_result((synchronous ? MPI_Issend : MPI_Isend)(address, length, MPI_BYTE, peer,
                                                                  link->mpi.tag, comm, request),
                           "sending");
}

static weft_status post(weft_link *link)
{
    WEFT_TRY(weft_communicator_check_mpi(link->communicator));
    uint64_t lanes = link->plan.ring.lanes;
    char *address = NULL;
    int length = 0;
    while (link->mpi.posted_chunks - link->host_chunks < WEFT_MPI_WINDOW * lanes &&
           locate(link, link->mpi.posted_chunks, &address, &length)) {
        WEFT_TRY(post_piece(link, link->mpi.posted_chunks, address, length));
        link->mpi.posted_chunks += lanes;
    }
    return WEFT_SUCCESS;
}

static weft_status progress(weft_link *link)
{
    WEFT_TRY(post(link));
    uint32_t lanes = link->plan.ring.lanes;
    while (link->host_chunks < link->mpi.posted_chunks) {
        int done = 0;
        MPI_Status arrival;
        WEFT_TRY(weft_mpi_result(MPI_Test(request_of(link, link->host_chunks), &done, &arrival),
                                 link->request.sending ? "sending" : "receiving"));
        if (!done)
            break;
        WEFT_TRY(check_sender(link, 1));
        if (link->request.length && !link->request.sending)
            WEFT_TRY(pass_length(link, &arrival));
        link->host_chunks += lanes;
        for (uint32_t lane = 0; link->plan.stream_moves_data && lane < lanes; lane++)
            weft_counter_store(&link->host_port.incoming[lane], link->host_chunks / lanes);
    }
    return WEFT_SUCCESS;
}

/* A receiver that follows its ring always has receives to take back, and nothing is amiss then. */
static void cancel(weft_link *link)
{
    if (link->communicator->mpi_has_ended)
        return;
    if (link->request.sending || !link->follows_ring)
        link->communicator->has_stray_messages = true;
    if (link->request.sending)
        tell_receiver(link);
    for (uint64_t chunk = link->host_chunks; chunk < link->mpi.posted_chunks;
         chunk += link->plan.ring.lanes) {
        MPI_Request *request = request_of(link, chunk);
        int done = 0;
        if (!link->request.sending && *request != MPI_REQUEST_NULL)
            MPI_Cancel(request);
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (*request != MPI_REQUEST_NULL) {
            MPI_Request_free(request);
            link->mpi.holds_memory = true;
            link->communicator->has_stray_messages = true;
        }
    }
}

const weft_executor weft_mpi_executor = {
    .name = "MPI", .calls_mpi = true, .progress = progress, .post = post, .cancel = cancel};
