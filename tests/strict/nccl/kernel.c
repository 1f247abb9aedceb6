#include "strict/nccl/stand_in.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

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
        memcpy(next->buffer + next->moved, wire->slot, length);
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
    size_t counts[MOST_RANKS][2] = {0};
    for (size_t i = 0; i < work->count; i++)
        calls[i].place = counts[calls[i].peer][calls[i].sending]++;
    for (bool pending = true; pending && !work->comm->is_aborted; sched_yield()) {
        size_t due[MOST_RANKS];
        memset(due, 0xff, sizeof due);
        for (const call *next = calls; next < calls + work->count; next++)
            if (!next->is_done && next->place < due[next->peer])
                due[next->peer] = next->place;
        pending = false;
        for (call *next = calls; next < calls + work->count; next++) {
            if (!next->is_done && next->place == due[next->peer])
                advance(work, next);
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
