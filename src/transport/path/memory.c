#include "transport/path/memory.h"

#include "core/memory.h"

#include <string.h>

void weft_port_attach(weft_port *port, weft_block *incoming, weft_block *outgoing, char *slots)
{
    port->incoming = port->sending ? incoming->drained : incoming->filled;
    port->outgoing = port->sending ? outgoing->filled : outgoing->drained;
    port->slots = slots;
}

static int ordinal_of(const weft_link *link)
{
    return weft_communicator_device(link->communicator)->ordinal;
}

/* The size of a block that is about to be allocated. */
static uint64_t count_block(weft_link *link, bool holds_ring)
{
    uint64_t ring_bytes = holds_ring ? weft_ring_bytes(&link->plan.ring) : 0;
    link->memory.data_bytes += ring_bytes;
    return sizeof(weft_block) + ring_bytes;
}

weft_status weft_link_allocate_local(weft_link *link, bool holds_ring)
{
    void *block = NULL;
    WEFT_TRY(weft_memory_allocate(link->communicator->context, WEFT_MEMORY_PINNED,
                                  link->communicator->info.device, count_block(link, holds_ring),
                                  &block));
    link->memory.local = memset(block, 0, sizeof(weft_block));
    return WEFT_SUCCESS;
}

weft_status weft_link_allocate_device(weft_link *link, bool holds_ring, weft_link_handles *handles)
{
    weft_context *context = link->communicator->context;
    int device = link->communicator->info.device;
    /* A GPU-aware MPI keeps device memory mapped in the peer after it is freed here, and the driver
     * then refuses to map whatever reuses those addresses. A block of another size lies elsewhere.
     */
    uint64_t padding = (uint64_t)(link->attempt * link->attempt) * 4 * WEFT_MIB;
    uint64_t bytes = count_block(link, holds_ring) + padding;
    void *block = NULL;
    WEFT_TRY(handles ? weft_memory_allocate_coherent(context, device, bytes, &block)
                     : weft_memory_allocate(context, WEFT_MEMORY_DEVICE, device, bytes, &block));
    link->memory.device = block;
    WEFT_TRY(weft_memory_set(block, 0, sizeof(weft_block), link->borrowed->stream));
    WEFT_TRY(weft_stream_drain(link->borrowed->stream));
    if (!handles)
        return WEFT_SUCCESS;
    handles->has_device = true;
    weft_pointer_info info = {
        .kind = WEFT_MEMORY_DEVICE, .ordinal = ordinal_of(link), .shareable = true, .base = block};
    return weft_memory_export(context, &info, &handles->device);
}

weft_status weft_link_export(weft_link *link, bool holds_ring, weft_link_handles *mine)
{
    weft_context *context = link->communicator->context;
    weft_link_memory *memory = &link->memory;
    WEFT_TRY(weft_segment_export(&context->watchdog.segment, &mine->watchdog));
    if (link->request.sending)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_segment_create(count_block(link, holds_ring), &memory->segment));
    memory->shared = memory->segment.base;
    WEFT_TRY(weft_segment_export(&memory->segment, &mine->segment));
    if (!link->plan.zero_copy)
        return WEFT_SUCCESS;
    const char *buffer = link->request.packs ? memory->message : link->request.buffer;
    WEFT_TRY(weft_memory_describe(context, buffer, &link->registered));
    mine->buffer_offset = (uint64_t)(buffer - (const char *)link->registered.base);
    return weft_memory_export(context, &link->registered, &mine->buffer);
}

static weft_status open_import(const weft_link *link, bool on_device,
                               const weft_share_handle *handle, weft_import *import)
{
    weft_context *context = link->communicator->context;
    void *base = NULL;
    WEFT_TRY(on_device
                 ? WEFT_BACKEND(context, sharing->import_memory(ordinal_of(link), handle, &base))
                 : weft_segment_import(handle, &base));
    *import = (weft_import){base, *handle};
    return WEFT_SUCCESS;
}

static void close_import(const weft_link *link, bool on_device, weft_import *import)
{
    if (import->base && on_device)
        link->communicator->context->backend->sharing->close_memory(ordinal_of(link),
                                                                    &import->handle, import->base);
    else if (import->base)
        weft_segment_close(&import->handle, import->base);
    import->base = NULL;
}

weft_status weft_link_import(weft_link *link, const weft_link_handles *theirs)
{
    weft_link_memory *memory = &link->memory;
    weft_peer *peer = &link->communicator->peers[link->request.peer];
    bool sending = link->request.sending;
    if (!peer->watchdog) {
        void *page = NULL;
        WEFT_TRY(weft_segment_import(&theirs->watchdog, &page));
        peer->watchdog = page;
    }
    if (sending) {
        WEFT_TRY(open_import(link, false, &theirs->segment, &memory->peer_segment));
        memory->shared = (weft_block *)memory->peer_segment.base;
    }
    link->watch = (weft_peer_watch){.theirs = &memory->shared->failed[!sending],
                                    .ours = &memory->shared->failed[sending],
                                    .their_failed = &peer->watchdog->failed,
                                    .rank = link->request.peer};
    /* A process can't open its own device handles, and needs none. */
    if (link->twin) {
        memory->peer_device.base = (char *)link->twin->memory.device;
        memory->target = sending && link->plan.zero_copy ? link->twin->request.buffer : NULL;
        return WEFT_SUCCESS;
    }
    if (theirs->has_device) {
        weft_status status = open_import(link, true, &theirs->device, &memory->peer_device);
        if (status == WEFT_ERROR_BACKEND || status == WEFT_ERROR_UNSUPPORTED)
            link->found = WEFT_ACCESS_REFUSED;
        WEFT_TRY(status);
    }
    if (sending && link->plan.zero_copy) {
        WEFT_TRY(open_import(link, link->request.on_device, &theirs->buffer, &memory->peer_buffer));
        memory->target = memory->peer_buffer.base + theirs->buffer_offset;
    }
    return WEFT_SUCCESS;
}

weft_status weft_link_pin_segment(weft_link *link, bool holds_ring)
{
    uint64_t bytes = sizeof(weft_block) + (holds_ring ? weft_ring_bytes(&link->plan.ring) : 0);
    void *mapped = NULL;
    WEFT_TRY(WEFT_BACKEND(link->communicator->context,
                          memory->pin(ordinal_of(link), link->memory.shared, bytes, &mapped)));
    link->memory.shared_mapped = mapped;
    return WEFT_SUCCESS;
}

void weft_link_close_imports(weft_link *link)
{
    weft_link_memory *memory = &link->memory;
    if (!weft_link_is_to_self(link))
        close_import(link, true, &memory->peer_device);
    close_import(link, link->request.on_device, &memory->peer_buffer);
    if (memory->shared)
        __atomic_store_n(&memory->shared->closed[link->request.sending], 1, __ATOMIC_RELEASE);
}

bool weft_link_is_open_at_peer(const weft_link *link)
{
    return !__atomic_load_n(&link->memory.shared->closed[!link->request.sending], __ATOMIC_ACQUIRE);
}

void weft_link_release_segment(weft_link *link)
{
    weft_link_memory *memory = &link->memory;
    if (memory->shared_mapped)
        link->communicator->context->backend->memory->unpin(ordinal_of(link), memory->shared);
    if (memory->segment.base)
        weft_segment_destroy(&memory->segment);
    close_import(link, false, &memory->peer_segment);
}
