#include "gpu/tensor/cuda/box_cost.h"

#include <algorithm>
#include <cmath>

/* Four things may limit a multiprocessor: its tensor cores, the sectors that pass through its
 * L1 cache, its share of device memory's bandwidth, and the time that a block takes from
 * barrier to barrier. Each is counted in cycles a tile. The figures are fitted to an H100's
 * times. */
double box_estimate_seconds(const box_plan &plan, const box_work &work)
{
    constexpr int SCHEDULERS = 4;
    constexpr double CLOCK = 1.755e9;
    constexpr double LAUNCH_SECONDS = 5.5e-6;
    constexpr double MMA_CYCLES = 19.8, WIDENING_CYCLES = 3.1;
    constexpr double SECTOR_CYCLES = 1.2;
    constexpr double BYTES_A_CYCLE = 14.5;
    constexpr double RUN_OVERHEAD_BYTES[] = {17, 17, 30};
    constexpr double PARTIAL_STORE_COST = 7, REREAD_COST = 0.24, CACHE_BYTES = 2e7;
    constexpr double BOX_CYCLES[BOX_STAGES] = {2420, 4440};
    constexpr double ROUND_CYCLES[] = {22, 22, 157};
    constexpr double MMA_SHARE = 0.93; /* what is not hidden behind the others */
    constexpr double NORM = 3.4;

    const int element_bytes = work.element_bytes;
    const int parts = work.parts;
    const int64_t *sizes = work.sizes;
    const int blocks = std::min(BOX_THREADS / plan.threads,
                                (BOX_SHARED_BYTES + 4096) / (plan.shared_bytes + 3072));
    const int warps = plan.warps[WEFT_ROWS] * plan.warps[WEFT_COLUMNS];
    const int down = plan.fragments[WEFT_ROWS];
    const int across = plan.fragments[WEFT_COLUMNS];
    const int widened = element_bytes / parts == 4 ? (2 * down + across) * parts : 0;
    const double warp_cycles =
        double(plan.chunks) * divide_up(plan.sizes[WEFT_DEPTH], MMA_DEPTH) *
        (down * across * parts * parts * MMA_CYCLES + widened * WIDENING_CYCLES);
    double cache = 0;
    double memory = 0;
    double latency = plan.chunks * BOX_CYCLES[plan.stages - 1] +
                     warp_cycles * divide_up(warps, SCHEDULERS) * MMA_SHARE;
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        const int *sides = SIDES[operand];
        const memory_run &run = work.runs[operand];
        double boxes = 1;
        if (operand != WEFT_D)
            boxes = plan.panels[operand].stage_bytes ? plan.chunks : 0;
        const double moved = boxes * plan.sizes[sides[0]] * plan.sizes[sides[1]] * element_bytes;
        const double matrix = double(sizes[sides[0]] * sizes[sides[1]]) * element_bytes;
        const double share = matrix * double(sizes[WEFT_BATCH]) / plan.tiles;
        cache += moved / run.bytes * run.sectors * SECTOR_CYCLES;
        latency += boxes * plan.walks[operand].table_rounds * ROUND_CYCLES[operand];
        memory += share * (1 + RUN_OVERHEAD_BYTES[operand] / run.bytes);
        if (operand == WEFT_D)
            memory += share * PARTIAL_STORE_COST * run.partial_sectors / run.sectors;
        if (operand == WEFT_A && matrix > CACHE_BYTES)
            memory += (moved - share) * REREAD_COST;
    }
    double sum = 0; /* the limits overlap, but not perfectly */
    for (double cycles : {warp_cycles * divide_up(int64_t{warps} * blocks, SCHEDULERS) / blocks,
                          cache, memory / BYTES_A_CYCLE, latency / blocks})
        sum += std::pow(cycles, NORM);
    const double waves = divide_up(plan.tiles, BOX_PROCESSORS * blocks);
    return LAUNCH_SECONDS + waves * blocks * std::pow(sum, 1 / NORM) / CLOCK;
}
