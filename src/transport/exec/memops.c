/* Stream memory operations run a port without a kernel: for each chunk the stream waits for a
 * counter (cuStreamWaitValue64), copies, and raises its own. Such a wait leaves a time-sliced GPU
 * to the other processes.
 *
 * A message in a stream's order is enqueued whole, and the host only watches its deadline. Any
 * other is enqueued by the host, a chunk at a time, once the chunk has nothing to wait for. */
#include "host/host.h"
#include "transport/link.h"

typedef struct place {
    uint32_t lane;
    uint64_t sequence, needed;
} place;

static place place_of(const weft_link *link, uint64_t chunk)
{
    uint64_t sequence = chunk / link->plan.ring.lanes;
    return (place){(uint32_t)(chunk % link->plan.ring.lanes), sequence,
                   weft_port_needs(&link->port, sequence)};
}

static weft_status enqueue_signal(weft_counter *counter, uint64_t value, weft_stream *stream)
{
    return WEFT_BACKEND(stream->context, transfer->signal(counter, value, stream->native));
}

static weft_status enqueue_await(weft_counter *counter, uint64_t value, weft_stream *stream)
{
    return value ? WEFT_BACKEND(stream->context, transfer->await(counter, value, stream->native))
                 : WEFT_SUCCESS;
}

/* Copies a chunk of a message of `bytes`, and signals the other end. */
static weft_status enqueue_copy(const weft_link *link, char *buffer, uint64_t bytes, uint64_t chunk,
                                weft_stream *stream)
{
    place at = place_of(link, chunk);
    const weft_ring *ring = &link->plan.ring;
    uint64_t length = weft_chunk_length(bytes, ring->chunk_bytes, chunk % ring->chunks);
    if (length) {
        char *slot = weft_port_slot(&link->host_port, at.lane, at.sequence);
        char *part = buffer + chunk % ring->chunks * ring->chunk_bytes;
        bool sending = link->request.sending;
        WEFT_TRY(weft_stream_copy(sending ? slot : part, sending ? part : slot, length, stream));
    }
    return enqueue_signal(&link->port.outgoing[at.lane], at.sequence + 1, stream);
}

static weft_status progress(weft_link *link)
{
    const weft_port *port = &link->host_port;
    bool only_waits = weft_port_is_zero_copy_receiver(port);
    for (const weft_request_entry *request;
         (request = weft_link_ready_request(link, link->stream_chunks)); link->stream_chunks++) {
        uint64_t chunk = link->stream_chunks;
        place at = place_of(link, chunk);
        if (request->number) {
            const weft_counter *raised_last = only_waits ? port->incoming : port->outgoing;
            if (weft_counter_load(&raised_last[at.lane]) <= at.sequence)
                break;
        } else if (request != weft_link_oldest_request(link)) {
            break; /* only the oldest decides whether this thread may call the GPU's runtime */
        } else if (only_waits) {
            if (!weft_host_step(port, request->buffer, chunk))
                break;
        } else {
            if (weft_counter_load(&port->incoming[at.lane]) < at.needed)
                break;
            uint64_t bytes = request->bytes;
            if (port->length) {
                bytes = weft_port_message_bytes(port, at.lane, at.sequence);
                weft_port_pass_length(port, at.lane, at.sequence, bytes);
            }
            WEFT_TRY(enqueue_copy(link, request->buffer, bytes, chunk, link->borrowed->stream));
        }
    }
    return WEFT_SUCCESS;
}

static bool is_enqueued(const weft_batch *batch, const weft_link *link)
{
    return batch->kind == WEFT_BATCH_IN_ORDER && link->plan.on_stream == &weft_memops_executor;
}

static bool copies(const weft_batch *batch, const weft_link *link)
{
    return is_enqueued(batch, link) && !weft_port_is_zero_copy_receiver(&link->port);
}

/* In a group, each link that copies has a stream of its own, so that none holds up another. */
static bool forks(const weft_batch *batch, const weft_link *link)
{
    return batch->count > 1 && copies(batch, link);
}

static weft_stream *stream_of(const weft_batch *batch, const weft_link *link)
{
    return forks(batch, link) ? link->borrowed->stream : batch->stream;
}

/* The count that a zero-copy receiver raises as its clear-to-send, and then waits for. */
static uint64_t clear_to_send_of(const weft_link *link)
{
    return link->plan.stream_moves_data ? link->posted : link->enqueued;
}

static weft_status enqueue(const weft_batch *batch)
{
    const weft_operation *end = batch->operations + batch->count;
    uint64_t rounds = 0;
    for (const weft_operation *operation = batch->operations; operation < end; operation++) {
        weft_link *link = operation->link;
        if (!is_enqueued(batch, link))
            continue;
        if (forks(batch, link))
            WEFT_TRY(weft_link_fork(link, batch->stream));
        weft_stream *stream = stream_of(batch, link);
        if (link->plan.stream_moves_data)
            WEFT_TRY(enqueue_signal(&link->memory.local->reached, link->enqueued, stream));
        if (!copies(batch, link))
            WEFT_TRY(enqueue_signal(link->port.outgoing, clear_to_send_of(link), stream));
        else if (link->plan.ring.chunks > rounds)
            rounds = link->plan.ring.chunks;
    }

    /* Streams may share a hardware queue, where a wait holds up all that follows it. Chunks
     * therefore go in rounds, sends before receives, in which order ranks that swap never block. */
    for (uint64_t turn = 0; turn < 2 * rounds; turn++)
        for (const weft_operation *operation = batch->operations; operation < end; operation++) {
            const weft_link *link = operation->link;
            if (!copies(batch, link) || link->request.sending != (turn % 2 == 0) ||
                turn / 2 >= link->plan.ring.chunks)
                continue;
            uint64_t chunk = (link->posted - 1) * link->plan.ring.chunks + turn / 2;
            place at = place_of(link, chunk);
            weft_stream *stream = stream_of(batch, link);
            WEFT_TRY(enqueue_await(&link->port.incoming[at.lane], at.needed, stream));
            WEFT_TRY(enqueue_copy(link, operation->buffer, operation->bytes, chunk, stream));
        }
    return WEFT_SUCCESS;
}

static weft_status finish(const weft_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        weft_link *link = batch->operations[i].link;
        if (forks(batch, link))
            WEFT_TRY(weft_link_join(link, batch->stream));
        else if (is_enqueued(batch, link) && !copies(batch, link))
            WEFT_TRY(enqueue_await(link->port.incoming, clear_to_send_of(link), batch->stream));
    }
    return WEFT_SUCCESS;
}

const weft_executor weft_memops_executor = {
    .name = "stream memory operations", .enqueue = enqueue, .finish = finish, .progress = progress};
