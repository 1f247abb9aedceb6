/* Connecting one link: the ends compare descriptions, then try paths until one opens. */
#include "transport/control.h"
#include "transport/link.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static weft_status describe(weft_link *link)
{
    const weft_communicator *communicator = link->communicator;
    const weft_backend *backend = communicator->context->backend;
    const weft_link_request *request = &link->request;
    if (!weft_path_name(request->path))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown path %d", (int)request->path);
    if (request->bytes > WEFT_MAX_MESSAGE_BYTES)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "a message of %" PRIu64 " bytes is past the limit of 2^48",
                         request->bytes);
    if (request->recordable)
        WEFT_TRY(weft_context_check_recording(communicator->context));
    if (request->buffer)
        WEFT_TRY(weft_check_memory(communicator, request->buffer, request->bytes,
                                   request->on_device, &link->registered));
    bool has_kernel = backend->transfer->launch;
    link->own = (weft_end){
        .bytes = request->bytes,
        .signature = request->signature,
        .excluded_paths = communicator->excluded_paths,
        .path = request->path != WEFT_PATH_AUTO ? request->path : communicator->default_path,
        .sending = request->sending,
        .on_device = request->on_device,
        .same_node = weft_communicator_on_node(communicator, request->peer),
        .registered = !request->sending && (request->packs || link->registered.shareable),
        .recordable = request->recordable,
        .polls = has_kernel && (!communicator->info.time_sliced || request->recordable),
        .gpu_aware_mpi = communicator->info.gpu_aware_mpi,
        .has_kernel = has_kernel,
        .can_share = backend->sharing,
        .can_pin = backend->memory->pin,
        .packs = request->packs,
        .frugal = request->frugal,
    };
    snprintf(link->own.backend, sizeof link->own.backend, "%s", backend->name);
    return WEFT_SUCCESS;
}

static const weft_end *sender_of(const weft_link *link)
{
    return link->own.sending ? &link->own : &link->other;
}

static const weft_end *receiver_of(const weft_link *link)
{
    return link->own.sending ? &link->other : &link->own;
}

static weft_status compare(const weft_link *link)
{
    const weft_end *sender = sender_of(link);
    const weft_end *receiver = receiver_of(link);
    int from = link->own.sending ? link->communicator->info.rank : link->request.peer;
    int to = link->own.sending ? link->request.peer : link->communicator->info.rank;
    if (sender->bytes != receiver->bytes)
        return WEFT_FAIL(WEFT_ERROR_MISMATCH,
                         "rank %d sends %" PRIu64 " bytes, but rank %d expects %" PRIu64, from,
                         sender->bytes, to, receiver->bytes);
    if (sender->path != receiver->path)
        return WEFT_FAIL(WEFT_ERROR_MISMATCH, "rank %d asks for path %s, but rank %d for %s", from,
                         weft_path_name(sender->path), to, weft_path_name(receiver->path));
    if (sender->signature != receiver->signature)
        return WEFT_FAIL(WEFT_ERROR_MISMATCH,
                         "rank %d and rank %d describe the data between them differently", from,
                         to);
    return WEFT_SUCCESS;
}

/* A GPU-aware MPI keeps device memory mapped in the peer after it is freed here, and the driver
 * then refuses to map whatever reuses those addresses. A block of another size lies elsewhere. */
static weft_status open_with_retries(weft_link *link, weft_path path, bool direct)
{
    enum { ATTEMPTS = 3 };
    weft_status status = WEFT_SUCCESS;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        link->block_padding = (uint64_t)(attempt * attempt) << 22;
        status = weft_link_open(link, path, direct);
        if (status != WEFT_ERROR_BACKEND || !weft_path_is_ipc(path))
            break;
    }
    return status;
}

