#include "gpu/tensor/cuda/box.h"

#include "gpu/tensor/cuda/box_cost.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace
{

constexpr int SECTOR_BYTES = 32;
constexpr int VECTOR_BYTES = 16;

int round_up(int value, int unit)
{
    return divide_up(value, unit) * unit;
}

/* The least odd multiple of `unit` from `value` on. Lines that far apart lie in different banks. */
int odd_multiple(int value, int unit)
{
    return (divide_up(value, unit) | 1) * unit;
}

struct product_loop {
    int64_t extent, stride[WEFT_OPERANDS];
    int group;
    int piece; /* its extent in the box */
    int places[WEFT_OPERANDS];
    uint32_t edge, last_edge;
};

struct loop_list {
    int count = 0;
    product_loop *loops[WEFT_MAX_LOOPS];

    product_loop **begin()
    {
        return loops;
    }

    product_loop **end()
    {
        return loops + count;
    }
};

/* A variant's number has a digit for each of these lists, and the lowest for the stages. */
constexpr int THREAD_COUNTS[] = {32, 64, 128, 192, 256, 384, BOX_THREADS};
constexpr int MOST_ROWS[] = {32, 64, 96, 128, 192, BOX_ROWS};
constexpr int MOST_COLUMNS[] = {32, 48, 64, 96, BOX_COLUMNS};
constexpr int MOST_DEPTHS[] = {32, 48, 96, BOX_DEPTH};
constexpr int LAGS[] = {4, 16};

template <int COUNT> constexpr uint32_t count_of(const int (&)[COUNT])
{
    return COUNT;
}

constexpr uint32_t BLOCK_VARIANTS = BOX_STAGES * count_of(THREAD_COUNTS);
constexpr uint32_t SHAPE_VARIANTS =
    count_of(MOST_ROWS) * count_of(MOST_COLUMNS) * count_of(MOST_DEPTHS) * count_of(LAGS);

struct box_limits {
    int sizes[WEFT_BATCH];
    int lag; /* an operand that stays in the cache makes do with runs this many times shorter */
    bool is_repeat = false; /* an earlier variant already has room for the whole group */

    box_limits(uint32_t shape, const int64_t whole[WEFT_GROUPS])
    {
        auto take = [&](const auto &choices, int64_t enough) {
            const uint32_t digit = shape % count_of(choices);
            shape /= count_of(choices);
            is_repeat |= digit && choices[digit - 1] >= enough;
            return choices[digit];
        };
        sizes[WEFT_ROWS] = take(MOST_ROWS, whole[WEFT_ROWS]);
        sizes[WEFT_COLUMNS] = take(MOST_COLUMNS, whole[WEFT_COLUMNS]);
        sizes[WEFT_DEPTH] = take(MOST_DEPTHS, whole[WEFT_DEPTH]);
        lag = take(LAGS, INT64_MAX);
    }
};

class box_planner : box_work
{
    const weft_product &product;
    box_plan &plan;
    int column_fragments;
    int count = 0;
    product_loop loops[WEFT_MAX_LOOPS];
    loop_list orders[WEFT_OPERANDS]; /* each operand's loops but the batch, fastest first */
    bool is_large[WEFT_OPERANDS];    /* the others stay in the cache */
    int panel_bytes[2], results_bytes;

  public:
    box_planner(const weft_product &given, box_plan &made) : box_work{}, product(given), plan(made)
    {
        const weft_type type = product.operands.type;
        element_bytes = type == WEFT_TYPE_F32 ? 4 : type == WEFT_TYPE_C128 ? 16 : 8;
        parts = type == WEFT_TYPE_C64 || type == WEFT_TYPE_C128 ? 2 : 1;
        column_fragments = REAL_COLUMN_FRAGMENTS / parts;
        for (int group = 0; group < WEFT_GROUPS; group++) {
            const weft_nest &nest = product.groups[group];
            sizes[group] = weft_nest_size(&nest);
            for (int i = 0; i < nest.count; i++) {
                loops[count] = {nest.loops[i].extent, {}, group, 1, {}, 0, 0};
                std::copy_n(nest.loops[i].stride, int{WEFT_OPERANDS}, loops[count++].stride);
            }
        }
        int64_t elements[WEFT_OPERANDS];
        for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
            elements[operand] = sizes[SIDES[operand][0]] * sizes[SIDES[operand][1]];
            list_loops(operand);
        }
        for (int operand = 0; operand < WEFT_OPERANDS; operand++)
            is_large[operand] =
                16 * elements[operand] >= *std::max_element(elements, elements + WEFT_OPERANDS) ||
                sizes[WEFT_BATCH] > 1;
    }

    bool make(uint32_t variant)
    {
        const uint32_t block = variant % BLOCK_VARIANTS;
        return cut_boxes(box_limits(variant / BLOCK_VARIANTS, sizes)) &&
               deal_threads(THREAD_COUNTS[block / BOX_STAGES]) &&
               share_memory(static_cast<int>(block % BOX_STAGES) + 1);
    }

    double choose(uint32_t *variant)
    {
        const int64_t most_tiles = weft_divide_up(sizes[WEFT_ROWS], MOST_ROWS[0]) *
                                   weft_divide_up(sizes[WEFT_COLUMNS], MOST_COLUMNS[0]) *
                                   sizes[WEFT_BATCH];
        double least = INFINITY;
        for (uint32_t shape = 0; shape < SHAPE_VARIANTS; shape++) {
            const box_limits limits(shape, sizes);
            if (!is_worth_trying(limits, most_tiles) || !cut_boxes(limits))
                continue;
            measure_runs();
            for (uint32_t block = 0; block < BLOCK_VARIANTS; block += BOX_STAGES) {
                if (!deal_threads(THREAD_COUNTS[block / BOX_STAGES]))
                    continue;
                for (int stages = 1; stages <= BOX_STAGES && share_memory(stages); stages++) {
                    const double seconds = box_estimate_seconds(plan, *this);
                    const uint32_t number =
                        shape * BLOCK_VARIANTS + block + static_cast<uint32_t>(stages - 1);
                    if (seconds < least) {
                        least = seconds;
                        *variant = number;
                    }
                }
                if (plan.fragments[WEFT_ROWS] * plan.fragments[WEFT_COLUMNS] == 1)
                    break; /* more warps would be idle */
            }
        }
        return least;
    }

  private:
    /* If even the least boxes leave multiprocessors idle, the time is that of one block. Then the
     * quickest box is the least, and as deep as can be. */
    bool is_worth_trying(const box_limits &limits, int64_t most_tiles) const
    {
        if (limits.is_repeat || (limits.lag != LAGS[0] && is_large[WEFT_A]))
            return false;
        return most_tiles > BOX_PROCESSORS ||
               (limits.sizes[WEFT_ROWS] == MOST_ROWS[0] &&
                limits.sizes[WEFT_COLUMNS] == MOST_COLUMNS[0] &&
                limits.sizes[WEFT_DEPTH] >= std::min<int64_t>(sizes[WEFT_DEPTH], BOX_DEPTH));
    }

    bool cut_boxes(const box_limits &limits)
    {
        plan = {};
        for (product_loop *loop = loops; loop < loops + count; loop++) {
            loop->piece = 1;
            loop->edge = loop->last_edge = 0;
            std::fill_n(loop->places, int{WEFT_OPERANDS}, 0);
        }
        shape_box(limits);
        if (plan.sizes[WEFT_ROWS] * plan.sizes[WEFT_COLUMNS] >
            BOX_THREADS / WARP * ROW_FRAGMENTS * MMA_ROWS * column_fragments * MMA_COLUMNS)
            return false;
        mark_edges();
        results_bytes = lay_out_results();
        return make_grid();
    }

    bool deal_threads(int threads)
    {
        plan.threads = threads;
        if (!deal_warps())
            return false;
        for (int input = 0; input < 2; input++)
            panel_bytes[input] = lay_out_panel(input);
        for (int operand = 0; operand < WEFT_OPERANDS; operand++)
            make_walk(operand);
        return true;
    }

    bool share_memory(int stages)
    {
        plan.stages = stages;
        int used = 0;
        for (const box_walk &walk : plan.walks)
            used += walk.table_rounds * int{sizeof(box_round)};
        for (int input = 0; input < 2; input++) {
            bool varies = plan.chunks > 1 || sizes[WEFT_BATCH] > 1 ||
                          plan.sizes[SIDES[input][0]] < sizes[SIDES[input][0]];
            plan.panels[input].start = used;
            plan.panels[input].stage_bytes = varies ? panel_bytes[input] : 0;
            used += (varies ? stages : 1) * panel_bytes[input];
        }
        plan.results_start = used;
        plan.shared_bytes = used + results_bytes;
        return plan.shared_bytes <= BOX_SHARED_BYTES;
    }

    /* Runs start at multiples of the other loops' strides, and so may share their end sectors. */
    void measure_runs()
    {
        for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
            int64_t length = 1;
            for (const product_loop *loop : orders[operand])
                length *= weft_magnitude(loop->stride[operand]) == length ? loop->piece : 1;
            int64_t multiples = length;
            for (const product_loop *loop = loops; loop < loops + count; loop++)
                multiples |=
                    weft_magnitude(loop->stride[operand]) >= length ? loop->stride[operand] : 0;
            multiples = multiples * element_bytes | SECTOR_BYTES;
            const double slack = 1 - double(multiples & -multiples) / SECTOR_BYTES;
            const double bytes = double(length * element_bytes);
            const double sectors = bytes / SECTOR_BYTES + slack;
            runs[operand] = {bytes, sectors, std::min(2 * slack, sectors)};
        }
    }

    void list_loops(int operand)
    {
        loop_list &order = orders[operand];
        for (product_loop *loop = loops; loop < loops + count; loop++)
            if (loop->group == SIDES[operand][0] || loop->group == SIDES[operand][1])
                order.loops[order.count++] = loop;
        /* A stride of 0 wraps around, and comes last. */
        auto step = [=](const product_loop *loop) {
            return static_cast<uint64_t>(weft_magnitude(loop->stride[operand]) - 1);
        };
        std::sort(order.begin(), order.end(),
                  [=](auto *one, auto *other) { return step(one) < step(other); });
    }

    /* Widens the loop's piece towards `wanted`, as far as its group has room. Pieces are even, and
     * whole sectors where the loop is contiguous. */
    void widen(product_loop &loop, int64_t wanted, const box_limits &limits)
    {
        int others = plan.sizes[loop.group] / loop.piece;
        int most = static_cast<int>(std::min<int64_t>(wanted, limits.sizes[loop.group] / others));
        bool is_contiguous = false;
        for (int64_t stride : loop.stride)
            is_contiguous |= weft_magnitude(stride) == 1;
        int unit = is_contiguous ? SECTOR_BYTES / element_bytes : 1;
        while (unit > most)
            unit /= 2;
        int64_t piece = loop.extent;
        if (most < loop.extent) {
            int64_t pieces = weft_divide_up(loop.extent, most / unit * unit);
            piece = round_up(static_cast<int>(weft_divide_up(loop.extent, pieces)), unit);
        }
        loop.piece = std::max(loop.piece, static_cast<int>(piece));
        plan.sizes[loop.group] = others * loop.piece;
    }

    /* Takes the operand's loops into the box, fastest first, until it has a run of that length.
     * After a loop that is not whole, the run is over, but the other group may still grow. So each
     * operand cuts at most one loop of a group. */
    void lengthen_run(int operand, int64_t length, bool fills, const box_limits &limits)
    {
        bool is_cut[WEFT_BATCH] = {};
        for (product_loop *loop : orders[operand]) {
            if (is_cut[loop->group])
                continue;
            widen(*loop, fills ? BOX_ROWS : length, limits);
            is_cut[loop->group] = loop->piece < loop->extent;
            length = weft_divide_up(length, loop->piece);
            if (is_cut[loop->group] && !fills)
                return;
        }
    }

    /* All runs grow together, those of operands that stay in the cache lagging behind. */
    void shape_box(const box_limits &limits)
    {
        std::fill_n(plan.sizes, int{WEFT_BATCH}, 1);
        for (int bytes = SECTOR_BYTES; bytes <= 4096; bytes *= 2) {
            for (int operand : {WEFT_D, WEFT_A, WEFT_B}) {
                int run = is_large[operand] ? bytes : std::max(bytes / limits.lag, VECTOR_BYTES);
                lengthen_run(operand, run / element_bytes, false, limits);
            }
        }
        for (bool large : {true, false})
            for (int operand : {WEFT_D, WEFT_A, WEFT_B})
                if (is_large[operand] == large)
                    lengthen_run(operand, 1, true, limits);
    }

    /* Each warp gets as few fragments as can be, and then as few to load. */
    bool deal_warps()
    {
        int least = INT32_MAX;
        for (int rows = 1; rows <= ROW_FRAGMENTS; rows++) {
            for (int columns = 1; columns <= column_fragments; columns++) {
                int down = divide_up(plan.sizes[WEFT_ROWS], rows * MMA_ROWS);
                int across = divide_up(plan.sizes[WEFT_COLUMNS], columns * MMA_COLUMNS);
                int cost = 16 * rows * columns + 2 * rows + columns;
                if (down * across * WARP > plan.threads || cost >= least ||
                    across * columns * MMA_COLUMNS > BOX_COLUMNS)
                    continue;
                least = cost;
                plan.warps[WEFT_ROWS] = down;
                plan.warps[WEFT_COLUMNS] = across;
                plan.fragments[WEFT_ROWS] = rows;
                plan.fragments[WEFT_COLUMNS] = columns;
            }
        }
        return least < INT32_MAX;
    }

    /* A group has at most two cut loops, so their fields take at most 31 bits. */
    void mark_edges()
    {
        uint32_t unit = 1;
        for (product_loop *loop = loops; loop < loops + count; loop++) {
            auto rest = static_cast<uint32_t>(loop->extent % loop->piece);
            if (!rest)
                continue;
            uint32_t top = 1;
            while (top < static_cast<uint32_t>(loop->piece))
                top *= 2;
            loop->edge = unit;
            loop->last_edge = (top - rest) * unit;
            plan.past_edge |= top * unit;
            unit *= 2 * top;
        }
    }

    /* Boxes that run at the same time should share what they read, or be neighbours in memory. */
    int64_t distance_between_boxes(const product_loop &loop) const
    {
        int64_t least = INT64_MAX;
        for (int operand = 0; operand < WEFT_OPERANDS; operand++)
            if (is_large[operand])
                least = std::min(least, weft_magnitude(loop.stride[operand]) * loop.piece);
        return least;
    }

    bool make_grid()
    {
        loop_list outer;
        for (product_loop *loop = loops; loop < loops + count; loop++)
            if (loop->piece < loop->extent)
                outer.loops[outer.count++] = loop;
        auto key = [&](const product_loop *loop) {
            return std::make_tuple(loop->group != WEFT_DEPTH, distance_between_boxes(*loop),
                                   weft_magnitude(loop->stride[WEFT_A]), loop);
        };
        std::sort(outer.begin(), outer.end(),
                  [&](auto *one, auto *other) { return key(one) < key(other); });
        std::fill_n(plan.grid, WARP, grid_loop{{}, 1, 1, 0});
        int64_t period = 1;
        plan.chunks = 1;
        for (int i = 0; i < outer.count; i++) {
            const product_loop &loop = *outer.loops[i];
            int64_t extent = weft_divide_up(loop.extent, loop.piece);
            if (extent > INT32_MAX / period)
                return false;
            plan.grid[i] = {
                {}, static_cast<uint32_t>(extent), static_cast<uint32_t>(period), loop.last_edge};
            for (int operand = 0; operand < WEFT_OPERANDS; operand++)
                plan.grid[i].offsets[operand] = loop.stride[operand] * loop.piece;
            period *= extent;
            plan.chunks = loop.group == WEFT_DEPTH ? static_cast<uint32_t>(period) : plan.chunks;
        }
        plan.tiles = static_cast<uint32_t>(period) / plan.chunks;
        return true;
    }

    loop_list in_box(int operand, int group = -1)
    {
        loop_list found;
        for (product_loop *loop : orders[operand])
            if (loop->piece > 1 && (group < 0 || loop->group == group))
                found.loops[found.count++] = loop;
        return found;
    }

    /* The panel runs along the group of the input's fastest loop. Lines are numbered in the input's
     * order, and steps in A's. The pitches keep a fragment's loads free of bank conflicts. */
    int lay_out_panel(int input)
    {
        int lines = plan.warps[input] * plan.fragments[input] * (input ? MMA_COLUMNS : MMA_ROWS);
        int steps = round_up(plan.sizes[WEFT_DEPTH], MMA_DEPTH);
        const loop_list own = in_box(input);
        bool along_depth = own.count && own.loops[0]->group == WEFT_DEPTH;
        box_panel &panel = plan.panels[input];
        panel.line_pitch = along_depth ? odd_multiple(steps, MMA_DEPTH) : 1;
        panel.step_pitch = along_depth ? 1 : odd_multiple(lines, SECTOR_BYTES / element_bytes);
        for (int group : SIDES[input]) {
            int place = group == WEFT_DEPTH ? panel.step_pitch : panel.line_pitch;
            for (product_loop *loop : in_box(group == WEFT_DEPTH ? WEFT_A : input, group)) {
                loop->places[input] = place;
                place *= loop->piece;
            }
        }
        return (along_depth ? lines * panel.line_pitch : steps * panel.step_pitch) * element_bytes;
    }

    /* The results lie in D's order, padded so that a fragment's rows and columns spread over the
     * banks. */
    int lay_out_results()
    {
        int unit = VECTOR_BYTES / element_bytes;
        int place = 1;
        for (product_loop *loop : in_box(WEFT_D)) {
            loop->places[WEFT_D] = place < 8 * unit ? place : odd_multiple(place, unit);
            place = loop->places[WEFT_D] * loop->piece;
        }
        for (int input = 0; input < 2; input++) {
            box_loops &lines = plan.lines[input];
            for (const product_loop *loop : in_box(input, SIDES[input][0]))
                lines.loops[lines.count++] = make_loop(*loop, WEFT_D, loop->piece, 1);
        }
        return place * element_bytes;
    }

    static box_loop make_loop(const product_loop &loop, int operand, int extent, int step)
    {
        return {loop.stride[operand] * step, static_cast<uint16_t>(extent),
                static_cast<uint16_t>(loop.places[operand] * step),
                loop.edge * static_cast<uint32_t>(step)};
    }

    /* Whether all of the operand can move that many elements at a time, aligned on both sides. */
    bool moves_in_vectors(int operand, const product_loop &first, int vector) const
    {
        const weft_operands &with = product.operands;
        auto address =
            reinterpret_cast<uintptr_t>(operand == WEFT_D ? with.d : with.inputs[operand]);
        if (operand == WEFT_D && !weft_scalar_is_zero(with.beta))
            address |= reinterpret_cast<uintptr_t>(with.c);
        int64_t multiples = first.extent | first.piece;
        for (const product_loop *loop = loops; loop < loops + count; loop++)
            multiples |= loop == &first ? 0 : loop->stride[operand] | loop->places[operand];
        return first.stride[operand] == 1 && first.places[operand] == 1 &&
               multiples % vector == 0 &&
               address % static_cast<uintptr_t>(vector * element_bytes) == 0;
    }

    void make_walk(int operand)
    {
        box_walk &walk = plan.walks[operand];
        walk.count = 0;
        loop_list own = in_box(operand);
        walk.vector = own.count ? VECTOR_BYTES / element_bytes : 1;
        while (walk.vector > 1 && !moves_in_vectors(operand, *own.loops[0], walk.vector))
            walk.vector /= 2;
        walk.threads = walk.last_threads = walk.rounds = 1;
        for (const product_loop *loop : own) {
            int step = loop == own.loops[0] ? walk.vector : 1;
            int extent = loop->piece / step;
            if (walk.rounds > 1) {
                walk.loops[walk.count++] = make_loop(*loop, operand, extent, step);
                walk.rounds *= extent;
                continue;
            }
            walk.rounds = divide_up(extent, plan.threads / walk.threads);
            int spread = divide_up(extent, walk.rounds);
            walk.loops[walk.count++] = make_loop(*loop, operand, spread, step);
            walk.thread_loops = walk.count;
            walk.last_threads = walk.threads * (extent - (walk.rounds - 1) * spread);
            walk.threads *= spread;
            if (walk.rounds > 1)
                walk.loops[walk.count++] = make_loop(*loop, operand, walk.rounds, spread * step);
        }
        walk.table_rounds = round_up(walk.rounds, ROUNDS_AT_ONCE);
    }
};

} // namespace

bool box_plan_make(const weft_product &product, box_plan &plan)
{
    return box_planner(product, plan).make(product.variant);
}

double box_choose_variant(const weft_product *product, uint32_t *variant)
{
    box_plan plan;
    /* These estimates are rougher than the table's, so the kernel must promise a clear gain. In f32
     * they already run high, and those of the BLAS low. */
    const double margin = product->operands.type == WEFT_TYPE_F32 ? 0.96 : 1.1;
    return margin * box_planner(*product, plan).choose(variant);
}
