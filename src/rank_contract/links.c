#include "rank_contract/links.h"

#include <stdlib.h>

enum { LINKS_PER_PEER = 4 };

static size_t key_of(const weft_rank_links *links, const weft_tile_message *message)
{
    bool sending = message->sender == links->rank;
    size_t peer = (size_t)(sending ? message->receiver : message->sender);
    return peer * LINKS_PER_PEER + (message->operand == WEFT_D ? 2 : 0) + sending;
}

static bool opens_link(const weft_tile_message *message)
{
    return message->link_bytes && message->sender != message->receiver;
}

/* Links between two ranks are matched in the order of their requests, so both ends list the link
 * for inputs before the one for sums. */
weft_status weft_rank_links_list(weft_rank_links *links, weft_communicator *communicator,
                                 const weft_runner *runner)
{
    const weft_communicator_info *info = weft_communicator_facts(communicator);
    const weft_comm_schedule *comm_schedule = &runner->comm_schedule;
    links->rank = comm_schedule->rank;
    links->requests = calloc(runner->rank_info.link_count + 1, sizeof *links->requests);
    links->links = calloc((size_t)info->rank_count * LINKS_PER_PEER, sizeof(weft_link *));
    if (!links->requests || !links->links)
        return WEFT_FAIL_MEMORY();
    WEFT_TRY(weft_link_set_create(communicator, runner->error, &links->set));
    /* A CPU device's memory is host memory too, so its links take whichever kind suits the peer. */
    bool is_gpu = runner->context->devices[info->device].is_gpu;
    for (int for_sums = 0; for_sums < 2; for_sums++) {
        for (size_t i = 0; i < comm_schedule->count; i++) {
            const weft_tile_message *message = &comm_schedule->messages[i];
            if (!opens_link(message) || (message->operand == WEFT_D) != for_sums)
                continue;
            int peer = (int)(key_of(links, message) / LINKS_PER_PEER);
            links->requests[links->request_count++] = (weft_link_request){
                .set = links->set,
                .link = &links->links[key_of(links, message)],
                .peer = peer,
                .bytes = message->link_bytes,
                .sending = message->sender == links->rank,
                .on_device = is_gpu || weft_communicator_prefers_device(communicator, peer),
                .single_buffered = true};
        }
    }
    return WEFT_SUCCESS;
}

/* A message goes in pieces of its link's size. The nth piece of the send and the nth of the receive
 * run as one group, on every rank, so that neither blocks the other. */
static weft_status sendrecv(void *state, const weft_tile_message *const messages[2],
                            char *const buffers[2], weft_stream *stream)
{
    const weft_rank_links *links = state;
    for (uint64_t piece = 0;; piece++) {
        weft_operation operations[2];
        size_t count = 0;
        for (int i = 0; i < 2; i++) {
            if (!messages[i])
                continue;
            weft_link *link = links->links[key_of(links, messages[i])];
            uint64_t most = weft_link_get_info(link).bytes;
            uint64_t done = piece * most;
            if (done >= messages[i]->bytes)
                continue;
            uint64_t left = messages[i]->bytes - done;
            operations[count++] =
                (weft_operation){link, buffers[i] + done, left < most ? left : most, false};
        }
        if (!count)
            return WEFT_SUCCESS;
        WEFT_TRY(weft_links_run(count, operations, stream));
    }
}

weft_status weft_rank_links_connect(weft_rank_links *links, weft_communicator *communicator,
                                    weft_runner *runner)
{
    WEFT_TRY(weft_links_connect(communicator, links->request_count, links->requests));
    runner->transport = (weft_rank_transport){sendrecv, links, true};
    for (size_t i = 0; i < links->request_count; i++)
        runner->transport.recordable &= weft_link_get_info(*links->requests[i].link).recordable;
    return WEFT_SUCCESS;
}

bool weft_rank_links_release(weft_rank_links *links)
{
    free(links->requests);
    free((void *)links->links);
    return weft_link_set_release(links->set);
}
