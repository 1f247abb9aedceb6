/* One kernel packs and unpacks the boxes of all neighbours and fields. A block takes a tile at a
 * time; the block that finishes a message's last tile signals its port.
 *
 * Only a few blocks may wait for a peer: a device full of them could keep out the very kernel that
 * they wait for. A small exchange is one launch. Its first blocks pack, so they run however few fit
 * on the device, and later ones wait and unpack. In a large exchange, a single block waits for all
 * ports, and a launch as wide as the work follows it. */
#include "backend/halo.h"
#include "gpu/early_launch.cuh"
#include "gpu/polling.cuh"

#include <algorithm>

namespace
{

constexpr uint32_t THREADS = 256;
constexpr uint32_t UNROLL = WEFT_TILE_UNITS / THREADS;
constexpr uint32_t PAIR = 2;
constexpr uint32_t MOST_BLOCKS = 1 << 15; /* of those that never wait long */

/* Past this many tiles for each waiting block, more launches are quicker. */
constexpr uint32_t MOST_ROUNDS = 3;

constexpr const char *LAUNCHING = "launching a halo kernel";

/* Some blocks, and the tiles that they take in turn. */
struct tile_share {
    const weft_box_segment *segments;
    const uint32_t *tile_segments;
    uint32_t first, end, blocks;
};

struct box_work {
    tile_share shares[2 * PAIR];     /* each launch's tiles with ports, then each one's others */
    const weft_box_segment *awaited; /* by one more block, so that the next launch need not wait */
    uint32_t awaited_count;
    weft_polling polling;
    char *fields[WEFT_BOX_MAX_FIELDS];
};

/* One thread's units of a tile. */
struct thread_units {
    uint64_t first, step;    /* in packed bytes */
    int64_t offsets[UNROLL]; /* in the box */
};

/* As weft_segment_row, but for all of a thread's units at once, so that their divisions overlap. */
template <typename Index>
__device__ void locate_units(const weft_box_segment &segment, thread_units &units)
{
    auto row_bytes = static_cast<Index>(segment.row_bytes);
    Index rows[UNROLL];
#pragma unroll
    for (uint32_t i = 0; i < UNROLL; i++) {
        auto packed = static_cast<Index>(min(units.first + i * units.step, segment.bytes - 1));
        rows[i] = packed / row_bytes;
        units.offsets[i] = static_cast<int64_t>(packed % row_bytes);
    }
#pragma unroll 1
    for (uint32_t loop = 0; loop < segment.loops; loop++) {
        auto extent = static_cast<Index>(segment.extent[loop]);
#pragma unroll
        for (uint32_t i = 0; i < UNROLL; i++) {
            Index step = segment.indices ? segment.indices[rows[i]] : rows[i] % extent;
            units.offsets[i] += static_cast<int64_t>(step) * segment.stride[loop];
            rows[i] /= extent;
        }
    }
}

__device__ thread_units find_units(const weft_box_segment &segment, uint32_t tile)
{
    thread_units units = {(uint64_t{tile} * WEFT_TILE_UNITS + threadIdx.x) * segment.unit,
                          uint64_t{THREADS} * segment.unit,
                          {}};
    if (segment.action == WEFT_ACTION_STAMP)
        return units;
    if (segment.bytes <= UINT32_MAX)
        locate_units<uint32_t>(segment, units);
    else
        locate_units<uint64_t>(segment, units);
    return units;
}

template <typename Word, bool ADDS>
__device__ void move_units(const weft_box_segment &segment, const thread_units &units, char *box,
                           char *other)
{
    bool packs = segment.kind == WEFT_SEGMENT_PACK;
    bool unpacks = segment.kind == WEFT_SEGMENT_UNPACK;
    uint64_t bytes = segment.bytes;
#pragma unroll 1
    for (uint32_t part = 0; part < segment.unit; part += sizeof(Word)) {
        const char *source = (packs ? box : other) + part;
        char *target = (packs ? other : box) + part;
        Word values[UNROLL];
#pragma unroll
        for (uint32_t i = 0; i < UNROLL; i++) {
            uint64_t packed = units.first + i * units.step;
            const char *from = unpacks ? source + packed : source + units.offsets[i];
            values[i] = packed < bytes ? *reinterpret_cast<const Word *>(from) : Word{};
        }
#pragma unroll
        for (uint32_t i = 0; i < UNROLL; i++) {
            uint64_t packed = units.first + i * units.step;
            if (packed >= bytes)
                break;
            auto *to =
                reinterpret_cast<Word *>(packs ? target + packed : target + units.offsets[i]);
            if constexpr (ADDS)
                values[i] += *to;
            *to = values[i];
        }
    }
}

/* The field's own address, known only now, may allow narrower accesses than the plan's. */
__device__ void move_tile(const weft_box_segment &segment, const thread_units &units, char *box,
                          char *other)
{
    uint64_t alignment =
        reinterpret_cast<uint64_t>(box) | reinterpret_cast<uint64_t>(other) | segment.unit;
    if (segment.action == WEFT_ACTION_ADD_FLOAT)
        move_units<float, true>(segment, units, box, other);
    else if (segment.action == WEFT_ACTION_ADD_DOUBLE)
        move_units<double, true>(segment, units, box, other);
    else if (segment.action == WEFT_ACTION_ADD_INT32)
        move_units<uint32_t, true>(segment, units, box, other);
    else if (segment.action == WEFT_ACTION_ADD_INT64)
        move_units<uint64_t, true>(segment, units, box, other);
    else if (alignment % 16 == 0)
        move_units<gpu_word16, false>(segment, units, box, other);
    else if (alignment % 8 == 0)
        move_units<gpu_word8, false>(segment, units, box, other);
    else if (alignment % 4 == 0)
        move_units<uint32_t, false>(segment, units, box, other);
    else if (alignment % 2 == 0)
        move_units<uint16_t, false>(segment, units, box, other);
    else
        move_units<char, false>(segment, units, box, other);
}

/* One thread calls this. After another call's message, the plan's ports signal nothing more. */
__device__ void run_stamp(const weft_box_segment &segment, const weft_polling &polling,
                          char *message)
{
    uint32_t word = weft_segment_stamp(&segment, message);
    if (!word)
        return;
    raise_error(segment.port.error, word, polling.watchdog);
    if (segment.port.dead)
        *segment.port.dead = 1;
}

/* False if the port is dead. One thread calls this. Its first three loads travel together. */
__device__ bool wait_for_turn(const weft_port &port, const weft_polling &polling,
                              uint64_t &sequence)
{
    bool dead = *port.dead;
    uint64_t next = port.lanes->sequence;
    port_wait wait;
    while (gpu_load_acquire(&port.incoming->value) < weft_port_needs(&port, next) && !dead)
        dead = wait.give_up(port, polling);
    sequence = next;
    return !dead;
}

/* One thread calls this, once its block has finished the tile. A receiver has only read the slot,
 * and so needs no fence. */
__device__ void count_tile(const weft_box_segment &segment, uint64_t sequence)
{
    const weft_port &port = segment.port;
    if (segment.message_tiles > 1) {
        if (port.sending)
            gpu_fence_device();
        if (add_atomically(&port.lanes->scratch[1], 1) + 1 != segment.message_tiles)
            return;
    }
    if (port.sending)
        gpu_store_release_all(port.outgoing->value, sequence + 1);
    else
        gpu_store_relaxed(port.outgoing->value, sequence + 1);
    port.lanes->sequence = sequence + 1;
    port.lanes->scratch[1] = 0;
}

__device__ void await_ports(const box_work &work)
{
    uint64_t sequence = 0;
    for (uint32_t i = threadIdx.x; i < work.awaited_count; i += THREADS) {
        const weft_port port = work.awaited[i].port;
        gpu_await_earlier_kernel();
        if (port.incoming)
            wait_for_turn(port, work.polling, sequence);
    }
}

__global__ void GPU_LAUNCH_BOUNDS(THREADS, 4) move_boxes(const GPU_GRID_CONSTANT box_work argument)
{
    const box_work &work = gpu_in_place(&argument);
    __shared__ weft_box_segment segment;
    __shared__ uint64_t sequence;
    report_progress(work.polling);
    if (work.awaited && blockIdx.x == gridDim.x - 1) {
        await_ports(work);
        return;
    }
    uint32_t place = 0;
    uint32_t block = blockIdx.x;
    while (block >= work.shares[place].blocks)
        block -= work.shares[place++].blocks;
    const tile_share &share = work.shares[place];
    bool has_ports = place < PAIR;
    for (uint32_t tile = share.first + block; tile < share.end; tile += share.blocks) {
        /* The plan's tables never change, so this can overlap the end of the earlier kernel. */
        const auto *words =
            reinterpret_cast<const uint64_t *>(&share.segments[share.tile_segments[tile]]);
        if (threadIdx.x < sizeof segment / sizeof *words)
            reinterpret_cast<uint64_t *>(&segment)[threadIdx.x] = words[threadIdx.x];
        sync_block();
        thread_units units = find_units(segment, tile - segment.first_tile);
        const weft_port &port = segment.port;
        char *box = work.fields[segment.field] + segment.offset;
        char *other =
            segment.kind == WEFT_SEGMENT_MIRROR ? work.fields[segment.other_field] : port.slots;
        gpu_await_earlier_kernel();

        bool leads = has_ports && threadIdx.x == 0;
        if (sync_block_or(leads && !wait_for_turn(port, work.polling, sequence)))
            continue;
        /* Not while anything is left to wait for: the next kernel might crowd out the peer's. */
        if (tile + share.blocks >= share.end)
            gpu_admit_next_kernel();
        if (has_ports)
            other = weft_port_slot(&port, 0, sequence);
        if (segment.action != WEFT_ACTION_STAMP)
            move_tile(segment, units, box, other + segment.other_offset);
        else if (threadIdx.x == 0)
            run_stamp(segment, work.polling, other);
        sync_block();
        if (leads)
            count_tile(segment, sequence);
        sync_block();
    }
}

weft_status prepare(int ordinal)
{
    GPU_ENTER(ordinal);
    return gpu_result(gpu_load_kernel(move_boxes), "loading the halo kernel");
}

tile_share share_out(const weft_box_launch &launch, uint32_t first, uint32_t end, uint32_t blocks)
{
    return {launch.segments, launch.tile_segments, first, end, std::min(end - first, blocks)};
}

/* A kernel's argument, with no work yet. */
box_work begin_work(const weft_box_launch &launch)
{
    box_work work = {};
    work.polling = launch.polling;
    std::copy_n(launch.fields, WEFT_BOX_MAX_FIELDS, work.fields);
    return work;
}

/* At most `port_blocks` take the launch's tiles with ports. */
void add_tiles(box_work &work, uint32_t place, const weft_box_launch &launch, uint32_t port_blocks)
{
    work.shares[place] = share_out(launch, 0, launch.polling_tiles, port_blocks);
    work.shares[PAIR + place] =
        share_out(launch, launch.polling_tiles, launch.tile_count, MOST_BLOCKS);
}

/* If too many blocks of the next launch would wait, one block of this kernel waits for them. */
void add_wait(box_work &work, const weft_box_launch &next)
{
    if (next.may_wait && next.polling_tiles > weft_waiting_blocks(next.polling.blocks)) {
        work.awaited = next.segments;
        work.awaited_count = next.segment_count;
    }
}

gpu_error launch_work(const box_work &work, weft_native stream)
{
    uint32_t blocks = work.awaited ? 1 : 0;
    for (const tile_share &share : work.shares)
        blocks += share.blocks;
    return blocks ? gpu_launch_early(move_boxes, blocks, THREADS, stream, work) : GPU(Success);
}

weft_status launch_in_turn(const weft_box_launch launches[], uint32_t count, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    box_work work = begin_work(launches[0]);
    add_wait(work, launches[0]);
    GPU_TRY(launch_work(work, stream), LAUNCHING);
    for (uint32_t i = 0; i < count; i++) {
        work = begin_work(launches[i]);
        add_tiles(work, 0, launches[i], MOST_BLOCKS);
        if (i + 1 < count)
            add_wait(work, launches[i + 1]);
        GPU_TRY(launch_work(work, stream), LAUNCHING);
    }
    return WEFT_SUCCESS;
}

weft_status launch_boxes(const weft_box_launch *launch, weft_native stream)
{
    return launch_in_turn(launch, 1, stream);
}

weft_status launch_pair(const weft_box_launch pair[PAIR], weft_native stream)
{
    uint32_t waiting = weft_waiting_blocks(pair->polling.blocks) / (pair[0].may_wait ? PAIR : 1);
    uint32_t packing = pair[0].may_wait ? waiting : MOST_BLOCKS;
    if (pair[0].polling_tiles > MOST_ROUNDS * packing ||
        pair[1].polling_tiles > MOST_ROUNDS * waiting)
        return launch_in_turn(pair, PAIR, stream);
    GPU_ENTER(stream.ordinal);
    box_work work = begin_work(pair[0]);
    add_tiles(work, 0, pair[0], packing);
    add_tiles(work, 1, pair[1], waiting);
    return gpu_result(launch_work(work, stream), LAUNCHING);
}

} // namespace

weft_backend_halo gpu_halo = {prepare, launch_boxes, launch_pair};
