/* Products on any strides on the FP64 tensor cores, for f32 and c64 too, which are widened as they
 * leave shared memory. The tensor cores are as quick as f32 arithmetic, and leave nearly all
 * instruction slots to moving data, which is what limits products with a short side.
 *
 * A block goes through boxes (see box.h). It copies each input into shared memory in the order of
 * that input's memory, up to two boxes ahead, and stores the results from there in the order of
 * D's. */
#include "gpu/early_launch.cuh"
#include "gpu/tensor/cuda/box.h"
#include "gpu/tensor/cuda/mma.h"
#include "gpu/tensor/loops.h"
#include "gpu/tensor/operands.h"

constexpr int NOWHERE = INT16_MIN; /* the place of a row or column that is padding */

/* A sum of steps along loops. */
struct box_point {
    int64_t offset;
    int place;
    uint32_t edge;
};

static __device__ box_point locate(const box_loops &of, int first, int end, int index)
{
    box_point at = {};
#pragma unroll 1
    for (int i = first; i < end; i++) {
        const box_loop &loop = of.loops[i];
        const int step = static_cast<int>(static_cast<unsigned>(index) % loop.extent);
        index = static_cast<int>(static_cast<unsigned>(index) / loop.extent);
        at = {at.offset + step * loop.offset, at.place + step * loop.place,
              at.edge + static_cast<uint32_t>(step) * loop.edge};
    }
    return at;
}

/* The warp's reduction takes 32 bits. No memory has offsets beyond 2^55. */
static __device__ int64_t sum_over_warp(int64_t value)
{
    return int64_t{__reduce_add_sync(~0U, static_cast<int>(value >> 24))} * (1 << 24) +
           __reduce_add_sync(~0U, static_cast<int>(value & 0xffffff));
}

/* Where a box starts. Each lane of a warp looks after one loop of the grid. */
struct box_origin {
    const grid_loop &loop;
    uint32_t step, edge;

    __device__ box_origin(const grid_loop *grid, uint32_t box)
        : loop(grid[thread_number() % WARP]), step(box / loop.period % loop.extent),
          edge(__reduce_add_sync(~0U, step == loop.extent - 1 ? loop.last_edge : 0))
    {
    }

    __device__ int64_t offset(int operand) const
    {
        return sum_over_warp(step * loop.offsets[operand]);
    }
};

/* Calls `function` with the number as a type, so that it can unroll loops. */
template <int MOST, typename Function>
static __device__ void with_constant(int value, Function function)
{
    if constexpr (MOST > 1)
        if (value < MOST)
            return with_constant<MOST - 1>(value, function);
    function(std::integral_constant<int, MOST>{});
}

template <typename T, int COUNT> struct alignas(COUNT * sizeof(T)) vector_of {
    T elements[COUNT];
};

/* The same for a walk's vector, which is a power of two. */
template <typename T, int MOST = 16 / sizeof(T), typename Function>
static __device__ void with_vector(int count, Function function)
{
    if constexpr (MOST > 1)
        if (count < MOST)
            return with_vector<T, MOST / 2>(count, function);
    function(vector_of<T, MOST>{});
}

/* Where a round's elements are, if the first round's are at `first`. */
template <typename Moved, typename T>
static __device__ Moved *moved(T *first, const box_round &round)
{
    using byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    return reinterpret_cast<Moved *>(reinterpret_cast<byte *>(first) + round.offset_bytes);
}

struct box_tables {
    grid_loop grid[WARP];
    int16_t rows[BOX_ROWS], columns[BOX_COLUMNS]; /* their places among the results */
};

