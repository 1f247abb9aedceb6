#include "traffic/traffic.h"

#include "harness/parse.h"

#include <string.h>

const job_method TRAFFIC_METHODS[] = {TRAFFIC_MPI_ENTRY, TRAFFIC_OTHER_ENTRIES, {0}};

bool traffic_is_library(int method)
{
    return TRAFFIC_METHODS[method].role == ROLE_LIBRARY;
}

weft_path traffic_path(int method)
{
    static const weft_path paths[TRAFFIC_LIMIT + 1] = {
        [TRAFFIC_IPC] = WEFT_PATH_IPC,       [TRAFFIC_IPC_HOST] = WEFT_PATH_IPC_HOST,
        [TRAFFIC_SHM] = WEFT_PATH_SHM,       [TRAFFIC_MPI_PATH] = WEFT_PATH_MPI,
        [TRAFFIC_STAGED] = WEFT_PATH_STAGED, [TRAFFIC_NCCL_PATH] = WEFT_PATH_NCCL};
    return paths[method];
}

bool traffic_follows_issue(int method)
{
    return TRAFFIC_METHODS[method].role != ROLE_BASELINE || method == TRAFFIC_NCCL;
}

uint32_t traffic_omitted(const traffic *traffic)
{
    uint32_t on_nccl = 1U << TRAFFIC_NCCL | 1U << TRAFFIC_NCCL_PATH;
    if (traffic->on_device)
        return traffic->session->options.method_count ? 0 : on_nccl;
    return on_nccl | 1U << TRAFFIC_NAIVE_STAGED | 1U << TRAFFIC_IPC | 1U << TRAFFIC_IPC_HOST |
           1U << TRAFFIC_STAGED;
}

static const char *const MEMORIES[] = {"host", "device", NULL};
static const char *const ISSUES[] = {"stream", "blocking", "replay", NULL};

weft_status traffic_parse(traffic_settings *settings, int key, const char *text)
{
    int choice = 0;
    if (key == KEY_MEMORY) {
        TRY(parse_choice(text, MEMORIES, &choice));
        settings->skips[choice] = false;
        settings->skips[!choice] = true;
    } else if (key == KEY_ISSUE) {
        TRY(parse_choice(text, ISSUES, &choice));
        settings->issue = (traffic_issue)choice;
    }
    return WEFT_SUCCESS;
}

static weft_status open_resources(traffic *traffic)
{
    session *session = traffic->session;
    TRY(weft_communicator_get_info(traffic->communicator, &traffic->info));
    if (traffic->info.mpi_in_background)
        session_note(session,
                     "MPI runs with MPI_THREAD_MULTIPLE, which slows its shortest messages; "
                     "WEFT_MPI_THREADS=funneled turns that off.");
    TRY(traffic_nccl_create(traffic));
    TRY(weft_stream_create(session->context, session->device, &traffic->stream));
    return gate_create(session->context, session->device, session->options.timeout, &traffic->gate);
}

weft_status traffic_open(traffic *traffic, session *session, MPI_Comm ranks, traffic_issue issue)
{
    *traffic = (struct traffic){.session = session,
                                .ranks = ranks,
                                .info = WEFT_INIT(weft_communicator_info),
                                .issue = issue};
    TRY(weft_communicator_create(session->context, session->device, ranks, NULL,
                                 &traffic->communicator));
    TRY(ranks_agree(ranks, open_resources(traffic)));
    int has_gpu_aware_mpi = session->is_gpu && traffic->info.gpu_aware_mpi;
    MPI_Allreduce(MPI_IN_PLACE, &has_gpu_aware_mpi, 1, MPI_INT, MPI_LOR, ranks);
    traffic->ipc_fails = has_gpu_aware_mpi && traffic_finds_broken_ipc(traffic);
    return WEFT_SUCCESS;
}

weft_status traffic_close(traffic *traffic, weft_status status)
{
    if (status != WEFT_SUCCESS)
        failure_format(status, "%s", failure_message(status));
    traffic_nccl_destroy(traffic);
    gate_destroy(traffic->gate);
    weft_stream_destroy(traffic->stream);
    weft_communicator_destroy(traffic->communicator);
    return status;
}

