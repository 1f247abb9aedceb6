/* The handshake that opens one link. After each step the ends swap their status, so both go on or
 * neither does. */
#include "transport/bootstrap.h"
#include "transport/setup/setup.h"
#include "util/log.h"

#include <stdlib.h>

weft_status weft_link_introduce(weft_status status, const weft_link_request *request,
                                weft_link **link)
{
    weft_communicator *communicator = request->set->communicator;
    weft_link *made = calloc(1, sizeof *made);
    if (!made) {
        weft_bootstrap_sync(communicator, request->peer, WEFT_FAIL_MEMORY());
        return WEFT_ERROR_MEMORY;
    }
    weft_end *own = request->sending ? &made->ends.sender : &made->ends.receiver;
    weft_end *other = request->sending ? &made->ends.receiver : &made->ends.sender;
    if (status == WEFT_SUCCESS)
        status = weft_link_describe(request, made);
    status = weft_bootstrap_swap(communicator, request->peer, status, own, other, sizeof *own);
    if (status == WEFT_SUCCESS)
        status = weft_link_compare(made);
    if (status == WEFT_SUCCESS)
        *link = made;
    else
        free(made);
    return status;
}

static weft_status run_steps(weft_link *link)
{
    weft_communicator *communicator = link->communicator;
    int peer = link->request.peer;
    weft_link_handles mine = {0};
    weft_link_handles theirs = {0};
    weft_status status = weft_link_set_up(link, &mine);
    WEFT_TRY(weft_bootstrap_swap(communicator, peer, status, &mine, &theirs, sizeof mine));
    weft_descriptors received = {0};
    status = weft_link_pass_descriptors(link, &mine, &theirs, &received);
    if (status == WEFT_SUCCESS)
        status = weft_bootstrap_sync(communicator, peer, weft_link_attach(link, &theirs));
    weft_descriptors_close(&received);
    WEFT_TRY(status);
    if (!link->probes)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_bootstrap_sync(communicator, peer, link->path->probe(link, WEFT_PROBE_WRITE)));
    WEFT_TRY(weft_bootstrap_sync(communicator, peer, link->path->probe(link, WEFT_PROBE_READ)));
    communicator->peers[peer].access = WEFT_ACCESS_WORKS;
    return WEFT_SUCCESS;
}

static weft_status try_once(weft_link *link)
{
    weft_communicator *communicator = link->communicator;
    weft_failure failure = {0};
    link->found = WEFT_ACCESS_UNKNOWN;
    weft_failure_keep(&failure, run_steps(link));
    if (failure.status == WEFT_SUCCESS)
        return WEFT_SUCCESS;
    weft_log(WEFT_LOG_DEBUG, "rank %d could not open %s with rank %d: %s", communicator->info.rank,
             link->path->name, link->request.peer, failure.message);
    /* Neither end may free its memory until the other has closed it. */
    if (link->path->disconnect)
        link->path->disconnect(link);
    weft_peer_access theirs = WEFT_ACCESS_UNKNOWN;
    weft_bootstrap_swap(communicator, link->request.peer, WEFT_SUCCESS, &link->found, &theirs,
                        sizeof theirs);
    link->found = theirs > link->found ? theirs : link->found;
    weft_link_undo(link);
    return weft_failure_raise(&failure);
}

static weft_status try_plan(weft_link *link, weft_link_plan plan)
{
    const weft_communicator *communicator = link->communicator;
    weft_peer *peer = &communicator->peers[link->request.peer];
    link->plan = plan;
    link->probes = link->path->probe && peer->access == WEFT_ACCESS_UNKNOWN;
    weft_status status = WEFT_ERROR_BACKEND;
    for (link->attempt = 0; status == WEFT_ERROR_BACKEND && link->attempt <= link->path->retries;
         link->attempt++)
        status = try_once(link);
    /* Once a pair has worked, a handle that does not open says nothing about the next. */
    if (link->probes && status != WEFT_SUCCESS)
        peer->access = link->found;
    weft_link_update_access(link);
    return status;
}

weft_status weft_link_open(weft_link *link, const weft_path_type *path)
{
    weft_link_plan plan = weft_path_plan(path, &link->ends, true);
    if (plan.obstacle)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "the %s path can't be used: %s", path->name,
                         plan.obstacle);
    link->path = path;
    weft_status status = try_plan(link, plan);
    const char *found_out = weft_path_plan(path, &link->ends, true).obstacle;
    if (found_out && link->found == WEFT_ACCESS_REFUSED)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "%s (%s)", found_out, weft_error_message());
    if (found_out)
        return status;
    /* A buffer that can't be opened is no reason to leave the path. */
    if (status != WEFT_SUCCESS && plan.zero_copy) {
        weft_link_note(link, "direct %s: %s", path->name, weft_error_message());
        status = try_plan(link, weft_path_plan(path, &link->ends, false));
    }
    WEFT_TRY(status);
    weft_link_add_to_set(link);
    return WEFT_SUCCESS;
}

/* /proc may be closed even to the process itself, which has the descriptor anyway. */
static void use_own_descriptor(weft_share_handle *handle)
{
    int descriptor = weft_segment_find_descriptor(handle);
    if (descriptor >= 0)
        weft_segment_adopt_descriptor(handle, descriptor);
}

weft_status weft_link_open_to_self(weft_link *const ends[2], const weft_path_type *path)
{
    weft_link_handles handles[2] = {0};
    weft_failure failure = {0};
    for (int i = 0; i < 2; i++) {
        ends[i]->path = path;
        ends[i]->plan = weft_path_plan(path, &ends[i]->ends, true);
        ends[i]->twin = ends[!i];
        weft_failure_keep(&failure, weft_link_set_up(ends[i], &handles[i]));
        use_own_descriptor(&handles[i].segment);
        use_own_descriptor(&handles[i].watchdog);
    }
    for (int i = 0; i < 2 && failure.status == WEFT_SUCCESS; i++)
        weft_failure_keep(&failure, weft_link_attach(ends[i], &handles[!i]));
    for (int i = 0; i < 2 && failure.status != WEFT_SUCCESS && path->disconnect; i++)
        path->disconnect(ends[i]);
    for (int i = 0; i < 2; i++) {
        ends[i]->twin = NULL;
        (failure.status == WEFT_SUCCESS ? weft_link_add_to_set : weft_link_undo)(ends[i]);
    }
    return weft_failure_raise(&failure);
}