/* One thread's part in its block's work. */
template <typename T> struct box_worker {
    static constexpr int COLUMN_FRAGMENTS = REAL_COLUMN_FRAGMENTS / PARTS<T>;
    using warp_sums = double[ROW_FRAGMENTS][COLUMN_FRAGMENTS][PARTS<T>][4];

    const box_plan &plan;
    const gather_operands<T> &with;
    box_tables &tables;
    char *shared;
    box_point own[WEFT_OPERANDS];
    uint32_t next_tile, next_chunk; /* to fetch */

    __device__ box_round *rounds_of(int operand) const
    {
        auto *rounds = reinterpret_cast<box_round *>(shared);
        for (int earlier = 0; earlier < operand; earlier++)
            rounds += plan.walks[earlier].table_rounds;
        return rounds;
    }

    /* Calls `function` with some rounds at a time, so that their accesses overlap. */
    template <typename Function> __device__ void for_rounds(int operand, Function function) const
    {
        const auto *next = reinterpret_cast<const uint4 *>(rounds_of(operand));
#pragma unroll 1
        for (const uint4 *end = next + plan.walks[operand].table_rounds; next < end;) {
            box_round rounds[ROUNDS_AT_ONCE];
#pragma unroll
            for (box_round &round : rounds) {
                const uint4 words = *next++;
                memcpy(&round, &words, sizeof round);
            }
            function(rounds);
        }
    }

    __device__ T *panel(int input, int stage) const
    {
        return reinterpret_cast<T *>(shared + plan.panels[input].start +
                                     stage * plan.panels[input].stage_bytes);
    }

    __device__ void list_lines(int input, int16_t *places, int count) const
    {
        const box_loops &lines = plan.lines[input];
        for (int i = thread_number(); i < count; i += plan.threads)
            places[i] = static_cast<int16_t>(
                i < plan.sizes[input] ? locate(lines, 0, lines.count, i).place : NOWHERE);
    }

    /* The panels' padding is zeroed here, and never written again. */
    __device__ void set_up()
    {
        const int thread = thread_number();
#pragma unroll
        for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
            const box_walk &walk = plan.walks[operand];
            own[operand] = locate(walk, 0, walk.thread_loops, thread);
            for (int i = thread; i < walk.table_rounds; i += plan.threads) {
                const box_point at = locate(walk, walk.thread_loops, walk.count, i);
                bool is_last =
                    walk.rounds > 1 && (i + 1) % walk.loops[walk.thread_loops].extent == 0;
                int threads = is_last ? walk.last_threads : walk.threads;
                threads = i < walk.rounds ? threads : 0;
                rounds_of(operand)[i] = {at.offset * int{sizeof(T)}, static_cast<uint16_t>(threads),
                                         static_cast<uint16_t>(at.place), at.edge};
            }
        }
        for (int i = thread / WARP; i < WARP; i += plan.threads / WARP)
            tables.grid[i] = plan.grid[i];
        list_lines(WEFT_A, tables.rows, BOX_ROWS);
        list_lines(WEFT_B, tables.columns, BOX_COLUMNS);
        auto *end = reinterpret_cast<uint4 *>(shared + plan.results_start);
        for (auto *zero = reinterpret_cast<uint4 *>(panel(WEFT_A, 0)) + thread; zero < end;
             zero += plan.threads)
            *zero = {};
        __syncthreads();
    }

    __device__ void fetch_input(int input, const box_origin &origin, int stage) const
    {
        const T *source = with.inputs[input] + origin.offset(input) + own[input].offset;
        T *target = panel(input, stage) + own[input].place;
        const uint32_t edge = origin.edge + own[input].edge;
        with_vector<T>(plan.walks[input].vector, [&](auto vector) {
            for_rounds(input, [&](const box_round(&rounds)[ROUNDS_AT_ONCE]) {
#pragma unroll
                for (const box_round &round : rounds)
                    copy_async<sizeof vector>(target + round.place, moved<const T>(source, round),
                                              thread_number() < round.threads,
                                              (edge + round.edge) & plan.past_edge);
            });
        });
    }

    /* Starts filling a stage with the block's next box, if there is one. */
    __device__ void fetch(int stage)
    {
        if (next_tile < plan.tiles) {
            const box_origin origin(tables.grid, next_tile * plan.chunks + next_chunk);
#pragma unroll
            for (int input = 0; input < 2; input++)
                if (plan.panels[input].stage_bytes || next_tile == blockIdx.x)
                    fetch_input(input, origin, stage);
            next_chunk = next_chunk + 1 < plan.chunks ? next_chunk + 1 : 0;
            next_tile += next_chunk ? 0 : gridDim.x;
        }
        copies_commit();
    }

    /* Flips the sign by its bit, as FP64 arithmetic would compete with the tensor cores. */
    static __device__ double flipped(double value, bool asked)
    {
        return __hiloint2double(__double2hiint(value) ^ (asked ? INT32_MIN : 0),
                                __double2loint(value));
    }

    __device__ void widen(int input, T element, double &real, double &imaginary) const
    {
        if constexpr (PARTS<T> == 2) {
            real = element.real;
            imaginary = flipped(element.imaginary, with.conjugate[input]);
        } else {
            real = element;
        }
    }

    /* `row` and `column` are the warp's first. */
    template <int DOWN, int ACROSS>
    __device__ void multiply(int stage, int row, int column, warp_sums &sums) const
    {
        const int line = thread_number() % WARP / 4;
        const int step = thread_number() % 4;
        const box_panel &of_a = plan.panels[WEFT_A];
        const box_panel &of_b = plan.panels[WEFT_B];
        const T *from_a =
            panel(WEFT_A, stage) + (row + line) * of_a.line_pitch + step * of_a.step_pitch;
        const T *from_b =
            panel(WEFT_B, stage) + (column + line) * of_b.line_pitch + step * of_b.step_pitch;
#pragma unroll 2
        for (int done = 0; done < plan.sizes[WEFT_DEPTH]; done += MMA_DEPTH) {
            double a[DOWN][2][2]; /* by fragment, part and row */
#pragma unroll
            for (int i = 0; i < 2 * DOWN; i++)
                widen(WEFT_A, from_a[8 * i * of_a.line_pitch], a[i / 2][0][i % 2],
                      a[i / 2][1][i % 2]);
#pragma unroll
            for (int j = 0; j < ACROSS; j++) {
                double b[2];
                widen(WEFT_B, from_b[MMA_COLUMNS * j * of_b.line_pitch], b[0], b[1]);
#pragma unroll
                for (int i = 0; i < DOWN; i++) {
                    multiply_fragments(sums[i][j][0], a[i][0], b[0]);
                    if constexpr (PARTS<T> == 2)
                        multiply_fragments(sums[i][j][1], a[i][0], b[1]);
                }
                if constexpr (PARTS<T> == 2) {
#pragma unroll
                    for (int i = 0; i < DOWN; i++) {
                        multiply_fragments(sums[i][j][0], a[i][1], flipped(b[1], true));
                        multiply_fragments(sums[i][j][1], a[i][1], b[0]);
                    }
                }
            }
            from_a += MMA_DEPTH * of_a.step_pitch;
            from_b += MMA_DEPTH * of_b.step_pitch;
        }
    }

    template <int DOWN, int ACROSS>
    __device__ void stash(int row, int column, const warp_sums &sums) const
    {
        T *results = reinterpret_cast<T *>(shared + plan.results_start);
        int rows[2 * DOWN];
#pragma unroll
        for (int i = 0; i < 2 * DOWN; i++)
            rows[i] = tables.rows[row + thread_number() % WARP / 4 + 8 * i];
#pragma unroll
        for (int j = 0; j < 2 * ACROSS; j++) {
            const int across =
                tables.columns[column + j / 2 * MMA_COLUMNS + thread_number() % 4 * 2 + j % 2];
#pragma unroll
            for (int i = 0; i < 2 * DOWN; i++) {
                const auto &parts = sums[i / 2][j / 2];
                const int k = i % 2 * 2 + j % 2;
                if (rows[i] + across < 0)
                    continue;
                if constexpr (PARTS<T> == 2) {
                    using real = decltype(T::real);
                    results[rows[i] + across] = {static_cast<real>(parts[0][k]),
                                                 static_cast<real>(parts[1][k])};
                } else {
                    results[rows[i] + across] = static_cast<T>(parts[0][k]);
                }
            }
        }
    }

    template <typename Vector, bool ADDS>
    __device__ void store_vectors(const box_origin &origin) const
    {
        const int64_t first = origin.offset(WEFT_D) + own[WEFT_D].offset;
        const T *results = reinterpret_cast<T *>(shared + plan.results_start) + own[WEFT_D].place;
        const uint32_t edge = origin.edge + own[WEFT_D].edge;
        const destination<T> &to = with.wide;
        T *target = to.target + first;
        for_rounds(WEFT_D, [&](const box_round(&rounds)[ROUNDS_AT_ONCE]) {
            bool is_wanted[ROUNDS_AT_ONCE];
            Vector sums[ROUNDS_AT_ONCE];
            Vector addends[ROUNDS_AT_ONCE] = {};
#pragma unroll
            for (int i = 0; i < ROUNDS_AT_ONCE; i++) {
                is_wanted[i] = (thread_number() < rounds[i].threads) &
                               !((edge + rounds[i].edge) & plan.past_edge);
                sums[i] = *reinterpret_cast<const Vector *>(results +
                                                            (is_wanted[i] ? rounds[i].place : 0));
                if (ADDS && is_wanted[i])
                    addends[i] = *moved<const Vector>(to.addend + first, rounds[i]);
            }
#pragma unroll
            for (int i = 0; i < ROUNDS_AT_ONCE; i++) {
                Vector made = {};
#pragma unroll
                for (unsigned j = 0; j < sizeof made / sizeof(T); j++) {
                    multiply_add(made.elements[j], with.alpha, sums[i].elements[j]);
                    if (ADDS)
                        multiply_add(made.elements[j], to.beta, addends[i].elements[j]);
                }
                store_if(is_wanted[i], moved<Vector>(target, rounds[i]), made);
            }
        });
    }

    __device__ void store(uint32_t tile) const
    {
        const box_origin origin(tables.grid, tile * plan.chunks);
        with_vector<T>(plan.walks[WEFT_D].vector, [&](auto vector) {
            if (with.wide.addend)
                store_vectors<decltype(vector), true>(origin);
            else
                store_vectors<decltype(vector), false>(origin);
        });
    }

    /* The first barrier of a box also ends the last tile's reading of the results. */
    __device__ void run()
    {
        const int warp = thread_number() / WARP;
        const bool multiplies = warp < plan.warps[WEFT_ROWS] * plan.warps[WEFT_COLUMNS];
        const int row = warp % plan.warps[WEFT_ROWS] * plan.fragments[WEFT_ROWS] * MMA_ROWS;
        const int column =
            warp / plan.warps[WEFT_ROWS] * plan.fragments[WEFT_COLUMNS] * MMA_COLUMNS;
        for (int stage = 0; stage < plan.stages; stage++)
            fetch(stage);
        int stage = 0;
        for (uint32_t tile = blockIdx.x; tile < plan.tiles; tile += gridDim.x) {
            warp_sums sums = {};
            for (uint32_t chunk = 0; chunk < plan.chunks; chunk++) {
                with_constant<BOX_STAGES>(
                    plan.stages, [](auto stages) { copies_wait<decltype(stages)::value - 1>(); });
                __syncthreads();
                if (multiplies)
                    with_constant<ROW_FRAGMENTS>(plan.fragments[WEFT_ROWS], [&](auto down) {
                        with_constant<COLUMN_FRAGMENTS>(
                            plan.fragments[WEFT_COLUMNS], [&](auto across) {
                                constexpr int DOWN = decltype(down)::value;
                                constexpr int ACROSS = decltype(across)::value;
                                multiply<DOWN, ACROSS>(stage, row, column, sums);
                                if (chunk + 1 == plan.chunks)
                                    stash<DOWN, ACROSS>(row, column, sums);
                            });
                    });
                __syncthreads();
                fetch(stage);
                stage = stage + 1 < plan.stages ? stage + 1 : 0;
            }
            store(tile);
        }
    }
};

