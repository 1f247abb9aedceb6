/* NCCL's functions, declared as its header does and not as weft's does. */
#include "backend/backend.h"
#include "strict/nccl/stand_in.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct unique_id {
    char internal[128];
} unique_id;

typedef struct config {
    size_t size;
    unsigned magic, version;
    int blocking;
} config;

WEFT_API int ncclGetVersion(int *version);
WEFT_API const char *ncclGetErrorString(int result);
WEFT_API int ncclGetUniqueId(unique_id *id);
WEFT_API int ncclCommInitRank(comm **made, int ranks, unique_id id, int rank);
WEFT_API int ncclCommInitRankConfig(comm **made, int ranks, unique_id id, int rank,
                                    const config *options);
WEFT_API int ncclCommGetAsyncError(comm *comm, int *result);
WEFT_API int ncclCommCount(comm *comm, int *ranks);
WEFT_API int ncclCommAbort(comm *comm);
WEFT_API int ncclCommDestroy(comm *comm);
WEFT_API int ncclGroupStart(void);
WEFT_API int ncclGroupEnd(void);
WEFT_API int ncclSend(const void *buffer, size_t count, int type, int peer, comm *comm,
                      void *stream);
WEFT_API int ncclRecv(void *buffer, size_t count, int type, int peer, comm *comm, void *stream);
WEFT_API int ncclAllReduce(const void *input, void *output, size_t count, int type, int op,
                           comm *comm, void *stream);

enum { POLLS_BEFORE_LAUNCH = 3 };

static comm *_Atomic all_comms;
static _Thread_local int depth;
static _Thread_local group *open_group;

static void enter(comm *comm, const char *name)
{
    if (comm->callers++)
        strict_violation("%s overlaps another call on its communicator", name);
    if (comm->is_aborted || comm->is_destroyed)
        strict_violation("%s is called on a communicator that has gone", name);
}

static int leave(comm *comm, int result)
{
    comm->callers--;
    return result;
}

int ncclGetVersion(int *version)
{
    *version = 22800;
    return SUCCESS;
}

const char *ncclGetErrorString(int result)
{
    return result == REMOTE_ERROR ? "the stand-in's peer has gone" : "the stand-in refuses";
}

int ncclGetUniqueId(unique_id *id)
{
    static atomic_int made;
    *id = (unique_id){0};
    snprintf(id->internal, sizeof id->internal, "/weft-nccl-%d-%d", (int)getpid(), made++);
    return SUCCESS;
}

static bool is_connected(const group *work)
{
    bool all = true;
    for (const call *next = work->calls; next < work->calls + work->count; next++) {
        wire *wire = wire_of(work->comm, next);
        if (!atomic_exchange(&wire->has_called[next->sending], true) && work->is_captured)
            strict_violation("a connection to rank %d is made during capture", next->peer);
        all &= wire->has_called[!next->sending];
    }
    return all;
}

/* Takes whatever is under way a step further, and returns the communicator's state. */
static int poll_comm(comm *comm)
{
    if (comm->error)
        return comm->error;
    if (!comm->has_joined) {
        comm->has_joined = comm->network->joined == comm->rank_count;
        if (!comm->has_joined)
            return IN_PROGRESS;
        shm_unlink(comm->name);
    }
    group *work = comm->pending;
    if (!work)
        return SUCCESS;
    if (!is_connected(work) || ++comm->polls % POLLS_BEFORE_LAUNCH)
        return IN_PROGRESS;
    work->ticket = comm->tickets;
    int previous = strict_select(comm->device);
    if (strict_launch(work->stream, stand_in_run_group, work,
                      sizeof *work + work->count * sizeof *work->calls) == WEFT_SUCCESS)
        comm->tickets += !work->is_captured;
    else
        comm->error = INVALID_USAGE;
    strict_select(previous);
    free(work);
    comm->pending = NULL;
    return comm->error;
}

static int finish_call(comm *comm)
{
    int result = IN_PROGRESS;
    while (comm->blocks && (result = poll_comm(comm)) == IN_PROGRESS)
        sched_yield();
    return result;
}

static int join(comm *comm)
{
    const char *most = getenv("WEFT_STRICT_NCCL_RANKS");
    if (comm->rank_count > (most ? strtol(most, NULL, 10) : MOST_RANKS))
        return INVALID_USAGE;
    int file = shm_open(comm->name, O_RDWR | O_CREAT, 0600);
    void *base = file < 0 || ftruncate(file, sizeof(network))
                     ? MAP_FAILED
                     : mmap(NULL, sizeof(network), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file >= 0)
        close(file);
    if (base == MAP_FAILED)
        return SYSTEM_ERROR;
    comm->network = base;
    comm->network->joined++;
    return SUCCESS;
}

