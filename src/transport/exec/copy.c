/* The host copies between the buffer and a ring in shared memory. */
#include "host/host.h"
#include "transport/link.h"

enum { EAGER_POLLS = 256 };

static bool copy_chunk(weft_link *link, char *buffer, uint64_t bytes)
{
    link->host_port.ring.bytes = bytes;
    if (!weft_host_step(&link->host_port, buffer, link->host_chunks))
        return false;
    link->host_chunks++;
    return true;
}

/* One chunk for each lane at most, so that other links get their turn. */
static weft_status progress(weft_link *link)
{
    for (uint32_t i = 0; i < link->plan.ring.lanes; i++) {
        const weft_request_entry *request = weft_link_ready_request(link, link->host_chunks);
        if (!request || !copy_chunk(link, request->buffer, request->bytes))
            break;
    }
    return WEFT_SUCCESS;
}

bool weft_copy_try_eagerly(const weft_operation *operation)
{
    weft_link *link = operation->link;
    if (link->plan.on_host != &weft_copy_executor || link->plan.ring.chunks != 1 || link->active ||
        weft_host_refuses_length(&link->host_port, link->communicator->context->watchdog.page))
        return false;
    for (int poll = 0; poll < EAGER_POLLS; poll++)
        if (copy_chunk(link, operation->buffer, operation->bytes)) {
            atomic_store_explicit(&link->finished, ++link->posted, memory_order_relaxed);
            return true;
        }
    return false;
}

const weft_executor weft_copy_executor = {.name = "host copies", .progress = progress};