const char *traffic_memory_name(const traffic *traffic)
{
    return MEMORIES[traffic->on_device];
}

static weft_status allocate(const traffic *traffic, weft_memory_kind kind, uint64_t bytes,
                            region *made)
{
    *made = (region){NULL, bytes, kind, kind == WEFT_MEMORY_DEVICE ? traffic->stream : NULL};
    return weft_memory_allocate(traffic->session->context, kind, traffic->session->device, bytes,
                                &made->data);
}

weft_status traffic_allocate(const traffic *traffic, uint64_t bytes, region *made)
{
    return allocate(traffic, traffic->on_device ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_HOST, bytes,
                    made);
}

weft_status traffic_allocate_staging(const traffic *traffic, uint64_t bytes, region *made)
{
    if (!traffic->on_device)
        return FAIL(WEFT_ERROR_UNSUPPORTED, "host memory needs no staging");
    return allocate(traffic, WEFT_MEMORY_PINNED, bytes, made);
}

void traffic_free(const traffic *traffic, region *freed)
{
    if (freed->data)
        weft_memory_free(traffic->session->context, freed->data);
    freed->data = NULL;
}

region region_part(region whole, uint64_t offset, uint64_t bytes)
{
    whole.data = whole.data ? (char *)whole.data + offset : NULL;
    whole.bytes = bytes;
    return whole;
}

weft_stream *traffic_stream(const traffic *traffic)
{
    return traffic->on_device && traffic->issue != ISSUE_BLOCKING ? traffic->stream : NULL;
}

weft_status traffic_copy(const traffic *traffic, region target, region source, bool waits)
{
    if (target.kind != WEFT_MEMORY_DEVICE && source.kind != WEFT_MEMORY_DEVICE) {
        if (source.bytes)
            memcpy(target.data, source.data, source.bytes);
        return WEFT_SUCCESS;
    }
    TRY(weft_memory_copy(target.data, source.data, source.bytes, traffic->stream));
    return waits ? traffic_settle(traffic) : WEFT_SUCCESS;
}

weft_status traffic_settle(const traffic *traffic)
{
    return weft_stream_synchronize(traffic->stream);
}

weft_status traffic_check_mpi(const traffic *traffic)
{
    if (traffic->on_device && !traffic->info.gpu_aware_mpi)
        return FAIL(WEFT_ERROR_UNSUPPORTED, "MPI is not GPU-aware: %s",
                    traffic->info.gpu_aware_evidence);
    if (traffic->on_device && traffic->ipc_fails)
        return FAIL(WEFT_ERROR_UNSUPPORTED,
                    "CUDA IPC fails between the GPUs of a node, so MPI may abort or lose data");
    return WEFT_SUCCESS;
}

weft_status traffic_check_issue(const traffic *traffic, int method)
{
    if (method == TRAFFIC_MPI_PATH && traffic->ipc_fails)
        TRY(traffic_check_mpi(traffic));
    if (traffic->issue != ISSUE_REPLAY)
        return WEFT_SUCCESS;
    if (!traffic_follows_issue(method))
        return FAIL(WEFT_ERROR_UNSUPPORTED, "MPI calls can't be recorded");
    if (!traffic->on_device)
        return FAIL(WEFT_ERROR_UNSUPPORTED,
                    "host memory is moved outside any stream, so it can't be recorded");
    return WEFT_SUCCESS;
}

void traffic_describe(const traffic *traffic, int method, const weft_route *route, json_t *row)
{
    bool waits =
        !traffic_follows_issue(method) || !traffic_stream(traffic) || (route && route->blocks);
    json_object_set_new(row, "issue", json_string(ISSUES[waits ? ISSUE_BLOCKING : traffic->issue]));
    if (!route)
        return;
    json_object_set_new(row, "path", json_string(weft_path_name(route->path)));
    json_object_set_new(row, "direct", json_boolean(route->direct));
    json_object_set_new(row, "path_reason", json_string(route->reason));
}