template <typename T> struct mma_work {
    box_plan plan;
    gather_operands<T> with;
};

template <typename T>
static __global__ void __launch_bounds__(BOX_THREADS, 1)
    mma(const __grid_constant__ mma_work<T> work)
{
    __shared__ box_tables tables;
    extern __shared__ uint4 memory[];
    box_worker<T> worker = {work.plan, work.with,  tables, reinterpret_cast<char *>(memory),
                            {},        blockIdx.x, 0};
    worker.set_up();
    gpu_await_earlier_kernel();
    gpu_admit_next_kernel();
    worker.run();
}

template <typename T>
static weft_status launch_boxes(const weft_product *product, const box_plan &plan,
                                weft_native stream)
{
    const auto shared_bytes = static_cast<size_t>(plan.shared_bytes);
    int processors = 0;
    int blocks = 0; /* on each */
    GPU_TRY(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, stream.ordinal),
            "counting multiprocessors");
    GPU_TRY(
        cudaFuncSetAttribute(mma<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, BOX_SHARED_BYTES),
        "reserving shared memory");
    GPU_TRY(
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, mma<T>, plan.threads, shared_bytes),
        "counting the blocks that fit");
    unsigned grid = std::min(plan.tiles, static_cast<unsigned>(processors * blocks));
    const mma_work<T> work = {plan, make_operands<T>(product->operands)};
    return gpu_result(gpu_launch_early(mma<T>, grid, static_cast<uint32_t>(plan.threads), stream,
                                       work, shared_bytes),
                      "launching a product on the FP64 tensor cores");
}

weft_status vendor_mma(const weft_product *product, weft_native stream)
{
    box_plan plan;
    if (!box_plan_make(*product, plan))
        return tensor_gather(product, stream);
    switch (product->operands.type) {
    case WEFT_TYPE_F32:
        return launch_boxes<float>(product, plan, stream);
    case WEFT_TYPE_F64:
        return launch_boxes<double>(product, plan, stream);
    case WEFT_TYPE_C64:
        return launch_boxes<complex_of<float>>(product, plan, stream);
    default:
        return launch_boxes<complex_of<double>>(product, plan, stream);
    }
}
