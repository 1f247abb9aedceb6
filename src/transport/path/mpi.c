/* mpi: MPI moves the application's buffer itself. Device memory needs a GPU-aware MPI. */
#include "transport/path/peer_access.h"

static const char *check_end(const weft_end *end)
{
    return end->on_device && !end->gpu_aware_mpi
               ? "there is no evidence that MPI takes device memory"
               : NULL;
}

static weft_link_plan plan(const weft_ends *ends, bool allows_zero_copy)
{
    (void)allows_zero_copy;
    uint64_t bytes = ends->sender.bytes;
    /* On a node, a GPU-aware MPI uses CUDA IPC too. It may abort on a handle that does not open, or
     * may know better, so the application can still ask for it then. */
    bool uses_ipc =
        bytes && ends->sender.same_node && ends->sender.on_device && ends->receiver.on_device;
    const char *fault = uses_ipc ? weft_peer_access_fault(ends->sender.access) : NULL;
    return (weft_link_plan){
        .obstacle = ends->sender.access == WEFT_ACCESS_LOSSY ? fault : NULL,
        .drawback = fault,
        .trusts_peer_access = uses_ipc,
        .mpi_uses_gpu = bytes && (ends->sender.on_device || ends->receiver.on_device),
        .ring = {bytes, WEFT_MPI_PIECE_BYTES,
                 bytes ? weft_count_parts(bytes, WEFT_MPI_PIECE_BYTES) : 1, 1, 0},
        .on_stream = weft_stream_executor(ends),
        .on_host = &weft_mpi_executor};
}

/* The receiver picks the link's two tags. A tag is never used again: a message that an earlier link
 * left behind would match it. */
static weft_status set_up(weft_link *link, weft_link_handles *mine)
{
    if (link->request.sending)
        return WEFT_SUCCESS;
    const weft_communicator *communicator = link->communicator;
    int *used = &communicator->peers[link->request.peer].tags_used;
    if (WEFT_UNUSED_TAG + *used > communicator->tag_limit - 2)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                         "all %d MPI tags have been used with rank %d: create a new communicator",
                         communicator->tag_limit, link->request.peer);
    link->mpi.tag = mine->tag = WEFT_UNUSED_TAG + *used + 1;
    *used += 2;
    return WEFT_SUCCESS;
}

static weft_status connect(weft_link *link, const weft_link_handles *theirs)
{
    if (link->request.sending)
        link->mpi.tag = theirs->tag;
    return WEFT_SUCCESS;
}

const weft_path_type weft_mpi_path = {.id = WEFT_PATH_MPI,
                                      .name = "mpi",
                                      .prefers_host_memory = true,
                                      .check_end = check_end,
                                      .plan = plan,
                                      .set_up = set_up,
                                      .connect = connect};
