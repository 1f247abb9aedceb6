/* What the primitives may ask of a communicator. */
#include "transport/communicator.h"

weft_context *weft_communicator_context(const weft_communicator *communicator)
{
    return communicator->context;
}

const weft_communicator_info *weft_communicator_facts(const weft_communicator *communicator)
{
    return &communicator->info;
}

weft_status weft_communicator_get_mpi(const weft_communicator *communicator, MPI_Comm *comm)
{
    *comm = communicator->comm;
    return weft_communicator_check_mpi(communicator);
}

weft_polling weft_communicator_polling(const weft_communicator *communicator, bool on_device)
{
    weft_watchdog_page *page = communicator->context->watchdog.page;
    return on_device ? communicator->polling
                     : (weft_polling){.watchdog = page, .clock = &page->clock};
}

/* On a node, the paths for device memory need no progress thread, which would take a core from the
 * application. Between nodes, MPI needs no staging for host memory. */
bool weft_communicator_prefers_device(const weft_communicator *communicator, int peer)
{
    const weft_path_type *forced = communicator->forced_path;
    return communicator->peers[peer].on_node && !(forced && forced->prefers_host_memory);
}

void weft_communicator_progress(void *communicator)
{
    weft_progress_poll(communicator, WEFT_CALLER_OUTSIDE_MPI);
    weft_progress_poke_mpi(communicator);
}
