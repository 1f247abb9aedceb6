#include "transport/link.h"

#include "host/host.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A kernel that moves data does not say when it starts, and keeps its own deadline. */
bool weft_link_has_reached(const weft_link *link, const weft_request_entry *request)
{
    const weft_block *local = link->memory.local;
    const weft_counter *reached = link->plan.stream_moves_data ? &local->reached : local->drained;
    return !request->number || weft_counter_load(reached) >= request->number;
}

const weft_request_entry *weft_link_ready_request(const weft_link *link, uint64_t chunk)
{
    uint64_t message = chunk / link->plan.ring.chunks;
    WEFT_ASSERT(message >= link->finished);
    if (message >= link->posted)
        return NULL;
    const weft_request_entry *request = &link->requests[message % WEFT_REQUEST_QUEUE];
    if (!link->plan.stream_moves_data && !weft_link_has_reached(link, request))
        return NULL;
    weft_watchdog_page *watchdog = link->communicator->context->watchdog.page;
    return weft_host_refuses_length(&link->host_port, watchdog) ? NULL : request;
}

weft_status weft_link_fork(weft_link *link, weft_stream *stream)
{
    WEFT_TRY(weft_link_borrow_stream(link));
    return weft_order_streams(stream, link->borrowed->event, link->borrowed->stream);
}

weft_status weft_link_join(weft_link *link, weft_stream *stream)
{
    return weft_order_streams(link->borrowed->stream, link->borrowed->event, stream);
}

void weft_link_note(weft_link *link, const char *format, ...)
{
    size_t used = strlen(link->reason);
    if (used && used + 3 < sizeof link->reason)
        used += (size_t)snprintf(link->reason + used, sizeof link->reason - used, "; ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(link->reason + used, sizeof link->reason - used, format, arguments);
    va_end(arguments);
}

weft_link_info weft_link_get_info(const weft_link *link)
{
    weft_link_info info = {.bytes = link->request.bytes,
                           .buffer_bytes = link->memory.data_bytes,
                           .recordable = weft_link_is_recordable(link),
                           .blocks = link->blocks,
                           .fused = link->plan.fused,
                           .port = {.error = link->port.error, .peer = link->port.peer}};
    if (link->memory.message)
        info.port.slots = link->memory.message + link->plan.header_bytes;
    if (info.fused)
        info.port = link->plan.stream_moves_data ? link->port : link->host_port;
    return info;
}

weft_status weft_link_get_route(const weft_link *link, weft_route *route)
{
    WEFT_REQUIRE(route);
    weft_route ours = {.peer = link->request.peer,
                       .path = link->path->id,
                       .reason = link->reason,
                       .buffer_bytes = link->memory.data_bytes,
                       .direct = !link->memory.message && !link->request.packs &&
                                 link->plan.ring.depth == 0,
                       .recordable = weft_link_is_recordable(link),
                       .blocks = link->blocks};
    return weft_struct_write(route, &ours, sizeof ours, "weft_route");
}
