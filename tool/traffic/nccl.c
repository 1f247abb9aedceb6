#include "kernels/kernels.h"
#include "kernels/plugin.h"
#include "traffic/traffic.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef struct unique_id {
    char bytes[128];
} unique_id;

typedef int transfer_call(void *data, size_t bytes, int type, int peer, void *comm, void *stream);

typedef struct hand_nccl {
    const char *(*get_error_string)(int result);
    int (*get_unique_id)(unique_id *id);
    int (*comm_init_rank)(void **comm, int ranks, unique_id id, int rank);
    int (*comm_destroy)(void *comm);
    int (*group_start)(void);
    int (*group_end)(void);
    transfer_call *send, *recv;
    int (*all_reduce)(const void *input, void *output, size_t count, int type, int op, void *comm,
                      void *stream);
    void *comm;
} hand_nccl;

static const struct {
    const char *name;
    size_t offset;
} FUNCTIONS[] = {{"ncclGetErrorString", offsetof(hand_nccl, get_error_string)},
                 {"ncclGetUniqueId", offsetof(hand_nccl, get_unique_id)},
                 {"ncclCommInitRank", offsetof(hand_nccl, comm_init_rank)},
                 {"ncclCommDestroy", offsetof(hand_nccl, comm_destroy)},
                 {"ncclGroupStart", offsetof(hand_nccl, group_start)},
                 {"ncclGroupEnd", offsetof(hand_nccl, group_end)},
                 {"ncclSend", offsetof(hand_nccl, send)},
                 {"ncclRecv", offsetof(hand_nccl, recv)},
                 {"ncclAllReduce", offsetof(hand_nccl, all_reduce)}};

weft_status traffic_nccl_create(traffic *traffic)
{
    traffic->nccl = calloc(1, sizeof *traffic->nccl);
    return traffic->nccl ? WEFT_SUCCESS : FAIL_MEMORY();
}

void traffic_nccl_destroy(const traffic *traffic)
{
    if (traffic->nccl && traffic->nccl->comm)
        traffic->nccl->comm_destroy(traffic->nccl->comm);
    free(traffic->nccl);
}

static weft_status load(const traffic *traffic)
{
    const void *calls = NULL;
    TRY(kernels_find(traffic->session->context, "plugin_entry", NULL, &calls));
    const char *file = getenv("WEFT_NCCL_LIBRARY");
    if (!file || !*file)
        file = calls ? ((const plugin_calls *)calls)->nccl_library : NULL;
    if (!file || !traffic->session->is_gpu)
        return FAIL(WEFT_ERROR_UNSUPPORTED, "the back end has no NCCL");
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < sizeof FUNCTIONS / sizeof *FUNCTIONS; i++) {
        void *function = library ? dlsym(library, FUNCTIONS[i].name) : NULL;
        if (!function)
            return FAIL(WEFT_ERROR_UNSUPPORTED, "NCCL can't be loaded: %s", dlerror());
        memcpy((char *)traffic->nccl + FUNCTIONS[i].offset, (const void *)&function,
               sizeof function);
    }
    return WEFT_SUCCESS;
}

static weft_status result_of(const hand_nccl *nccl, int result, weft_status failure)
{
    return result ? FAIL(failure, "NCCL: %s", nccl->get_error_string(result)) : WEFT_SUCCESS;
}

/* NCCL refuses ranks that share a GPU, which is no fault of the machine's. */
weft_status traffic_nccl_open(const traffic *traffic)
{
    hand_nccl *nccl = traffic->nccl;
    if (nccl->comm)
        return WEFT_SUCCESS;
    int rank = 0;
    int rank_count = 0;
    MPI_Comm_rank(traffic->ranks, &rank);
    MPI_Comm_size(traffic->ranks, &rank_count);
    unique_id id = {0};
    TRY(ranks_agree(traffic->ranks, load(traffic)));
    TRY(ranks_agree(traffic->ranks,
                    result_of(nccl, rank ? 0 : nccl->get_unique_id(&id), WEFT_ERROR_UNSUPPORTED)));
    ranks_broadcast(traffic->ranks, 0, &id, sizeof id);
    void *comm = NULL;
    TRY(ranks_agree(traffic->ranks,
                    result_of(nccl, nccl->comm_init_rank(&comm, rank_count, id, rank),
                              WEFT_ERROR_UNSUPPORTED)));
    nccl->comm = comm;
    return WEFT_SUCCESS;
}

weft_status traffic_nccl_run(const traffic *traffic, const nccl_message *messages, int count,
                             bool waits)
{
    const hand_nccl *nccl = traffic->nccl;
    void *stream = weft_stream_native(traffic->stream);
    int result = nccl->group_start();
    for (const nccl_message *next = messages; next < messages + count && !result; next++)
        result = (next->sending ? nccl->send : nccl->recv)(next->data.data, next->data.bytes, 0,
                                                           next->peer, nccl->comm, stream);
    int ended = nccl->group_end();
    TRY(result_of(nccl, result ? result : ended, WEFT_ERROR_BACKEND));
    return waits ? traffic_settle(traffic) : WEFT_SUCCESS;
}

weft_status traffic_nccl_reduce(const traffic *traffic, nccl_reduction task, bool waits)
{
    const hand_nccl *nccl = traffic->nccl;
    int result = nccl->all_reduce(task.input, task.output, task.count, task.type, task.op,
                                  nccl->comm, weft_stream_native(traffic->stream));
    TRY(result_of(nccl, result, WEFT_ERROR_BACKEND));
    return waits ? traffic_settle(traffic) : WEFT_SUCCESS;
}
