/* The communicator as the transport sees it. */
#ifndef WEFT_TRANSPORT_COMMUNICATOR_H
#define WEFT_TRANSPORT_COMMUNICATOR_H

#include "backend/transfer.h"
#include "core/context.h"
#include "transport/engine.h"
#include "transport/inquest.h"
#include "transport/paths.h"

#include <weft/communicator.h>

enum { WEFT_CONTROL_BYTES = 1024, WEFT_VERDICT_COUNT = 64 };

/* Links take their tags from above these. A probe that finds a message need not advance MPI. */
enum { WEFT_CONTROL_TAG, WEFT_VOTE_TAG, WEFT_INQUEST_TAG, WEFT_UNUSED_TAG };

/* What this rank knows of another. */
typedef struct weft_peer {
    int tags_used; /* by the links that have come from it */
    bool on_node;
    bool writes_arrive; /* between the two ranks' GPUs, as has been tried */
    bool linked;        /* it has been asked for a link */
    bool heard;         /* in the latest inquest */
} weft_peer;

/* The outcome of a measurement, kept for links of the same sort. */
typedef struct weft_verdict {
    uint64_t key;
    double seconds[WEFT_PATH_COUNT];
} weft_verdict;

struct weft_communicator {
    weft_context *context;
    weft_communicator_info info;
    char evidence[160];
    MPI_Comm comm;
    weft_peer *peers; /* one for each rank */
    int tag_limit;
    /* Messages may be left that nobody will receive. `comm` is then never freed, or MPI could
     * deliver them on a communicator that is made later. */
    atomic_bool littered;

    weft_path default_path;
    uint64_t excluded_paths;
    weft_polling polling;
    atomic_int started_kernels; /* links that a started transfer has a kernel waiting for */

    weft_engine engine;
    weft_inquest inquest;
    pthread_mutex_t graves_lock;
    struct weft_link *graves; /* closed links whose memory the peer may still have open */
    weft_verdict verdicts[WEFT_VERDICT_COUNT];
    size_t verdicts_made;

    /* After a control message has timed out, MPI may still use the mailboxes, and the ranks are out
     * of step: nothing more can be planned, and the struct is never freed. */
    weft_failure broken;
    uint64_t *gathered; /* a word from each rank */
    _Alignas(8) char outbox[WEFT_CONTROL_BYTES];
    _Alignas(8) char inbox[WEFT_CONTROL_BYTES];
};

/* Collective: finds the ranks on this one's node and GPU, and so its device. */
weft_status weft_communicator_survey(weft_communicator *communicator, int device);

static inline bool weft_communicator_on_node(const weft_communicator *communicator, int rank)
{
    return communicator->peers[rank].on_node;
}

/* Any call of MPI may advance a transfer of device memory, in the thread's current device. These
 * make that the rank's, and then the one that it was. */
static inline weft_status weft_communicator_enter_device(const weft_communicator *communicator,
                                                         int *previous)
{
    const weft_context *context = communicator->context;
    int ordinal = context->devices[communicator->info.device].ordinal;
    return WEFT_BACKEND(context, devices->select(ordinal, previous));
}

static inline weft_status weft_communicator_leave_device(const weft_communicator *communicator,
                                                         int previous)
{
    return WEFT_BACKEND(communicator->context, devices->select(previous, &(int){0}));
}

/* Whether MPI says that it takes the back end's device memory, and how that is known. */
bool weft_detect_gpu_aware_mpi(const weft_backend *backend, char *evidence, size_t evidence_bytes);

/* Applies the options, and the environment where they leave the default. */
weft_status weft_communicator_configure(weft_communicator *communicator,
                                        const weft_communicator_options *options);

#endif
