/* The NCCL communicator of all ranks, in which a group with many peers is one kernel. */
#include "transport/bootstrap.h"
#include "transport/setup/setup.h"
#include "util/log.h"

static weft_status offer_id(weft_communicator *communicator, weft_nccl_id *id)
{
    weft_nccl *nccl = &communicator->nccl;
    bool is_loaded = weft_nccl_get_library(communicator) == WEFT_NCCL_LOADED;
    WEFT_TRY(weft_agree(communicator,
                        is_loaded ? WEFT_SUCCESS : WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "no NCCL")));
    int result = communicator->info.rank ? WEFT_NCCL_SUCCESS : nccl->api.get_unique_id(id);
    WEFT_TRY(weft_agree(communicator, weft_nccl_result(&nccl->api, result, "starting NCCL")));
    return weft_bootstrap_broadcast(communicator, id, sizeof *id);
}

/* Where this fails, the ranks can still try in pairs: two of a node may share a GPU, for one, which
 * NCCL refuses. */
static void open_world(weft_communicator *communicator)
{
    weft_nccl *nccl = &communicator->nccl;
    weft_nccl_id id = {0};
    weft_nccl_comm *world = NULL;
    weft_status status = offer_id(communicator, &id);
    if (status == WEFT_SUCCESS)
        status = weft_agree(communicator, weft_nccl_open(communicator, &id, -1, &world));
    if (status != WEFT_SUCCESS) {
        weft_log(WEFT_LOG_INFO, "rank %d has no NCCL communicator of all ranks: %s",
                 communicator->info.rank, weft_error_message());
        if (world)
            weft_nccl_abort(world, status);
        nccl->has_no_world = true;
        return;
    }
    nccl->world = world;
    for (int rank = 0; rank < communicator->info.rank_count; rank++)
        weft_nccl_peer_use(&communicator->peers[rank].nccl, world);
}

weft_status weft_communicator_prepare(weft_communicator *communicator, weft_path path,
                                      bool recordable)
{
    const weft_communicator_info *info = &communicator->info;
    bool is_needed = info->rank_count > 1 && !communicator->nccl.has_no_world &&
                     weft_nccl_is_wanted(communicator, path, recordable,
                                         info->node_rank_count < info->rank_count) &&
                     !weft_nccl_is_open(communicator->nccl.world);
    if (weft_bootstrap_any(communicator, is_needed) && communicator->broken.status == WEFT_SUCCESS)
        open_world(communicator);
    return weft_failure_raise(&communicator->broken);
}
