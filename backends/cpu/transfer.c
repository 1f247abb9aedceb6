#include "cpu/cpu.h"
#include "cpu/polling.h"
#include "host/host.h"
#include "util/wait.h"

#include <math.h>
#include <string.h>

/* One thread serves all of a port's lanes, so lane 0 counts the chunks of all. */
static uint64_t count_chunks_left(const weft_port *port, const weft_preemption *preemption)
{
    if (!preemption->words)
        return port->ring.chunks;
    return weft_lane_is_due(port->lanes, preemption)
               ? port->ring.chunks - port->lanes->sequence % port->ring.chunks
               : 0;
}

/* Moves the next chunk if it is ready. A dead port has none left. */
static bool step(const weft_move *move, const weft_preemption *preemption, uint64_t *left)
{
    const weft_port *port = &move->port;
    if (weft_host_is_dead(port)) {
        /* A late sender must not write into a buffer that the application has taken back. */
        if (weft_port_is_zero_copy_receiver(port))
            weft_counter_store(port->outgoing, port->lanes->sequence);
        *left = 0;
        return false;
    }
    if (!weft_host_step(port, move->buffer, port->lanes->sequence))
        return false;
    port->lanes->sequence++;
    port->lanes->waiting_since = 0;
    if (--*left == 0)
        port->lanes->message = preemption->message;
    return true;
}

/* After a long wait: whether to leave the rest to a later launch, which keeps the deadlines. */
static bool is_preempted(const weft_transfer_launch *launch, const weft_move *moves,
                         const uint64_t *left)
{
    uint64_t clock = weft_read_clock(launch->polling.clock) + 1;
    for (uint32_t i = 0; i < launch->count; i++) {
        uint64_t *since = &moves[i].port.lanes->waiting_since;
        if (left[i] && !*since)
            *since = clock;
        if (left[i] && clock - *since > WEFT_CLOCK_PER_TIMEOUT)
            weft_host_give_up(&moves[i].port, launch->polling.watchdog);
    }
    const weft_preemption *preemption = &launch->preemption;
    __atomic_store_n(&preemption->words->reported, preemption->launch, __ATOMIC_RELAXED);
    return __atomic_load_n(&preemption->words->superseded, __ATOMIC_RELAXED) >= preemption->launch;
}

/* The CPU's transfer kernel: polls the ports round-robin, and moves a chunk on each that is ready.
 */
void weft_cpu_run_moves(void *moves)
{
    const weft_cpu_moves *task = moves;
    const weft_transfer_launch *launch = &task->launch;
    const weft_preemption *preemption = &launch->preemption;
    const weft_move *all = launch->table ? launch->table : task->moves;
    uint32_t count = launch->count;
    uint64_t left[WEFT_MAX_MOVES];
    for (uint32_t i = 0; i < count; i++) {
        left[i] = count_chunks_left(&all[i].port, preemption);
        if (left[i] && weft_host_refuses_length(&all[i].port, launch->polling.watchdog))
            left[i] = 0;
    }
    if (preemption->reports_start)
        __atomic_store_n(&preemption->words->reported, preemption->launch, __ATOMIC_RELAXED);

    weft_wait wait = weft_wait_on(launch->polling.clock);
    for (bool pending = true, expired = false; pending;) {
        bool moved = false;
        pending = false;
        for (uint32_t i = 0; i < count; i++) {
            if (left[i] && expired)
                weft_host_give_up(&all[i].port, launch->polling.watchdog);
            moved |= left[i] && step(&all[i], preemption, &left[i]);
            pending = pending || left[i];
        }
        if (moved) {
            weft_report_progress(launch->polling.watchdog);
            weft_wait_restart(&wait);
        } else if (pending) {
            expired = !weft_wait_pause(&wait);
            pending =
                !(preemption->words && weft_wait_is_long(&wait) && is_preempted(launch, all, left));
        }
    }
}

size_t weft_cpu_copy_launch(const weft_transfer_launch *launch, weft_cpu_moves *task)
{
    size_t bytes = launch->table ? 0 : launch->count * sizeof *launch->moves;
    task->launch = *launch;
    memcpy(task->moves, launch->moves, bytes);
    return offsetof(weft_cpu_moves, moves) + bytes;
}

static weft_status prepare(int ordinal)
{
    (void)ordinal;
    return WEFT_SUCCESS;
}

static weft_status launch(const weft_transfer_launch *transfer, weft_native stream)
{
    weft_cpu_moves task;
    return weft_cpu_streams.call(stream, weft_cpu_run_moves, &task,
                                 weft_cpu_copy_launch(transfer, &task));
}

static void run_signal(void *argument)
{
    const weft_cpu_count *task = argument;
    weft_counter_store(task->counter, task->value);
}

void weft_cpu_await(void *count)
{
    const weft_cpu_count *task = count;
    weft_wait wait = {.seconds = (double)INFINITY};
    while (weft_counter_load(task->counter) < task->value)
        weft_wait_pause(&wait);
}

static weft_status signal_counter(weft_counter *counter, uint64_t value, weft_native stream)
{
    return weft_cpu_streams.call(stream, run_signal, &(weft_cpu_count){counter, value},
                                 sizeof(weft_cpu_count));
}

static weft_status await_counter(weft_counter *counter, uint64_t value, weft_native stream)
{
    return weft_cpu_streams.call(stream, weft_cpu_await, &(weft_cpu_count){counter, value},
                                 sizeof(weft_cpu_count));
}

const weft_backend_transfer weft_cpu_transfer = {
    .prepare = prepare, .launch = launch, .signal = signal_counter, .await = await_counter};
