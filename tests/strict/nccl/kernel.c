#include "strict/nccl/stand_in.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* A host thread may watch a word while it arrives. */
static void copy(char *target, const char *source, uint64_t bytes)
{
    uint64_t word = 0;
    if (bytes != sizeof word || (uintptr_t)target % sizeof word) {
        memcpy(target, source, bytes);
        return;
    }
    memcpy(&word, source, sizeof word);
    __atomic_store_n((uint64_t *)(void *)target, word, __ATOMIC_RELAXED);
}

static void advance(const group *work, call *next)
{
    comm *comm = work->comm;
    wire *wire = wire_of(comm, next);
    uint64_t left = next->bytes - next->moved;
    uint64_t length = left < SLOT_BYTES ? left : SLOT_BYTES;
    if (wire->is_full == next->sending) {
        if (comm->network->has_aborted[next->peer])
            comm->error = REMOTE_ERROR;
    } else if (next->sending) {
        memcpy(wire->slot, next->buffer + next->moved, length);
        wire->message_bytes = next->bytes;
        wire->is_captured = work->is_captured;
        wire->is_full = length > 0;
        next->moved += length;
        next->is_done = length == 0;
    } else if (wire->message_bytes != next->bytes) {
        comm->error = INVALID_USAGE;
    } else {
        if (wire->is_captured != work->is_captured)
            strict_violation("only one of ranks %d and %d has captured a message between them",
                             comm->rank, next->peer);
        copy(next->buffer + next->moved, wire->slot, length);
        wire->is_full = false;
        next->moved += length;
        next->is_done = length == left;
    }
}

static void run_calls(const group *work)
{
    call *calls = malloc(work->count * sizeof *calls);
    if (!calls)
        abort();
    for (size_t i = 0; i < work->count; i++) {
        calls[i] = work->calls[i];
        calls[i].buffer = strict_reach(calls[i].buffer, calls[i].bytes);
    }
    for (bool pending = true; pending && !work->comm->is_aborted; sched_yield()) {
        bool is_busy[MOST_RANKS][2] = {0};
        pending = false;
        for (call *next = calls; next < calls + work->count; next++) {
            if (!next->is_done && !is_busy[next->peer][next->sending])
                advance(work, next);
            is_busy[next->peer][next->sending] |= !next->is_done;
            pending |= !next->is_done;
        }
    }
    free(calls);
}

void stand_in_run_group(void *argument)
{
    const group *work = argument;
    comm *comm = work->comm;
    while (!work->is_captured && comm->turn != work->ticket)
        sched_yield();
    pthread_mutex_lock(&comm->running);
    if (comm->is_destroyed)
        strict_violation("an NCCL kernel runs after ncclCommDestroy");
    if (!comm->is_aborted)
        run_calls(work);
    comm->turn += !work->is_captured;
    pthread_mutex_unlock(&comm->running);
}
