/* One kernel packs, or unpacks, the boxes of all neighbours and fields. A block takes a tile at a
 * time; the block that finishes a message's last tile signals its port. */
#include "backend/halo.h"
#include "gpu/polling.cuh"

#include <algorithm>

namespace
{

constexpr uint32_t THREADS = 256;
constexpr uint32_t MOST_WAITING_BLOCKS = 32;
constexpr uint32_t UNROLL = WEFT_TILE_UNITS / THREADS;

/* Kept out of line, as it would be unrolled many times over. */
__device__ __noinline__ int64_t locate_row(const weft_box_segment &segment, uint64_t row)
{
    return weft_segment_row(&segment, row);
}

/* Where the byte at `packed` of the message is in the box. An index list ends with the segment. */
__device__ int64_t locate(const weft_box_segment &segment, uint64_t packed)
{
    if (!segment.loops || packed >= segment.bytes)
        return static_cast<int64_t>(packed);
    return locate_row(segment, packed / segment.row_bytes) +
           static_cast<int64_t>(packed % segment.row_bytes);
}

struct tile_range {
    char *box, *other;
    uint64_t begin, end; /* in packed bytes */
};

template <typename Unit, bool ADDS>
__device__ void move_tile(const weft_box_segment &segment, const tile_range &tile)
{
    constexpr uint64_t STEP = THREADS * sizeof(Unit);
    bool packs = segment.kind == WEFT_SEGMENT_PACK;
    const char *source = packs ? tile.box : tile.other;
    char *target = packs ? tile.other : tile.box;
    for (uint64_t first = tile.begin + threadIdx.x * sizeof(Unit); first < tile.end;
         first += UNROLL * STEP) {
        int64_t offsets[UNROLL];
        Unit values[UNROLL];
#pragma unroll
        for (uint32_t i = 0; i < UNROLL; i++)
            offsets[i] = locate(segment, first + i * STEP);
#pragma unroll
        for (uint32_t i = 0; i < UNROLL; i++) {
            uint64_t packed = first + i * STEP;
            const char *from =
                segment.kind == WEFT_SEGMENT_UNPACK ? source + packed : source + offsets[i];
            values[i] = packed < tile.end ? *reinterpret_cast<const Unit *>(from) : Unit{};
        }
#pragma unroll
        for (uint32_t i = 0; i < UNROLL; i++) {
            uint64_t packed = first + i * STEP;
            if (packed >= tile.end)
                break;
            auto *to = reinterpret_cast<Unit *>(packs ? target + packed : target + offsets[i]);
            if constexpr (ADDS)
                values[i] += *to;
            *to = values[i];
        }
    }
}

/* The field's own address, known only now, may allow narrower accesses than the plan's. */
__device__ void copy_tile(const weft_box_segment &segment, const tile_range &tile)
{
    uint64_t alignment = reinterpret_cast<uint64_t>(tile.box) |
                         reinterpret_cast<uint64_t>(tile.other) | segment.unit;
    if (alignment % 16 == 0)
        move_tile<gpu_word16, false>(segment, tile);
    else if (alignment % 8 == 0)
        move_tile<gpu_word8, false>(segment, tile);
    else if (alignment % 4 == 0)
        move_tile<uint32_t, false>(segment, tile);
    else if (alignment % 2 == 0)
        move_tile<uint16_t, false>(segment, tile);
    else
        move_tile<char, false>(segment, tile);
}

__device__ void run_tile(const weft_box_segment &segment, uint32_t index, char *field, char *other)
{
    uint64_t tile_bytes = uint64_t{segment.unit} * WEFT_TILE_UNITS;
    uint64_t begin = index * tile_bytes;
    tile_range tile = {field + segment.offset, other + segment.other_offset, begin,
                       min(begin + tile_bytes, segment.bytes)};
    if (segment.action == WEFT_ACTION_COPY)
        copy_tile(segment, tile);
    else if (segment.action == WEFT_ACTION_ADD_FLOAT)
        move_tile<float, true>(segment, tile);
    else if (segment.action == WEFT_ACTION_ADD_DOUBLE)
        move_tile<double, true>(segment, tile);
    else if (segment.action == WEFT_ACTION_ADD_INT32)
        move_tile<uint32_t, true>(segment, tile);
    else
        move_tile<uint64_t, true>(segment, tile);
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

/* False if the port is dead. One thread calls this. */
__device__ bool wait_for_turn(const weft_port &port, const weft_polling &polling,
                              uint64_t &sequence)
{
    bool dead = *port.dead;
    sequence = port.lanes->sequence;
    port_wait wait;
    while (!dead && gpu_load_acquire(&port.incoming->value) < weft_port_needs(&port, sequence))
        dead = wait.give_up(port, polling);
    return !dead;
}

/* One thread calls this, once its block has finished the tile. */
__device__ void count_tile(const weft_box_segment &segment, uint64_t sequence)
{
    weft_lane *lane = segment.port.lanes;
    gpu_fence_device();
    if (add_atomically(&lane->scratch[1], 1) + 1 != segment.message_tiles)
        return;
    gpu_fence_device();
    gpu_store_release(segment.port.outgoing->value, sequence + 1);
    lane->sequence = sequence + 1;
    lane->scratch[1] = 0;
}

__global__ void GPU_LAUNCH_BOUNDS(THREADS, 4)
    move_boxes(const GPU_GRID_CONSTANT weft_box_launch argument)
{
    const weft_box_launch &launch = gpu_in_place(&argument);
    __shared__ weft_box_segment segment;
    __shared__ uint64_t sequence;
    report_progress(launch.polling);
    for (uint32_t tile = blockIdx.x; tile < launch.tile_count; tile += gridDim.x) {
        const auto *words =
            reinterpret_cast<const uint64_t *>(&launch.segments[launch.tile_segments[tile]]);
        if (threadIdx.x < sizeof segment / sizeof *words)
            reinterpret_cast<uint64_t *>(&segment)[threadIdx.x] = words[threadIdx.x];
        sync_block();

        const weft_port &port = segment.port;
        bool signals = port.incoming;
        bool leads = signals && threadIdx.x == 0;
        if (sync_block_or(leads && !wait_for_turn(port, launch.polling, sequence)))
            continue;
        char *field = launch.fields[segment.field];
        char *other =
            segment.kind == WEFT_SEGMENT_MIRROR ? launch.fields[segment.other_field] : port.slots;
        if (signals)
            other = weft_port_slot(&port, 0, sequence);
        if (segment.action != WEFT_ACTION_STAMP)
            run_tile(segment, tile - segment.first_tile, field, other);
        else if (threadIdx.x == 0)
            run_stamp(segment, launch.polling, other);
        sync_block();
        if (leads)
            count_tile(segment, sequence);
        sync_block();
    }
}

/* Goes ahead of a wide launch, whose blocks then need not fill the device while they wait. */
__global__ void __launch_bounds__(THREADS)
    await_ports(const GPU_GRID_CONSTANT weft_box_launch launch)
{
    uint64_t sequence = 0;
    for (uint32_t i = threadIdx.x; i < launch.segment_count; i += THREADS)
        if (launch.segments[i].port.incoming)
            wait_for_turn(launch.segments[i].port, launch.polling, sequence);
}

weft_status prepare(int ordinal)
{
    GPU_ENTER(ordinal);
    GPU_TRY(gpu_load_kernel(await_ports), "loading the halo kernel");
    return gpu_result(gpu_load_kernel(move_boxes), "loading the halo kernel");
}

weft_status launch_boxes(const weft_box_launch *launch, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    uint32_t blocks = std::min(launch->tile_count, launch->polling.blocks);
    if (launch->polls && blocks > MOST_WAITING_BLOCKS)
        GPU_TRY(gpu_launch(await_ports, 1, THREADS, as_stream(stream), false, *launch),
                "launching a halo kernel");
    return gpu_result(gpu_launch(move_boxes, blocks, THREADS, as_stream(stream), false, *launch),
                      "launching a halo kernel");
}

} // namespace

weft_backend_halo gpu_halo = {prepare, launch_boxes};
