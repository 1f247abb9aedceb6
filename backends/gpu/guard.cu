/* The kernel of backend/guard.h, with a row of blocks for each message. None of them waits. */
#include "backend/guard.h"
#include "gpu/block_copy.cuh"
#include "gpu/early_launch.cuh"
#include "gpu/polling.cuh"

#include <algorithm>

namespace
{

/* Kernel arguments cost launch time by their size, hence arrays of two sizes. */
constexpr uint32_t FEW_GUARDS = 4;
constexpr uint64_t MOST_BLOCKS = 512; /* for one message */

template <uint32_t MOST> struct guard_list {
    weft_watchdog_page *watchdog;
    uint32_t row_blocks;
    bool is_after;
    weft_guard guards[MOST];
};

template <uint32_t MOST>
__global__ void GPU_LAUNCH_BOUNDS(THREADS, 3)
    run_guards(const GPU_GRID_CONSTANT guard_list<MOST> argument)
{
    const guard_list<MOST> &list = gpu_in_place(&argument);
    const weft_guard &guard = list.guards[blockIdx.x / list.row_blocks];
    uint32_t block = blockIdx.x % list.row_blocks;
    gpu_await_earlier_kernel();
    gpu_admit_next_kernel();
    char *payload = reinterpret_cast<char *>(guard.envelope + 1);
    uint64_t bytes = weft_guard_bytes(&guard, list.is_after);
    for (uint64_t at = block * TILE_BYTES; at < bytes; at += list.row_blocks * TILE_BYTES)
        copy_bytes((guard.sending ? payload : guard.buffer) + at,
                   (guard.sending ? guard.buffer : payload) + at, min(TILE_BYTES, bytes - at));
    /* The last thread has the least to copy. */
    if (block != 0 || threadIdx.x != THREADS - 1)
        return;
    uint32_t word = weft_guard_step(&guard, list.is_after);
    if (word)
        raise_error(guard.error, word, list.watchdog);
}

template <uint32_t MOST> gpu_error launch_list(const weft_guard_launch &launch, weft_native stream)
{
    uint64_t longest = 1;
    for (const weft_guard *guard = launch.guards; guard < launch.guards + launch.count; guard++)
        if (guard->sending != launch.is_after)
            longest = std::max(longest, guard->bytes);
    auto row_blocks = static_cast<uint32_t>(std::min((longest - 1) / TILE_BYTES + 1, MOST_BLOCKS));
    guard_list<MOST> list = {launch.watchdog, row_blocks, launch.is_after, {}};
    std::copy_n(launch.guards, launch.count, list.guards);
    return gpu_launch_early(run_guards<MOST>, launch.count * row_blocks, THREADS, stream, list);
}

/* HIP 5.2's clang leaves the kernel undefined if a function that is no template names it first. */
template <uint32_t MOST> gpu_error load_kernel()
{
    return gpu_load_kernel(run_guards<MOST>);
}

} // namespace

weft_status gpu_prepare_guards()
{
    for (auto *load : {load_kernel<FEW_GUARDS>, load_kernel<WEFT_MAX_GUARDS>})
        GPU_TRY(load(), "loading the guard kernel");
    return WEFT_SUCCESS;
}

weft_status gpu_launch_guards(const weft_guard_launch *launch, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    auto *launcher =
        launch->count <= FEW_GUARDS ? launch_list<FEW_GUARDS> : launch_list<WEFT_MAX_GUARDS>;
    return gpu_result(launcher(*launch, stream), "launching the guard kernel");
}
