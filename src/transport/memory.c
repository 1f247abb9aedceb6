/* A link's memory: what it allocates, what it hands the peer, and what it opens of the peer's. */
#include "core/memory.h"
#include "transport/link.h"

#include <string.h>

static int ordinal_of(const weft_link *link)
{
    return link->communicator->context->devices[link->communicator->info.device].ordinal;
}

static weft_status allocate(weft_link *link, weft_memory_kind kind, uint64_t bytes, void **pointer)
{
    return weft_memory_allocate(link->communicator->context, kind, link->communicator->info.device,
                                bytes, pointer);
}

/* The size of a block, with the ring if this block holds it. */
static uint64_t count_block(weft_link *link, bool holds_ring)
{
    uint64_t ring_bytes = holds_ring ? weft_ring_bytes(&link->ring) : 0;
    link->memory.data_bytes += ring_bytes;
    return sizeof(weft_block) + ring_bytes;
}

static weft_status allocate_local(weft_link *link)
{
    void *block = NULL;
    WEFT_TRY(allocate(link, WEFT_MEMORY_PINNED,
                      count_block(link, link->path == WEFT_PATH_STAGED && link->port_has_data),
                      &block));
    link->memory.local = memset(block, 0, sizeof(weft_block));
    return WEFT_SUCCESS;
}

static weft_status export_memory(weft_link *link, const void *pointer, weft_pointer_info *info,
                                 weft_share_handle *handle, uint64_t *offset)
{
    WEFT_TRY(weft_memory_describe(link->communicator->context, pointer, info));
    *offset = (uint64_t)((const char *)pointer - (const char *)info->base);
    return weft_memory_export(link->communicator->context, info, handle);
}

static weft_status allocate_device(weft_link *link, weft_link_handles *handles)
{
    bool is_ipc = weft_path_is_ipc(link->path);
    bool holds_ring = is_ipc && !link->request.sending && !link->direct;
    if (link->scheduled && !holds_ring && !weft_link_needs_proof(link))
        return WEFT_SUCCESS;
    void *block = NULL;
    weft_context *context = link->communicator->context;
    uint64_t bytes = count_block(link, holds_ring) + link->block_padding;
    WEFT_TRY(is_ipc ? weft_memory_allocate_coherent(context, link->communicator->info.device, bytes,
                                                    &block)
                    : allocate(link, WEFT_MEMORY_DEVICE, bytes, &block));
    link->memory.device = block;
    WEFT_TRY(weft_memory_set(block, 0, sizeof(weft_block), link->stream));
    WEFT_TRY(weft_stream_drain(link->stream));
    handles->has_device = is_ipc;
    weft_pointer_info info = {
        .kind = WEFT_MEMORY_DEVICE, .ordinal = ordinal_of(link), .shareable = true, .base = block};
    return is_ipc ? weft_memory_export(context, &info, &handles->device) : WEFT_SUCCESS;
}

static weft_status allocate_shared(weft_link *link, weft_link_handles *handles)
{
    weft_link_memory *memory = &link->memory;
    WEFT_TRY(weft_segment_create(count_block(link, link->path == WEFT_PATH_SHM), &memory->segment));
    memory->shared = memory->segment.base;
    return weft_segment_export(&memory->segment, &handles->segment);
}

static weft_status allocate_message(weft_link *link)
{
    void *message = NULL;
    WEFT_TRY(allocate(link, link->request.on_device ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_HOST,
                      link->request.bytes, &message));
    link->memory.message = message;
    link->memory.data_bytes += link->request.bytes;
    return WEFT_SUCCESS;
}

weft_status weft_link_allocate(weft_link *link, weft_link_handles *handles)
{
    const weft_link_request *request = &link->request;
    if (request->packs && !link->fused)
        WEFT_TRY(allocate_message(link));
    if (weft_link_has_jobs(link))
        WEFT_TRY(allocate_local(link));
    if (link->port_has_data)
        WEFT_TRY(allocate_device(link, handles));
    if (request->sending || weft_path_uses_mpi(link->path))
        return WEFT_SUCCESS;
    WEFT_TRY(allocate_shared(link, handles));
    if (!link->direct)
        return WEFT_SUCCESS;
    return export_memory(link, request->packs ? link->memory.message : request->buffer,
                         &link->registered, &handles->buffer, &handles->buffer_offset);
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

static weft_status pin_shared(weft_link *link)
{
    uint64_t bytes =
        sizeof(weft_block) + (link->path == WEFT_PATH_SHM ? weft_ring_bytes(&link->ring) : 0);
    void *mapped = NULL;
    WEFT_TRY(WEFT_BACKEND(link->communicator->context,
                          memory->pin(ordinal_of(link), link->memory.shared, bytes, &mapped)));
    link->memory.shared_mapped = mapped;
    return WEFT_SUCCESS;
}

weft_status weft_link_import(weft_link *link, const weft_link_handles *handles)
{
    weft_link_memory *memory = &link->memory;
    if (weft_path_uses_mpi(link->path))
        return WEFT_SUCCESS;
    if (link->request.sending) {
        WEFT_TRY(open_import(link, false, &handles->segment, &memory->peer_segment));
        memory->shared = (weft_block *)memory->peer_segment.base;
    }
    if (link->port_has_data && link->path != WEFT_PATH_IPC)
        WEFT_TRY(pin_shared(link));
    if (handles->has_device)
        WEFT_TRY(open_import(link, true, &handles->device, &memory->peer_device));
    if (link->direct && link->request.sending) {
        WEFT_TRY(
            open_import(link, link->request.on_device, &handles->buffer, &memory->peer_buffer));
        memory->target = memory->peer_buffer.base + handles->buffer_offset;
    }
    return WEFT_SUCCESS;
}

void weft_link_close_imports(weft_link *link)
{
    close_import(link, true, &link->memory.peer_device);
    close_import(link, link->request.on_device, &link->memory.peer_buffer);
}

void weft_link_free_memory(weft_link *link)
{
    weft_context *context = link->communicator->context;
    weft_link_memory *memory = &link->memory;
    if (memory->shared_mapped)
        context->backend->memory->unpin(ordinal_of(link), memory->shared);
    if (memory->segment.base)
        weft_segment_destroy(&memory->segment);
    close_import(link, false, &memory->peer_segment);
    weft_memory_free(context, memory->device);
    /* What MPI may still touch stays until the context goes. */
    if (!link->mpi_holds_memory) {
        weft_memory_free(context, memory->local);
        weft_memory_free(context, memory->message);
    }
    *memory = (weft_link_memory){0};
}
