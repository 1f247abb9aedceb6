#include "transport/communicator.h"

#include "backend/halo.h"
#include "transport/bootstrap.h"
#include "transport/setup/setup.h"
#include "util/log.h"

#include <stdlib.h>
#include <string.h>

/* Where destroying could not be collective, a rank waits this long for its peers to close. */
static const double CLOSING_SECONDS = 1;

static pthread_mutex_t live_lock = PTHREAD_MUTEX_INITIALIZER;
static weft_communicator *live_communicators;

/* MPI_Finalize starts by deleting the attributes of MPI_COMM_SELF, while MPI still works. */
static int end_mpi(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm;
    (void)key;
    (void)value;
    (void)extra;
    pthread_mutex_lock(&live_lock);
    for (weft_communicator *live = live_communicators; live; live = live->next_live)
        weft_progress_end_mpi(live);
    pthread_mutex_unlock(&live_lock);
    return MPI_SUCCESS;
}

static void watch_for_finalize(void)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_mpi, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

static weft_status check_mpi(MPI_Comm comm)
{
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "MPI is not running: call MPI_Init_thread first");
    if (comm == MPI_COMM_NULL)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "comm is MPI_COMM_NULL");
    int inter = 0;
    WEFT_TRY(weft_mpi_result(MPI_Comm_test_inter(comm, &inter), "reading comm"));
    return inter ? WEFT_FAIL(WEFT_ERROR_INVALID, "comm is an intercommunicator") : WEFT_SUCCESS;
}

static weft_status duplicate(weft_communicator *communicator, MPI_Comm comm)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int code = MPI_Comm_idup(comm, &communicator->comm, &request);
    WEFT_TRY(weft_bootstrap_finish(communicator, code, &request));
    MPI_Comm_set_errhandler(communicator->comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(communicator->comm, &communicator->info.rank);
    MPI_Comm_size(communicator->comm, &communicator->info.rank_count);

    int *limit = NULL;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &limit, &found);
    communicator->tag_limit = found ? *limit : 32767; /* the least that the standard allows */
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    communicator->info.mpi_in_background = level == MPI_THREAD_MULTIPLE;
    return WEFT_SUCCESS;
}

static weft_status prepare_device(weft_communicator *communicator)
{
    weft_context *context = communicator->context;
    const weft_device_info *device = weft_communicator_device(communicator);
    if (!context->backend->transfer)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "the %s back end has no transfers between ranks",
                         context->backend->name);
    WEFT_TRY(WEFT_BACKEND(context, transfer->prepare(device->ordinal)));
    WEFT_TRY(WEFT_BACKEND(context, halo->prepare(device->ordinal)));
    WEFT_TRY(weft_stream_pool_open(&communicator->streams, communicator->info.device));

    /* Three or four polling blocks fit a multiprocessor. The ranks on a GPU share two for each, so
     * that one rank's transfer always finds room beside the others'. */
    int blocks = 2 * device->compute_units / communicator->info.ranks_on_device;
    blocks = blocks > 1 ? blocks : 1;
    /* With this many blocks in all, a copy fills the memory bus. */
    int helpers = 2 * (blocks < device->compute_units ? blocks : device->compute_units);
    weft_polling *polling = &communicator->polling;
    *polling = (weft_polling){.blocks = (uint32_t)blocks, .helpers = (uint32_t)helpers};
    if (!context->backend->memory->pin)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_watchdog_pin(&context->watchdog, context->backend, device->ordinal,
                               &polling->watchdog));
    polling->clock = &polling->watchdog->clock;
    return WEFT_SUCCESS;
}

static weft_status set_up(weft_communicator *communicator, int device,
                          const weft_communicator_options *options)
{
    WEFT_TRY(weft_communicator_survey(communicator, device));
    WEFT_TRY(weft_communicator_configure(communicator, options));
    WEFT_TRY(prepare_device(communicator));
    const weft_communicator_info *info = &communicator->info;
    weft_log(WEFT_LOG_INFO,
             "rank %d of %d: %d on the node, %d on device %d (%s); MPI %s device memory (%s), and "
             "%s be called in the background",
             info->rank, info->rank_count, info->node_rank_count, info->ranks_on_device,
             info->device, info->time_sliced ? "time-sliced" : "kernels may poll",
             info->gpu_aware_mpi ? "takes" : "does not take", info->gpu_aware_evidence,
             info->mpi_in_background ? "can" : "can't");
    return weft_progress_start(communicator);
}

/* After a collective destroy, the peers have closed their ends already. */
static bool await_peers(void *argument)
{
    weft_communicator *communicator = argument;
    weft_wait wait = {.seconds = communicator->has_awaited_peers ? 0 : CLOSING_SECONDS};
    communicator->has_awaited_peers = true;
    while (!weft_context_is_stalled(communicator->context) && !weft_links_free_closed(communicator))
        if (!weft_wait_pause(&wait))
            break;
    return !communicator->closed_links;
}

