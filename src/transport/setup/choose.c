/* Choosing a link's path: the ends try the candidates, best first, until one opens. */
#include "transport/setup/setup.h"
#include "util/log.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static weft_status measure(weft_link *link, weft_path_mask candidates, size_t *fastest)
{
    weft_tuning_result result;
    if (!weft_tuning_file_recall(link, candidates, &result)) {
        WEFT_TRY(weft_link_tune(link, candidates, &result));
        weft_tuning_file_note(link, &result);
    }
    for (size_t row = 0; candidates >> row; row++)
        if (isfinite(result.seconds[row]))
            weft_link_note(link, "%s: measured %.1f us", weft_path_at(row)->name,
                           1e6 * result.seconds[row]);
    *fastest = weft_select_fastest(candidates, result.seconds);
    return WEFT_SUCCESS;
}

/* Takes out the candidates that "auto" objects to, and notes why. */
static weft_path_mask sift(weft_link *link, weft_path_mask candidates)
{
    for (size_t row = 0; weft_path_at(row); row++) {
        const char *objection = weft_select_objection(weft_path_at(row), &link->ends);
        if (objection && candidates >> row & 1) {
            weft_link_note(link, "%s: %s", weft_path_at(row)->name, objection);
            candidates &= ~(1U << row);
        }
    }
    return candidates;
}

/* A path that only trusts peer access may come up before any that probes has been tried: when the
 * application names it, or the tuning file. A trial of the first that probes then finds out. */
static weft_status probe_for(weft_link *link, const weft_path_type *path)
{
    const weft_peer *peer = &link->communicator->peers[link->request.peer];
    if (peer->access != WEFT_ACCESS_UNKNOWN || !peer->has_other_gpu ||
        !weft_path_plan(path, &link->ends, true).trusts_peer_access)
        return WEFT_SUCCESS;
    for (size_t row = 0; weft_path_at(row); row++)
        if (weft_path_at(row)->probe && !weft_select_objection(weft_path_at(row), &link->ends))
            return weft_link_tune(link, 1U << row, &(weft_tuning_result){0});
    return WEFT_SUCCESS;
}

static weft_status open_forced(weft_link *link, const weft_path_type *path)
{
    WEFT_TRY(probe_for(link, path));
    weft_link_note(link, "it was asked for");
    return weft_link_open(link, path);
}

static weft_status open_best(weft_link *link)
{
    weft_path_mask candidates = 0;
    for (size_t row = 0; weft_path_at(row); row++)
        candidates |= 1U << row;
    weft_status status = WEFT_ERROR_UNSUPPORTED;
    while ((candidates = sift(link, candidates))) {
        size_t row = (size_t)__builtin_ctz(candidates);
        weft_path_mask rivals = weft_select_rivals(candidates);
        if (weft_path_plan(weft_path_at(row), &link->ends, true).needs_no_tuning)
            weft_link_note(link, "%s: no path has less to do", weft_path_at(row)->name);
        else if (rivals != 1U << row)
            WEFT_TRY(measure(link, rivals, &row));
        WEFT_TRY(probe_for(link, weft_path_at(row)));
        candidates = sift(link, candidates); /* measuring may have ruled some out */
        if (!(candidates >> row & 1))
            continue;
        status = weft_link_open(link, weft_path_at(row));
        if (status == WEFT_SUCCESS || link->communicator->broken.status != WEFT_SUCCESS)
            return status;
        weft_link_note(link, "%s: %s", weft_path_at(row)->name, weft_error_message());
        candidates &= ~(1U << row);
    }
    return WEFT_FAIL(status, "no path leads to rank %d (%s)", link->request.peer, link->reason);
}

/* Gives an open link to the plan that asked for it. */
static void hand_over(weft_link *link)
{
    const weft_link_request *request = &link->request;
    if (request->buffer && !request->length && !link->registered.shareable &&
        link->path->within_node)
        weft_link_note(link, "not direct: another process can't map the buffer");
    if (weft_link_runs_kernel(link)) {
        if (!request->set->dead)
            request->set->dead = link->port.dead;
        link->port.dead = request->set->dead;
    }
    weft_log(WEFT_LOG_INFO, "rank %d %s rank %d, %" PRIu64 " bytes of %s memory: path %s (%s)",
             link->communicator->info.rank, request->sending ? "sends to" : "receives from",
             request->peer, request->bytes, request->on_device ? "device" : "host",
             link->path->name, link->reason);
    *request->link = link;
}

weft_status weft_link_connect(const weft_link_request *request)
{
    weft_link *link = NULL;
    WEFT_TRY(weft_link_introduce(WEFT_SUCCESS, request, &link));
    const weft_path_type *forced = weft_path_find(link->ends.sender.path);
    weft_status status = forced ? open_forced(link, forced) : open_best(link);
    if (status != WEFT_SUCCESS) {
        free(link);
        return status;
    }
    hand_over(link);
    return WEFT_SUCCESS;
}

/* Nothing is measured: the first path that opens has the least to do. One that is forced but can't
 * stay within a rank, such as NCCL, is passed over, since the same code runs on any rank count. */
static weft_status open_to_self(weft_link *const ends[2])
{
    const weft_path_type *forced = weft_path_find(ends[0]->ends.sender.path);
    if (forced && !weft_path_plan(forced, &ends[0]->ends, true).obstacle)
        return weft_link_open_to_self(ends, forced);
    weft_status status =
        WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "no path leads from this rank to itself");
    for (size_t row = 0; status != WEFT_SUCCESS && weft_path_at(row); row++)
        if (!weft_select_objection(weft_path_at(row), &ends[0]->ends))
            status = weft_link_open_to_self(ends, weft_path_at(row));
    return status;
}

weft_status weft_link_connect_to_self(const weft_link_request *receive,
                                      const weft_link_request *send)
{
    weft_link *ends[] = {calloc(1, sizeof(weft_link)), calloc(1, sizeof(weft_link))};
    weft_status status = ends[0] && ends[1] ? WEFT_SUCCESS : WEFT_FAIL_MEMORY();
    for (int i = 0; i < 2 && status == WEFT_SUCCESS; i++)
        status = weft_link_describe(i ? send : receive, ends[i]);
    if (status == WEFT_SUCCESS) {
        ends[0]->ends.sender = ends[1]->ends.sender;
        ends[1]->ends.receiver = ends[0]->ends.receiver;
        status = weft_link_compare(ends[0]);
    }
    if (status == WEFT_SUCCESS)
        status = open_to_self(ends);
    for (int i = 0; i < 2; i++) {
        if (status != WEFT_SUCCESS) {
            free(ends[i]);
            continue;
        }
        weft_link_note(ends[i], "the peer is this rank");
        hand_over(ends[i]);
    }
    return status;
}