int ncclCommInitRankConfig(comm **made, int ranks, unique_id id, int rank, const config *options)
{
    if (options && (options->magic != 0xcafebeef || options->size < sizeof *options))
        strict_violation("an ncclConfig_t is not initialised");
    if (rank < 0 || rank >= ranks || id.internal[0] != '/')
        strict_violation("ncclCommInitRank has rank %d of %d, or no id", rank, ranks);
    int device = strict_select(0);
    strict_select(device);
    if (device == STRICT_NO_DEVICE)
        strict_violation("ncclCommInitRank is called with no device current");
    comm *comm = *made = malloc(sizeof *comm);
    if (!comm)
        abort();
    *comm = (struct comm){.rank = rank,
                          .rank_count = ranks,
                          .device = device,
                          .blocks = !options || options->blocking};
    snprintf(comm->name, sizeof comm->name, "%.60s", id.internal);
    pthread_mutex_init(&comm->running, NULL);
    comm->next = atomic_exchange(&all_comms, comm);
    comm->error = join(comm);
    return finish_call(comm);
}

int ncclCommInitRank(comm **made, int ranks, unique_id id, int rank)
{
    return ncclCommInitRankConfig(made, ranks, id, rank, NULL);
}

int ncclCommGetAsyncError(comm *comm, int *result)
{
    enter(comm, __func__);
    *result = poll_comm(comm);
    return leave(comm, SUCCESS);
}

int ncclCommCount(comm *comm, int *ranks)
{
    enter(comm, __func__);
    *ranks = comm->rank_count;
    /* NCCL's proxy thread may find a peer gone as soon as a group is launched. */
    for (int peer = 0; peer < comm->rank_count; peer++)
        if (comm->network->has_aborted[peer])
            comm->error = REMOTE_ERROR;
    return leave(comm, comm->error);
}

static int end_comm(comm *comm, bool aborts)
{
    comm->is_aborted = aborts;
    while (comm->turn != comm->tickets)
        sched_yield();
    pthread_mutex_lock(&comm->running);
    comm->is_destroyed = !aborts;
    if (comm->network) {
        comm->network->has_aborted[comm->rank] = aborts;
        munmap(comm->network, sizeof *comm->network);
    }
    pthread_mutex_unlock(&comm->running);
    shm_unlink(comm->name);
    free(comm->pending);
    return leave(comm, SUCCESS);
}

int ncclCommAbort(comm *comm)
{
    enter(comm, __func__);
    if (comm->blocks)
        strict_violation("only a non-blocking communicator can be aborted");
    return end_comm(comm, true);
}

int ncclCommDestroy(comm *comm)
{
    enter(comm, __func__);
    if (getenv("WEFT_STRICT_NCCL_SLOW")) {
        sleep(4);
        unsetenv("WEFT_STRICT_NCCL_SLOW");
    }
    return end_comm(comm, false);
}

int ncclGroupStart(void)
{
    depth++;
    return SUCCESS;
}

int ncclGroupEnd(void)
{
    if (depth == 0)
        strict_violation("ncclGroupEnd has no ncclGroupStart");
    if (--depth || !open_group)
        return SUCCESS;
    comm *comm = open_group->comm;
    enter(comm, __func__);
    const weft_backend_recordings *recordings = weft_backend_entry()->recordings;
    weft_native stream = {.handle = open_group->stream, .ordinal = comm->device};
    if (recordings && recordings->active(stream, &open_group->is_captured) != WEFT_SUCCESS)
        comm->error = INVALID_USAGE;
    comm->pending = open_group;
    open_group = NULL;
    return leave(comm, finish_call(comm));
}

static int add_call(comm *comm, call added, int type, void *stream)
{
    enter(comm, "ncclSend or ncclRecv");
    if (comm->error)
        return leave(comm, comm->error);
    if (comm->pending || !comm->has_joined)
        strict_violation("a communicator is used while it is in progress");
    if (type > 1 || added.peer < 0 || added.peer >= comm->rank_count)
        strict_violation("a call has type %d and peer %d", type, added.peer);
    if (open_group && (open_group->comm != comm || open_group->stream != stream))
        strict_violation("a group has several communicators or streams, and is not one kernel");
    leave(comm, SUCCESS);
    if (!added.bytes) /* which orders nothing */
        return SUCCESS;
    ncclGroupStart();
    size_t count = open_group ? open_group->count : 0;
    group *grown = realloc(open_group, sizeof *grown + (count + 1) * sizeof added);
    if (!grown)
        abort();
    *grown = (group){.comm = comm, .stream = stream, .count = count + 1};
    grown->calls[count] = added;
    open_group = grown;
    return ncclGroupEnd();
}

int ncclSend(const void *buffer, size_t count, int type, int peer, comm *comm, void *stream)
{
    call added = {.buffer = (char *)buffer, .bytes = count, .peer = peer, .sending = true};
    return add_call(comm, added, type, stream);
}

int ncclRecv(void *buffer, size_t count, int type, int peer, comm *comm, void *stream)
{
    return add_call(comm, (call){.buffer = buffer, .bytes = count, .peer = peer}, type, stream);
}

/* The command looks this up for a baseline. The library never calls it, so it is only refused. */
int ncclAllReduce(const void *input, void *output, size_t count, int type, int op, comm *comm,
                  void *stream)
{
    (void)input, (void)output, (void)count, (void)type, (void)op, (void)comm, (void)stream;
    return INVALID_USAGE;
}