static void release(void *argument)
{
    weft_communicator *communicator = argument;
    weft_context *context = communicator->context;
    pthread_mutex_lock(&live_lock);
    weft_communicator **place = &live_communicators;
    while (*place != communicator)
        place = &(*place)->next_live;
    *place = communicator->next_live;
    pthread_mutex_unlock(&live_lock);

    weft_progress_stop(&communicator->progress);
    weft_nccl_release(communicator);
    weft_stream_pool_release(&communicator->streams);
    if (communicator->polling.watchdog)
        weft_watchdog_unpin(&context->watchdog, context->backend);
    for (int rank = 0; communicator->peers && rank < communicator->info.rank_count; rank++)
        if (communicator->peers[rank].watchdog)
            weft_segment_destroy(&(weft_segment){communicator->peers[rank].watchdog,
                                                 sizeof(weft_watchdog_page), -1});
    free(communicator->peers);
    free(communicator->tuning_file.name);
    if (communicator->broken.status == WEFT_SUCCESS) {
        free(communicator->gathered);
        free(communicator->tuning_file.table);
        free(communicator);
    }
    weft_context_drop(context);
}

void weft_communicator_drop(weft_communicator *communicator)
{
    if (--communicator->references > 0)
        return;
    communicator->teardown = (weft_teardown){communicator, NULL, await_peers, release, NULL};
    weft_teardown_run(communicator->context, &communicator->teardown);
}

/* A rank with no memory for a communicator takes the others' first steps on a spare one, so that
 * they hear of it: the survey's agreement, and the last. It is static, as MPI keeps a broken one.
 */
static weft_status refuse(weft_context *context, MPI_Comm comm)
{
    static weft_communicator spare;
    static atomic_flag taken = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&taken))
        return WEFT_FAIL_MEMORY();
    memset(&spare, 0, sizeof spare);
    spare.context = context;
    weft_progress_init(&spare.progress);
    weft_status status = duplicate(&spare, comm);
    if (status == WEFT_SUCCESS)
        status = weft_agree(&spare, weft_agree(&spare, WEFT_FAIL_MEMORY()));
    weft_progress_stop(&spare.progress);
    if (spare.broken.status == WEFT_SUCCESS) {
        MPI_Comm_free(&spare.comm);
        atomic_flag_clear(&taken);
    }
    return status;
}

weft_status weft_communicator_create(weft_context *context, int device, MPI_Comm comm,
                                     const weft_communicator_options *options,
                                     weft_communicator **communicator)
{
    WEFT_REQUIRE(context);
    WEFT_REQUIRE(communicator);
    WEFT_TRY(check_mpi(comm));
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_finalize);
    weft_communicator *made = calloc(1, sizeof *made);
    if (!made)
        return refuse(context, comm);
    made->context = made->streams.context = weft_context_hold(context);
    made->references = 1;
    pthread_mutex_init(&made->closed_lock, NULL);
    pthread_mutex_init(&made->streams.lock, NULL);
    pthread_mutex_init(&made->diagnosis.lock, NULL);
    pthread_mutex_init(&made->nccl.issue_lock, NULL);
    weft_progress_init(&made->progress);
    pthread_mutex_lock(&live_lock);
    made->next_live = live_communicators;
    live_communicators = made;
    pthread_mutex_unlock(&live_lock);

    weft_status status = duplicate(made, comm);
    if (status == WEFT_SUCCESS)
        status = weft_agree(made, set_up(made, device, options));
    if (status == WEFT_SUCCESS)
        status = weft_tuning_file_load(made);
    if (status == WEFT_SUCCESS)
        status = weft_communicator_prepare(made, WEFT_PATH_AUTO, false);
    if (status == WEFT_SUCCESS) {
        *communicator = made;
        return WEFT_SUCCESS;
    }
    if (made->broken.status == WEFT_SUCCESS && !made->has_stray_messages)
        MPI_Comm_free(&made->comm);
    weft_communicator_drop(made);
    return status;
}

/* A send may have finished without its receive. Its message comes before the peer's part in the
 * next agreement, which may be here already. MPI_Iprobe may only take in what the next call finds.
 */
static bool finds_stray_message(const weft_communicator *communicator)
{
    for (int peer = 0; peer < communicator->info.rank_count; peer++) {
        int found = 0;
        MPI_Status status = {0};
        for (int probe = 0; probe < 2 && !found; probe++)
            MPI_Iprobe(peer, MPI_ANY_TAG, communicator->comm, &found, &status);
        if (found && status.MPI_TAG != WEFT_AGREEMENT_TAG)
            return true;
    }
    return false;
}

/* MPI_Comm_free is collective, so all ranks call it here or none ever does: not while any rank has
 * a plan left, nor after MPI has ended. */
void weft_communicator_destroy(weft_communicator *communicator)
{
    if (!communicator)
        return;
    weft_teardown_retry(communicator->context);
    if (!communicator->mpi_has_ended)
        weft_tuning_file_save(communicator);
    if (!communicator->mpi_has_ended &&
        !weft_bootstrap_any(communicator, communicator->references > 1) &&
        !weft_bootstrap_any(communicator,
                            communicator->has_stray_messages || finds_stray_message(communicator)))
        MPI_Comm_free(&communicator->comm);
    weft_communicator_drop(communicator);
}

weft_status weft_communicator_get_info(const weft_communicator *communicator,
                                       weft_communicator_info *info)
{
    WEFT_REQUIRE(communicator);
    WEFT_REQUIRE(info);
    return weft_struct_write(info, &communicator->info, sizeof *info, "weft_communicator_info");
}
