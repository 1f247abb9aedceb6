/* The kernel of backend/guard.h, with a thread for each message. */
#include "backend/guard.h"
#include "gpu/gpu.h"

#include <algorithm>
#include <atomic>

namespace
{

/* Kernel arguments cost launch time by their size, hence arrays of two sizes. */
constexpr uint32_t FEW_GUARDS = 4;

template <uint32_t MOST> struct guard_list {
    weft_watchdog_page *watchdog;
    bool is_after;
    weft_guard guards[MOST];
};

template <uint32_t MOST>
__global__ void run_guards(const GPU_GRID_CONSTANT guard_list<MOST> argument)
{
    const guard_list<MOST> &list = gpu_in_place(&argument);
    const weft_guard &guard = list.guards[threadIdx.x];
    gpu_await_earlier_kernel();
    gpu_admit_next_kernel();
    if (!list.is_after) {
        weft_guard_enter(&guard);
        return;
    }
    uint32_t word = weft_guard_leave(&guard);
    volatile uint32_t *error = guard.error;
    if (!word || *error)
        return;
    *error = word;
    gpu_fence_system();
    static_cast<volatile weft_watchdog_page *>(list.watchdog)->failed = 1;
}

/* Of each device, once it is prepared. */
std::atomic<bool> launches_early[WEFT_MAX_DEVICES];

template <uint32_t MOST> gpu_error launch_list(const weft_guard_launch &launch, weft_native stream)
{
    guard_list<MOST> list = {launch.watchdog, launch.is_after, {}};
    std::copy_n(launch.guards, launch.count, list.guards);
    return gpu_launch(run_guards<MOST>, 1, launch.count, as_stream(stream),
                      launches_early[stream.ordinal], list);
}

static_assert(sizeof(guard_list<WEFT_MAX_GUARDS>) <= 4096, "the limit on kernel arguments");

} // namespace

weft_status gpu_prepare_guards(int ordinal)
{
    GPU_TRY(gpu_load_kernel(run_guards<FEW_GUARDS>), "loading the guard kernel");
    GPU_TRY(gpu_load_kernel(run_guards<WEFT_MAX_GUARDS>), "loading the guard kernel");
    launches_early[ordinal] = gpu_can_launch_early(run_guards<FEW_GUARDS>);
    return WEFT_SUCCESS;
}

weft_status gpu_launch_guards(const weft_guard_launch *launch, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    auto *launcher =
        launch->count <= FEW_GUARDS ? launch_list<FEW_GUARDS> : launch_list<WEFT_MAX_GUARDS>;
    return gpu_result(launcher(*launch, stream), "launching the guard kernel");
}
