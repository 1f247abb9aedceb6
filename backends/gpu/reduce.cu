/* The all-reduce's two kernels: one that takes tiles through steps, and the eager one. Neither lets
 * the next kernel start early, as that could crowd out the peer's kernel that it waits for. */
#include "backend/reduce.h"
#include "gpu/early_launch.cuh"
#include "gpu/polling.cuh"

#include <algorithm>

namespace
{

constexpr uint32_t THREADS = 256;
constexpr uint32_t EAGER_THREADS = 512;

/* One thread's wait for a peer's flag. */
class flag_wait
{
  public:
    /* Call after a poll that failed. True if the wait is over, and the lane dead. */
    __device__ bool give_up(const weft_reduction &reduction, uint32_t peer)
    {
        if (++polls % POLLS_PER_LOOK)
            return false;
        weft_port port = {};
        port.error = reduction.error;
        port.dead = &reduction.lanes[blockIdx.x].dead;
        port.peer = peer;
        return wait.give_up(port, reduction.polling);
    }

  private:
    static constexpr uint32_t POLLS_PER_LOOK = 64; /* at the timer, which would slow each poll */
    uint32_t polls = 0;
    port_wait wait;
};

/* ---- Steps ---- */

__device__ uint32_t combine(weft_combiner how, uint32_t a, uint32_t b)
{
    return weft_combine_32(how.is_real, how.op, a, b);
}

__device__ uint64_t combine(weft_combiner how, uint64_t a, uint64_t b)
{
    return weft_combine_word(how, a, b);
}

__device__ gpu_word16 combine(weft_combiner how, gpu_word16 a, gpu_word16 b)
{
    uint64_t low = combine(how, uint64_t{a.y} << 32 | a.x, uint64_t{b.y} << 32 | b.x);
    uint64_t high = combine(how, uint64_t{a.w} << 32 | a.z, uint64_t{b.w} << 32 | b.z);
    return gpu_word16{static_cast<uint32_t>(low), static_cast<uint32_t>(low >> 32),
                      static_cast<uint32_t>(high), static_cast<uint32_t>(high >> 32)};
}

/* Some of a block's threads, and the parts that they combine and store. */
struct team {
    const weft_part *sources, *targets;
    uint32_t source_count, target_count;
    uint32_t thread, threads;
};

/* Handles the whole units from byte `begin` on, and returns where they end. All loads of a source
 * are issued before the first is used, to keep enough bytes in flight. */
template <typename Unit, uint32_t UNROLL, bool COMBINES>
__device__ uint32_t move_units(const team &team, weft_combiner how, uint32_t begin)
{
    uint32_t end = team.sources->bytes / sizeof(Unit);
#pragma unroll 1
    for (uint32_t first = begin / sizeof(Unit) + team.thread; first < end;
         first += UNROLL * team.threads) {
        auto load = [&](uint32_t source, uint32_t i) {
            uint32_t at = first + i * team.threads;
            return at < end ? reinterpret_cast<const Unit *>(team.sources[source].data)[at]
                            : Unit{};
        };
        Unit values[UNROLL];
#pragma unroll
        for (uint32_t i = 0; i < UNROLL; i++)
            values[i] = load(0, i);
#pragma unroll 1
        for (uint32_t source = 1; COMBINES && source < team.source_count; source++) {
            Unit others[UNROLL];
#pragma unroll
            for (uint32_t i = 0; i < UNROLL; i++)
                others[i] = load(source, i);
#pragma unroll
            for (uint32_t i = 0; i < UNROLL; i++)
                values[i] = combine(how, values[i], others[i]);
        }
#pragma unroll 1
        for (uint32_t target = 0; target < team.target_count; target++) {
            auto *to = reinterpret_cast<Unit *>(team.targets[target].data);
#pragma unroll
            for (uint32_t i = 0; i < UNROLL; i++)
                if (first + i * team.threads < end)
                    to[first + i * team.threads] = values[i];
        }
    }
    return end * sizeof(Unit);
}

/* The same for many sources, whose parts are too short to keep enough loads in flight one by one.
 */
__device__ uint32_t combine_many(const team &team, weft_combiner how)
{
    uint32_t end = team.sources->bytes / sizeof(gpu_word16);
#pragma unroll 1
    for (uint32_t at = team.thread; at < end; at += team.threads) {
        gpu_word16 values[WEFT_MAX_MEMBERS];
#pragma unroll
        for (uint32_t i = 0; i < WEFT_MAX_MEMBERS; i++)
            values[i] = i < team.source_count
                            ? reinterpret_cast<const gpu_word16 *>(team.sources[i].data)[at]
                            : gpu_word16{};
#pragma unroll
        for (uint32_t i = 1; i < WEFT_MAX_MEMBERS; i++)
            if (i < team.source_count)
                values[0] = combine(how, values[0], values[i]);
#pragma unroll 1
        for (uint32_t target = 0; target < team.target_count; target++)
            reinterpret_cast<gpu_word16 *>(team.targets[target].data)[at] = values[0];
    }
    return end * sizeof(gpu_word16);
}

/* Parts and messages are aligned to 16 bytes, but the application's arrays may not be. */
__device__ void move_parts(const team &team, const weft_reduction &reduction)
{
    weft_combiner how = reduction.combiner;
    uint64_t addresses =
        reinterpret_cast<uint64_t>(reduction.input) | reinterpret_cast<uint64_t>(reduction.output);
    uint32_t done = 0;
    if (addresses % 16 == 0 && team.source_count > 3)
        done = combine_many(team, how);
    else if (addresses % 16 == 0)
        done = team.source_count > 1 ? move_units<gpu_word16, 4, true>(team, how, 0)
                                     : move_units<gpu_word16, 8, false>(team, how, 0);
    if (how.number_bytes == 8)
        move_units<uint64_t, 4, true>(team, how, done);
    else
        move_units<uint32_t, 4, true>(team, how, done);
}

/* False if the message has not come, and will not. */
__device__ bool await_flag(const weft_reduction &reduction, const weft_place &place, uint64_t round)
{
    const uint64_t *flag = weft_place_flag(&place, blockIdx.x, round);
    flag_wait wait;
    while (gpu_load_acquire(flag) != weft_place_flag_value(&place, round)) {
        if (place.kind == WEFT_PLACE_MESSAGE) {
            raise_error(reduction.error, (place.peer + 1) | WEFT_WORD_GAVE_UP,
                        reduction.polling.watchdog);
            return false;
        }
        if (wait.give_up(reduction, place.peer))
            return false;
    }
    return true;
}

/* One thread looks after each source and target. False if the lane has failed. */
__device__ bool run_step(const weft_reduce_launch &launch, const weft_reduce_step &step,
                         uint64_t piece, uint64_t round)
{
    __shared__ weft_part parts[2 * WEFT_MAX_MEMBERS];
    team team = {
        parts,  parts + WEFT_MAX_MEMBERS, step.source_count, step.target_count, threadIdx.x,
        THREADS};
    bool copies = step.copies;
    uint32_t index = threadIdx.x % WEFT_MAX_MEMBERS;
    bool has_target = threadIdx.x >= WEFT_MAX_MEMBERS;
    uint64_t *flag = nullptr;
    uint64_t flag_value = 0;
    bool has_failed = false;
    if (threadIdx.x < 2 * WEFT_MAX_MEMBERS) {
        weft_place place = (has_target ? step.targets : step.sources)[index];
        parts[threadIdx.x] =
            weft_place_locate(&launch, &place, step.part_bytes, piece, blockIdx.x, round);
        flag_value = weft_place_flag_value(&place, round);
        if (place.message && has_target)
            flag = weft_place_flag(&place, blockIdx.x, round);
        else if (place.message)
            has_failed = !await_flag(launch.reduction, place, round);
    }
    if (sync_block_or(has_failed))
        return false;

    /* Copies run side by side, each on its share of the threads. */
    uint32_t teams = copies ? team.source_count : 1;
    while (teams * team.threads > THREADS)
        team.threads /= 2;
    team.thread = threadIdx.x % team.threads;
    uint32_t own = threadIdx.x / team.threads;
    team.sources += own;
    team.targets += own;
    if (copies)
        team.source_count = team.target_count = 1;
    if (own < teams)
        move_parts(team, launch.reduction);
    sync_block();
    if (flag)
        gpu_store_release(*flag, flag_value);
    return true;
}

__global__ void GPU_LAUNCH_BOUNDS(THREADS, 4)
    reduce_tiles(const GPU_GRID_CONSTANT weft_reduce_launch argument)
{
    const weft_reduce_launch &launch = gpu_in_place(&argument);
    const weft_reduction &reduction = launch.reduction;
    gpu_await_earlier_kernel();
    weft_reduce_lane &lane = reduction.lanes[blockIdx.x];
    uint64_t round = lane.round;
    bool looks = launch.follows_transfer && threadIdx.x == 0;
    bool is_alive =
        !sync_block_or(lane.dead || (looks && *static_cast<volatile uint32_t *>(reduction.error)));
    for (uint64_t done = 0; is_alive && done < launch.piece_count; done++) {
        report_progress(reduction.polling);
        for (uint32_t step = 0; is_alive && step < launch.step_count; step++)
            is_alive = run_step(launch, launch.steps[step], launch.first_piece + done, round);
        round += launch.ends_round;
    }
    if (threadIdx.x == 0)
        lane = {round, !is_alive};
}

/* ---- The eager kernel ---- */

/* Reduces the array's nth 8 bytes, of which the last 4 may be past its end. All mailboxes are
 * polled at once, so the wait is one trip to memory however many ranks there are. */
__device__ bool reduce_word(const weft_eager_launch &launch, weft_combiner how, uint64_t index,
                            const weft_reduce_lane &lane)
{
    const weft_reduction &reduction = launch.reduction;
    bool is_whole = 8 * index + 8 <= reduction.bytes;
    const auto *input = reinterpret_cast<const uint32_t *>(reduction.input) + 2 * index;
    uint64_t low = weft_eager_word(input[0], lane.round);
    uint64_t high = weft_eager_word(is_whole ? input[1] : 0, lane.round);
    if (lane.dead)
        return false;
    uint64_t at = weft_eager_half(&launch, lane.round) + 2 * index;
    uint32_t awaited = ((1U << launch.member_count) - 1) & ~(1U << launch.position);
    uint64_t lows[WEFT_MAX_MEMBERS];
    uint64_t highs[WEFT_MAX_MEMBERS];
#pragma unroll
    for (uint32_t i = 0; i < WEFT_MAX_MEMBERS; i++) {
        if (awaited >> i & 1)
            gpu_store_pair(launch.members[i].outbox + at, low, high);
        lows[i] = low;
        highs[i] = high;
    }
    for (flag_wait wait; awaited;) {
#pragma unroll
        for (uint32_t i = 0; i < WEFT_MAX_MEMBERS; i++)
            if (awaited >> i & 1)
                gpu_load_pair(launch.members[i].inbox + at, lows[i], highs[i]);
#pragma unroll
        for (uint32_t i = 0; i < WEFT_MAX_MEMBERS; i++)
            if (weft_eager_has_arrived(lows[i], lane.round) &&
                weft_eager_has_arrived(highs[i], lane.round))
                awaited &= ~(1U << i);
        if (awaited && wait.give_up(reduction, launch.peers[__ffs(static_cast<int>(awaited)) - 1]))
            return false;
    }
    uint64_t value = highs[0] << 32 | static_cast<uint32_t>(lows[0]);
#pragma unroll
    for (uint32_t i = 1; i < WEFT_MAX_MEMBERS; i++)
        if (i < launch.member_count)
            value = combine(how, value, highs[i] << 32 | static_cast<uint32_t>(lows[i]));
    auto *output = reinterpret_cast<uint32_t *>(reduction.output) + 2 * index;
    output[0] = static_cast<uint32_t>(value);
    if (is_whole)
        output[1] = static_cast<uint32_t>(value >> 32);
    return true;
}

template <uint8_t NUMBER_BYTES, bool IS_REAL>
__global__ void GPU_LAUNCH_BOUNDS(EAGER_THREADS, 2)
    reduce_eagerly(const GPU_GRID_CONSTANT weft_eager_launch argument)
{
    const weft_eager_launch &launch = gpu_in_place(&argument);
    const weft_reduction &reduction = launch.reduction;
    gpu_await_earlier_kernel();
    weft_reduce_lane lane = reduction.lanes[blockIdx.x];
    for (uint64_t index = blockIdx.x * blockDim.x + threadIdx.x; 8 * index < reduction.bytes;
         index += gridDim.x * blockDim.x)
        if (!reduce_word(launch, {reduction.combiner.op, NUMBER_BYTES, IS_REAL}, index, lane))
            break;
    report_progress(reduction.polling);
    sync_block();
    if (threadIdx.x == 0)
        reduction.lanes[blockIdx.x].round = lane.round + 1;
}

using eager_kernel = void (*)(weft_eager_launch);

eager_kernel find_eager_kernel(bool is_wide, bool is_real)
{
    if (is_wide)
        return is_real ? reduce_eagerly<8, true> : reduce_eagerly<8, false>;
    return is_real ? reduce_eagerly<4, true> : reduce_eagerly<4, false>;
}

weft_status prepare(int ordinal)
{
    GPU_ENTER(ordinal);
    GPU_TRY(gpu_load_kernel(reduce_tiles), "loading the all-reduce kernel");
    for (int kind = 0; kind < 4; kind++)
        GPU_TRY(gpu_load_kernel(find_eager_kernel(kind / 2, kind % 2)),
                "loading the all-reduce kernel");
    return gpu_prepare_exact_sums();
}

weft_status launch_steps(const weft_reduce_launch *launch, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    return gpu_result(
        gpu_launch_early(reduce_tiles, launch->reduction.lane_count, THREADS, stream, *launch),
        "launching an all-reduce");
}

weft_status launch_eager(const weft_eager_launch *launch, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    const weft_reduction &reduction = launch->reduction;
    /* Where there is room, the thread that reports progress is in a warp that polls nothing. */
    auto threads = std::min<uint64_t>((reduction.bytes / 8 / 64 + 2) * 64, EAGER_THREADS);
    auto kernel =
        find_eager_kernel(reduction.combiner.number_bytes == 8, reduction.combiner.is_real);
    return gpu_result(gpu_launch_early(kernel, reduction.lane_count, static_cast<uint32_t>(threads),
                                       stream, *launch),
                      "launching an all-reduce");
}

} // namespace

weft_backend_reduce gpu_reduce = {prepare, launch_steps, launch_eager, gpu_accumulate, gpu_round};
