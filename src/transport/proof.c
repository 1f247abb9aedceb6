/* Between GPUs on PCIe behind an IOMMU, a handle may open and writes through it may vanish, with no
 * error. So the first link to each peer writes a greeting each way, and looks for it. */
#include "transport/control.h"
#include "transport/link.h"

enum { GREETING = 0x5a };

static weft_status write_greeting(const weft_link *link)
{
    weft_block *theirs = (weft_block *)link->memory.peer_device.base;
    WEFT_TRY(weft_memory_set(&theirs->greeting, GREETING, sizeof theirs->greeting, link->stream));
    return weft_stream_drain(link->stream);
}

static weft_status read_greeting(weft_link *link)
{
    WEFT_TRY(weft_memory_copy(&link->greeting, &link->memory.device->greeting,
                              sizeof link->greeting, link->stream));
    WEFT_TRY(weft_stream_drain(link->stream));
    if (link->greeting != GREETING)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                         "what rank %d writes into this GPU does not arrive (is an IOMMU on?)",
                         link->request.peer);
    return WEFT_SUCCESS;
}

bool weft_link_needs_proof(const weft_link *link)
{
    return weft_path_is_ipc(link->path) &&
           !link->communicator->peers[link->request.peer].writes_arrive;
}

weft_status weft_link_prove(weft_link *link)
{
    weft_communicator *communicator = link->communicator;
    int peer = link->request.peer;
    WEFT_TRY(weft_control_swap(communicator, peer, write_greeting(link), NULL, NULL, 0));
    WEFT_TRY(weft_control_swap(communicator, peer, read_greeting(link), NULL, NULL, 0));
    communicator->peers[peer].writes_arrive = true;
    return WEFT_SUCCESS;
}
