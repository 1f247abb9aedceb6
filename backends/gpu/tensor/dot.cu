/* A team of threads a result: for products with little to reuse, such as dot and elementwise
 * products, and for small ones, whose time is mostly latency. */
#include "gpu/early_launch.cuh"
#include "gpu/tensor/loops.h"
#include "gpu/tensor/operands.h"

constexpr int THREADS = 256;
constexpr int64_t BUSY_THREADS = 1 << 18; /* enough to keep a large GPU's memory busy */
constexpr int UNROLLED = 4;

/* A small product stays in the cache, and has few enough steps for a block to list them. It is
 * quicker with fewer threads, as each has a set-up to go through. */
constexpr int64_t SMALL_TERMS = 1 << 23, SMALL_STEPS = 1024, SMALL_BUSY_THREADS = 1 << 16;

enum { RESULTS, STEPS };

/* Both numbers are powers of two. Members of a team are `spacing` threads apart. */
struct team_shape {
    int members, spacing;
};

template <typename T> struct dot_work {
    loop_groups loops;
    gather_operands<T> with;
    team_shape team;
    bool is_small;
};

/* For a small product, the offsets of all steps. */
extern __shared__ offsets listed_steps[];

/* All offsets are found before any load, so that the loads are in flight together. Listed steps may
 * go past the end: such a term loads the first again, and adds zero. */
template <int COUNT, bool LISTED, typename T>
static __device__ void add_terms(const dot_work<T> &work, const offsets &at, int64_t first,
                                 sum_of<T> &sum)
{
    bool exists[COUNT];
    offsets steps[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const int64_t k = first + int64_t{i} * work.team.members;
        exists[i] = !LISTED || k < work.loops.size[STEPS];
        steps[i] = LISTED ? listed_steps[exists[i] ? k : first] : work.loops.locate(STEPS, k);
    }
    auto factor = [&](int input, int i) {
        const sum_of<T> value = work.with.load(input, at.side[input] + steps[i].side[input]);
        return exists[i] ? value : sum_of<T>{};
    };
    if (!work.with.inputs[WEFT_B]) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            add(sum, factor(WEFT_A, i));
        return;
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        multiply_add(sum, factor(WEFT_A, i), factor(WEFT_B, i));
}

template <typename T>
static __device__ sum_of<T> sum_own_terms(const dot_work<T> &work, const offsets &at, int member)
{
    const int64_t steps = work.loops.size[STEPS];
    const int64_t apart = work.team.members;
    sum_of<T> sum = {};
    int64_t k = member;
    for (; work.is_small && k < steps; k += UNROLLED * apart)
        add_terms<UNROLLED, true>(work, at, k, sum);
    for (; k + (UNROLLED - 1) * apart < steps; k += UNROLLED * apart)
        add_terms<UNROLLED, false>(work, at, k, sum);
    for (; k < steps; k += apart)
        add_terms<1, false>(work, at, k, sum);
    return sum;
}

template <typename T>
static __global__ void __launch_bounds__(THREADS) dot(const GPU_GRID_CONSTANT dot_work<T> argument)
{
    const dot_work<T> &work = gpu_in_place(&argument);
    __shared__ sum_of<T> sums[THREADS];
    const loop_groups &loops = work.loops;
    const team_shape team = work.team;
    const int thread = thread_number();
    const int teams = THREADS / team.members;
    const int member = thread / team.spacing % team.members;
    const int own = team.spacing == 1 ? thread / team.members : thread % teams;
    if (work.is_small) {
        for (int k = thread; k < loops.size[STEPS]; k += THREADS)
            listed_steps[k] = loops.locate(STEPS, k);
        __syncthreads();
    }
    for (int64_t first = int64_t{blockIdx.x} * teams; first < loops.size[RESULTS];
         first += int64_t{gridDim.x} * teams) {
        const offsets at = loops.locate_clamped(RESULTS, first + own);
        gpu_await_earlier_kernel();
        gpu_admit_next_kernel();
        sum_of<T> sum = sum_own_terms(work, at, member);
        for (int half = team.members / 2; half; half /= 2) {
            sums[thread] = sum;
            __syncthreads();
            if (member < half)
                add(sum, sums[thread + half * team.spacing]);
            __syncthreads();
        }
        if (!member && first + own < loops.size[RESULTS])
            work.with.store(at.side[WEFT_D], sum);
    }
}

/* Where A runs along the depth, neighbouring threads share a result so that they read runs of it.
 * Elsewhere teams form only if there are too few results to keep the device busy. */
static team_shape choose_team(const loop_groups &loops, bool is_small)
{
    bool along_depth = !loops.runs_along(WEFT_A, RESULTS, STEPS);
    const int64_t busy = is_small ? SMALL_BUSY_THREADS : BUSY_THREADS;
    const int longest_run = is_small ? 8 : 32;
    int members = 1;
    while (members < THREADS && 8 * members <= loops.size[STEPS] &&
           (loops.size[RESULTS] * members < busy || (along_depth && members < longest_run)))
        members *= 2;
    return {members, along_depth ? 1 : THREADS / members};
}

/* The loops over the results, in the order of one side's memory. Those along which it stands still
 * come first, so that it is read once. If it stays in the cache they come last, so that
 * neighbouring threads read runs of it. */
static weft_nest order_results(const weft_product &product, int side, bool is_cached)
{
    weft_nest results = {};
    for (int group : {WEFT_ROWS, WEFT_COLUMNS, WEFT_BATCH}) {
        for (int i = 0; i < product.groups[group].count; i++) {
            const weft_loop &loop = product.groups[group].loops[i];
            int place = results.count++;
            for (; place > 0 && is_faster_on{side}(loop, results.loops[place - 1]); place--)
                results.loops[place] = results.loops[place - 1];
            results.loops[place] = loop;
        }
    }
    weft_loop *end = results.loops + results.count;
    auto moves = [=](const weft_loop &loop) { return loop.stride[side] != 0; };
    if (is_cached)
        std::rotate(results.loops, std::find_if(results.loops, end, moves), end);
    return results;
}

weft_status tensor_dot(const weft_product *product, weft_native stream)
{
    const int64_t steps = weft_nest_size(&product->groups[WEFT_DEPTH]);
    int64_t results = 1;
    for (int group : {WEFT_ROWS, WEFT_COLUMNS, WEFT_BATCH})
        results *= weft_nest_size(&product->groups[group]);
    bool is_small = steps >= UNROLLED && steps <= SMALL_STEPS && results <= SMALL_TERMS / steps;
    const weft_nest groups[] = {order_results(*product, steps > 1 ? WEFT_A : WEFT_D, is_small),
                                product->groups[WEFT_DEPTH]};
    const loop_groups loops(groups, 2);
    const team_shape team = choose_team(loops, is_small);
    int64_t blocks = weft_divide_up(results, THREADS / team.members);
    unsigned grid = grid_for(std::min(blocks, 16 * BUSY_THREADS / THREADS));
    size_t list_bytes = is_small ? static_cast<size_t>(steps) * sizeof(offsets) : 0;
    return with_type(product->operands.type, [&](auto element) {
        using T = decltype(element);
        const dot_work<T> work = {loops, make_operands<T>(product->operands), team, is_small};
        return gpu_result(gpu_launch_early(dot<T>, grid, THREADS, stream, work, list_bytes),
                          "launching dot products");
    });
}