/* A buffer that can't be opened is no reason to leave the path. */
static weft_status open_path(weft_link *link, weft_path path)
{
    if (weft_path_goes_direct(path, sender_of(link), receiver_of(link))) {
        if (open_with_retries(link, path, true) == WEFT_SUCCESS)
            return WEFT_SUCCESS;
        weft_link_note(link, "direct %s: %s", weft_path_name(path), weft_error_message());
    }
    return open_with_retries(link, path, false);
}

static weft_status open_forced(weft_link *link, weft_path path)
{
    const char *obstacle = weft_path_obstacle(path, sender_of(link), receiver_of(link));
    if (obstacle)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "the %s path can't be used: %s",
                         weft_path_name(path), obstacle);
    weft_link_note(link, "it was asked for");
    return open_path(link, path);
}

static unsigned list_candidates(weft_link *link)
{
    unsigned candidates = 0;
    for (weft_path path = WEFT_PATH_IPC; path <= WEFT_PATH_STAGED; path++) {
        const char *why = weft_path_obstacle(path, sender_of(link), receiver_of(link));
        if (!why)
            why = weft_path_drawback(path, sender_of(link), receiver_of(link));
        if (why)
            weft_link_note(link, "%s: %s", weft_path_name(path), why);
        else
            candidates |= 1U << path;
    }
    return candidates;
}

/* The paths are numbered best first. */
static weft_status open_best(weft_link *link)
{
    weft_status status = WEFT_ERROR_UNSUPPORTED;
    for (unsigned candidates = list_candidates(link); candidates;) {
        weft_path path = (weft_path)__builtin_ctz(candidates);
        if (weft_path_is_certain(path, sender_of(link), receiver_of(link)))
            weft_link_note(link, "%s: no path has less to do", weft_path_name(path));
        else if (candidates & (candidates - 1))
            WEFT_TRY(weft_link_measure(link, candidates, &path));
        status = open_path(link, path);
        if (status == WEFT_SUCCESS || link->communicator->broken.status != WEFT_SUCCESS)
            return status;
        weft_link_note(link, "%s: %s", weft_path_name(path), weft_error_message());
        candidates &= ~(1U << path);
    }
    return WEFT_FAIL(status, "no path leads to rank %d (%s)", link->request.peer, link->reason);
}

static weft_status connect(weft_link *link, weft_status status)
{
    if (status == WEFT_SUCCESS)
        status = describe(link);
    WEFT_TRY(weft_control_swap(link->communicator, link->request.peer, status, &link->own,
                               &link->other, sizeof link->own));
    WEFT_TRY(compare(link));
    WEFT_TRY(link->own.path == WEFT_PATH_AUTO ? open_best(link)
                                              : open_forced(link, link->own.path));
    if (link->request.buffer && !link->registered.shareable && !weft_path_uses_mpi(link->path))
        weft_link_note(link, "not direct: another process can't map the buffer");
    return WEFT_SUCCESS;
}

weft_status weft_link_connect(weft_communicator *communicator, weft_status status,
                              const weft_link_request *request, weft_link **link)
{
    weft_link *made = calloc(1, sizeof *made);
    if (!made) {
        weft_control_swap(communicator, request->peer, WEFT_FAIL_MEMORY(), NULL, NULL, 0);
        return WEFT_ERROR_MEMORY;
    }
    made->communicator = communicator;
    made->request = *request;
    status = connect(made, status);
    if (status == WEFT_SUCCESS)
        *link = made;
    else
        free(made);
    return status;
}

weft_status weft_link_route(const weft_link *link, weft_route *route)
{
    WEFT_REQUIRE(route);
    weft_route ours = {.peer = link->request.peer,
                       .path = link->path,
                       .reason = link->reason,
                       .buffer_bytes = link->memory.data_bytes,
                       .direct =
                           !link->request.packs && (link->direct || link->path == WEFT_PATH_MPI),
                       .recordable = weft_link_is_recordable(link),
                       .blocks = link->blocks};
    return weft_struct_write(route, &ours, sizeof ours, "weft_route");
}
