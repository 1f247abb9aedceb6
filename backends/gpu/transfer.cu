/* One kernel runs a group of sends and receives.
 *
 * The work is cut into *workers*: a ring has one a lane, a zero-copy receive has one, and a
 * zero-copy send has several that share out the message's tiles. A few resident blocks hold all the
 * workers, and poll them in turn, so a group of any size progresses together. A large zero-copy
 * send also gets *helper* blocks, which leave if the clear-to-send is slow to come: a device full
 * of waiting blocks could keep out the very kernel that they wait for. */
#include "gpu/block_copy.cuh"
#include "gpu/early_launch.cuh"
#include "gpu/polling.cuh"

#include <algorithm>
#include <type_traits>

namespace
{

constexpr uint32_t MAX_WORKERS = 32; /* of a move, unless its tiles are short */
constexpr uint8_t LONGEST_TILE_BITS = 15;
constexpr uint8_t SHORTEST_TILE_BITS = 13;
static_assert(TILE_BYTES == 1 << LONGEST_TILE_BITS, "a block copies the longest in one round");
constexpr uint64_t HELPER_PATIENCE_NANOSECONDS = 200000;
constexpr uint64_t PREEMPTION_NANOSECONDS = 100000; /* between looks at the host's word */

/* A zero-copy send counts the blocks that have left in the low bits, and their tiles above. */
constexpr int LEAVER_BITS = 16;

/* A launch's arguments, less its moves. */
struct launch_header {
    weft_polling polling;
    weft_preemption preemption;
    uint32_t count, workers, resident;
};

/* Kernel arguments cost launch time by their size, hence arrays of two sizes, and a table. */
template <typename Moves> struct move_list {
    weft_polling polling;
    uint32_t count, workers, resident;
    Moves moves;
    weft_preemption preemption;
};

using few_moves = weft_move[4];
using inline_moves = weft_move[WEFT_INLINE_MOVES];
using table_moves = const weft_move *;

__host__ __device__ uint64_t tile_bytes(const weft_move &move)
{
    return uint64_t{1} << move.share.tile_bits;
}

__host__ __device__ uint64_t count_tiles(const weft_move &move)
{
    return (move.port.ring.bytes + tile_bytes(move) - 1) >> move.share.tile_bits;
}

__host__ __device__ bool is_zero_copy_sender(const weft_port &port)
{
    return port.sending && !port.ring.depth;
}

/* The move that a worker or a helper belongs to. */
template <bool IS_HELPER>
__device__ uint32_t find_move(const weft_move *moves, uint32_t count, uint32_t number)
{
    uint32_t found = 0;
    while (count > 1) {
        const auto &share = moves[found + count / 2].share;
        if ((IS_HELPER ? share.first_helper : share.first_worker) <= number)
            found += count / 2;
        count -= count / 2;
    }
    return found;
}

/* Copies the worker's own tile, then whichever are left. Returns how many. */
__device__ uint64_t copy_tiles(const weft_move &move, uint32_t worker)
{
    __shared__ uint64_t next[2];
    const weft_port &port = move.port;
    uint64_t tiles = count_tiles(move);
    uint64_t copied = 0;
    uint64_t tile = worker < move.share.workers ? worker : tiles;
    uint32_t turn = 0;
    do {
        uint64_t ticket = tiles;
        if (threadIdx.x == 0 && tiles > move.share.workers)
            ticket = move.share.workers + add_atomically(&port.lanes->scratch[0], 1);
        if (tile < tiles) {
            uint64_t offset = tile << move.share.tile_bits;
            copy_bytes(port.slots + offset, move.buffer + offset,
                       min(tile_bytes(move), port.ring.bytes - offset));
            copied++;
        }
        if (threadIdx.x == 0)
            next[turn] = ticket;
        sync_block();
        tile = next[turn];
        turn ^= 1;
    } while (tile < tiles);
    return copied;
}

/* The last block to leave a zero-copy send signals the receiver. If a worker was preempted, tiles
 * are missing, and the next launch copies all again. One thread calls this. */
__device__ void leave_zero_copy_send(const weft_move &move, const launch_header &header,
                                     uint64_t sequence, uint64_t copied)
{
    const weft_port &port = move.port;
    weft_lane *lane = port.lanes;
    uint32_t blocks = uint32_t{move.share.workers} + move.share.helpers;
    if (blocks > 1) {
        gpu_fence_device();
        uint64_t mine = copied << LEAVER_BITS | 1;
        uint64_t total = add_atomically(&lane->scratch[1], mine) + mine;
        if (total % (1U << LEAVER_BITS) != blocks)
            return;
        copied = total >> LEAVER_BITS;
    }
    bool is_whole = !header.preemption.words || copied == count_tiles(move);
    if (is_whole)
        gpu_store_release_all(port.outgoing->value, sequence + 1);
    lane->scratch[0] = lane->scratch[1] = 0;
    if (!is_whole)
        return;
    lane->sequence = sequence + 1;
    if (header.preemption.words) {
        lane->message = header.preemption.message;
        lane->waiting_since = 0;
    }
}

__device__ bool is_due(const weft_lane &lane, const launch_header &header)
{
    return !header.preemption.words || weft_lane_is_due(&lane, &header.preemption);
}

__device__ void help(const weft_move &move, const launch_header &header)
{
    const weft_port &port = move.port;
    uint64_t sequence = 0;
    bool alive = threadIdx.x == 0 && !*port.dead && is_due(*port.lanes, header);
    bool clear_to_send = false;
    if (alive) {
        sequence = port.lanes->sequence;
        uint64_t until = gpu_nanoseconds() + HELPER_PATIENCE_NANOSECONDS;
        do
            clear_to_send = gpu_load_acquire(&port.incoming->value) > sequence;
        while (!clear_to_send && gpu_nanoseconds() < until);
    }
    uint64_t copied = sync_block_or(clear_to_send) ? copy_tiles(move, move.share.workers) : 0;
    if (alive)
        leave_zero_copy_send(move, header, sequence, copied);
}

/* A worker's state. Thread n of a resident block looks after the block's nth worker. */
struct worker_state {
    uint64_t sequence;
    uint64_t chunk; /* the next one, within the message */
    uint64_t bytes; /* of the message, once the chunk is ready */
    uint32_t move, index;
    bool ready;
};

__device__ uint32_t lane_of(const weft_port &port, const worker_state &worker)
{
    return port.ring.depth ? worker.index : 0;
}

/* The whole block handles one chunk, and the worker's own thread then signals. */
__device__ void handle_chunk(const weft_move &move, const launch_header &header,
                             const worker_state &worker, bool is_own)
{
    const weft_port &port = move.port;
    if (is_zero_copy_sender(port)) {
        uint64_t copied = copy_tiles(move, worker.index);
        if (is_own)
            leave_zero_copy_send(move, header, worker.sequence, copied);
        sync_block();
        return;
    }
    if (!weft_port_is_zero_copy_receiver(&port)) {
        char *slot = weft_port_slot(&port, worker.index, worker.sequence);
        char *part = move.buffer + worker.chunk * port.ring.chunk_bytes;
        uint64_t bytes = worker.bytes;
        bool fits = bytes <= port.ring.bytes;
        copy_bytes(port.sending ? slot : part, port.sending ? part : slot,
                   fits ? weft_chunk_length(bytes, port.ring.chunk_bytes, worker.chunk) : 0);
        if (is_own && fits)
            weft_port_pass_length(&port, worker.index, worker.sequence, bytes);
        sync_block();
        if (is_own && !fits) {
            raise_error(port.error, (port.peer + 1) | WEFT_WORD_TOO_LONG, header.polling.watchdog);
            *port.dead = 1;
        } else if (is_own) {
            gpu_store_release(port.outgoing[worker.index].value, worker.sequence + 1);
        }
    }
    if (!is_own)
        return;
    weft_lane &lane = port.lanes[worker.index];
    lane.sequence = worker.sequence + 1;
    if (header.preemption.words) {
        lane.waiting_since = 0;
        if (worker.chunk + port.ring.lanes >= port.ring.chunks)
            lane.message = header.preemption.message;
    }
}

/* False if the worker has nothing to do, or the port is dead. */
__device__ bool begin_worker(const weft_move *moves, const launch_header &header, uint32_t number,
                             worker_state &worker, port_wait &wait)
{
    worker.move = find_move<false>(moves, header.count, number);
    worker.index = number - moves[worker.move].share.first_worker;
    const weft_port &port = moves[worker.move].port;
    const weft_lane &lane = port.lanes[lane_of(port, worker)];
    bool alive = !*port.dead && is_due(lane, header);
    worker.sequence = lane.sequence;
    worker.chunk = lane_of(port, worker);
    if (header.preemption.words) {
        wait.since = lane.waiting_since;
        /* Every message has `chunks` chunks, so the sequence says how far this one has got. */
        if (port.ring.chunks > port.ring.lanes)
            worker.chunk += worker.sequence * port.ring.lanes % port.ring.chunks;
    }
    if (!weft_port_is_zero_copy_receiver(&port)) {
        /* The first poll travels together with the loads above. */
        uint64_t seen = gpu_load_acquire(&port.incoming[lane_of(port, worker)].value);
        worker.ready = seen >= weft_port_needs(&port, worker.sequence);
        return alive;
    }
    if (!alive)
        return false;
    /* A zero-byte clear-to-send hands over to the host, which goes on to read what earlier kernels
     * wrote. */
    if (port.ring.bytes)
        gpu_store_relaxed(port.outgoing->value, worker.sequence + 1);
    else
        gpu_store_release(port.outgoing->value, worker.sequence + 1);
    return true;
}

/* For a worker that has waited for a while. False if it has to leave. */
__device__ bool keeps_waiting(const weft_move &move, const launch_header &header,
                              const worker_state &worker, port_wait &wait)
{
    const weft_port &port = move.port;
    if (wait.has_expired(port, header.polling)) {
        /* A late sender must not write into a buffer that is the application's again. */
        if (weft_port_is_zero_copy_receiver(&port))
            gpu_store_relaxed(port.outgoing->value, worker.sequence);
        return false;
    }
    volatile weft_preemption_words *words = header.preemption.words;
    if (!words)
        return true;
    words->reported = header.preemption.launch;
    if (words->superseded < header.preemption.launch)
        return true;
    port.lanes[lane_of(port, worker)].waiting_since = wait.since;
    if (is_zero_copy_sender(port) && move.share.workers + move.share.helpers > 1)
        leave_zero_copy_send(move, header, worker.sequence, 0);
    return false;
}

__device__ void run_workers(const weft_move *moves, const launch_header &header)
{
    __shared__ worker_state workers[THREADS];
    uint32_t count = (header.workers - blockIdx.x + header.resident - 1) / header.resident;
    worker_state own = {};
    port_wait wait;
    bool pending =
        threadIdx.x < count &&
        begin_worker(moves, header, blockIdx.x + threadIdx.x * header.resident, own, wait);
    const weft_port &port = moves[own.move].port;
    uint32_t lane = lane_of(port, own);
    uint64_t look = header.preemption.words ? PREEMPTION_NANOSECONDS : port_wait::LOOK_NANOSECONDS;
    do {
        /* A lone worker has nobody to take turns with. */
        do {
            own.ready = pending && (own.ready || gpu_load_acquire(&port.incoming[lane].value) >=
                                                     weft_port_needs(&port, own.sequence));
            if (pending && !own.ready && wait.is_time_to_look(look))
                pending = keeps_waiting(moves[own.move], header, own, wait);
        } while (count == 1 && pending && !own.ready);
        if (own.ready)
            own.bytes = weft_port_message_bytes(&port, lane, own.sequence);
        workers[threadIdx.x] = own;
        /* Not while anything is left to wait for: the next kernel might crowd out the peer's. */
        if (sync_block_and(!pending ||
                           (own.ready && own.chunk + port.ring.lanes >= port.ring.chunks)))
            gpu_admit_next_kernel();
        for (uint32_t i = 0; i < count; i++)
            if (workers[i].ready)
                handle_chunk(moves[workers[i].move], header, workers[i], i == threadIdx.x);
        if (own.ready) {
            own.ready = false;
            own.sequence++;
            own.chunk += port.ring.lanes;
            pending = own.chunk < port.ring.chunks;
            wait.restart();
        }
    } while (sync_block_or(pending));
}

/* Code for preemption would slow a short message even where it is not used. */
template <typename Moves, bool IS_PREEMPTIBLE>
__global__ void GPU_LAUNCH_BOUNDS(THREADS, 3)
    transfer(const GPU_GRID_CONSTANT move_list<Moves> argument)
{
    const move_list<Moves> &list = gpu_in_place(&argument);
    const launch_header header = {list.polling,
                                  IS_PREEMPTIBLE ? list.preemption : weft_preemption{}, list.count,
                                  list.workers, list.resident};
    report_progress(header.polling);
    gpu_await_earlier_kernel();
    if (header.preemption.reports_start && blockIdx.x == 0 && threadIdx.x == THREADS - 1)
        static_cast<volatile weft_preemption_words *>(header.preemption.words)->reported =
            header.preemption.launch;
    if (blockIdx.x < header.resident)
        run_workers(list.moves, header);
    else
        help(list.moves[find_move<true>(list.moves, header.count, blockIdx.x - header.resident)],
             header);
}

uint32_t count_resident(uint32_t workers, const weft_polling &polling)
{
    return std::max((workers + THREADS - 1) / THREADS,
                    std::min(workers, weft_waiting_blocks(polling.blocks)));
}

/* Large zero-copy sends share the `spare` blocks by size. */
void add_helpers(weft_move *moves, uint32_t count, uint32_t spare)
{
    auto wanted = [](const weft_move &move) {
        uint64_t tiles = is_zero_copy_sender(move.port) ? count_tiles(move) : 0;
        return tiles > move.share.workers ? tiles - move.share.workers : 0;
    };
    uint64_t all_wanted = 0;
    for (uint32_t i = 0; i < count; i++)
        all_wanted += wanted(moves[i]);
    uint16_t helpers = 0;
    for (uint32_t i = 0; i < count && all_wanted; i++) {
        moves[i].share.first_helper = helpers;
        moves[i].share.helpers = static_cast<uint16_t>(
            wanted(moves[i]) * std::min<uint64_t>(spare, all_wanted) / all_wanted);
        helpers += moves[i].share.helpers;
    }
}

/* A zero-copy send has up to `most` workers. If it takes several anyway, it is quicker with shorter
 * tiles and a worker for each, up to `most_spread` of them. */
void cut_tiles(weft_move &move, uint64_t most, uint32_t most_spread)
{
    move.share.tile_bits = LONGEST_TILE_BITS;
    uint64_t workers = std::clamp<uint64_t>(count_tiles(move), 1, most);
    while (workers > 1 && move.share.tile_bits > SHORTEST_TILE_BITS &&
           2 * count_tiles(move) <= most_spread) {
        move.share.tile_bits--;
        workers = count_tiles(move);
    }
    move.share.workers = static_cast<uint8_t>(workers);
}

void share_out(weft_move *moves, uint32_t count, weft_polling polling, bool may_spread)
{
    uint64_t most = std::clamp(MAX_WORKERS * WEFT_INLINE_MOVES / count, 1U, MAX_WORKERS);
    uint32_t most_spread = may_spread ? weft_waiting_blocks(polling.blocks) / count : 0;
    uint16_t workers = 0;
    for (uint32_t i = 0; i < count; i++) {
        moves[i].share = {static_cast<uint8_t>(moves[i].port.ring.lanes), 0, 0, workers, 0};
        if (is_zero_copy_sender(moves[i].port))
            cut_tiles(moves[i], most, most_spread);
        workers += moves[i].share.workers;
    }
    uint32_t resident = count_resident(workers, polling);
    add_helpers(moves, count, std::max(polling.helpers, resident) - resident);
}

void share_out_table(weft_move *moves, uint32_t count, weft_polling polling)
{
    share_out(moves, count, polling, false);
}

template <typename Moves>
gpu_error launch_list(const weft_transfer_launch &launch, weft_native stream)
{
    move_list<Moves> list = {};
    const weft_move *shared_out = launch.moves;
    if constexpr (std::is_pointer_v<Moves>) {
        list.moves = launch.table;
    } else {
        std::copy_n(launch.moves, launch.count, list.moves);
        share_out(list.moves, launch.count, launch.polling, launch.may_spread);
        shared_out = list.moves;
    }
    const auto &last = shared_out[launch.count - 1].share;
    list.polling = launch.polling;
    list.preemption = launch.preemption;
    list.count = launch.count;
    list.workers = uint32_t{last.first_worker} + last.workers;
    list.resident = count_resident(list.workers, launch.polling);
    return gpu_launch_early(
        launch.preemption.words ? transfer<Moves, true> : transfer<Moves, false>,
        list.resident + last.first_helper + last.helpers, THREADS, stream, list);
}

weft_status launch(const weft_transfer_launch *launch, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    auto *launcher = launch->table ? launch_list<table_moves> : launch_list<inline_moves>;
    if (launch->count <= std::extent_v<few_moves>)
        launcher = launch_list<few_moves>;
    return gpu_result(launcher(*launch, stream), "launching a transfer");
}

template <typename Moves> gpu_error load_kernels()
{
    gpu_error error = gpu_load_kernel(transfer<Moves, false>);
    return error == GPU(Success) ? gpu_load_kernel(transfer<Moves, true>) : error;
}

weft_status prepare(int ordinal)
{
    GPU_ENTER(ordinal);
    for (auto *load :
         {load_kernels<few_moves>, load_kernels<inline_moves>, load_kernels<table_moves>})
        GPU_TRY(load(), "loading the transfer kernel");
    weft_status status = gpu_prepare_guards();
    return status == WEFT_SUCCESS ? vendor_prepare_values(ordinal) : status;
}

weft_status signal_counter(weft_counter *counter, uint64_t value, weft_native stream)
{
    return vendor_write_value(&counter->value, value, stream);
}

weft_status await_counter(weft_counter *counter, uint64_t value, weft_native stream)
{
    return vendor_wait_value(&counter->value, value, stream);
}

} // namespace

weft_backend_transfer gpu_transfer = {prepare,         launch,        share_out_table,
                                      signal_counter,  await_counter, gpu_launch_guards,
                                      GPU_NCCL_LIBRARY};
