/* One source for CUDA and HIP, where GPU(SetDevice) is cudaSetDevice or hipSetDevice. */
#include "gpu/names.h"
#include "update.h"

#include <algorithm>

constexpr unsigned THREADS = 256;

/* blockIdx.y picks the box. A rank has fewer than 2^32 cells. */
static __global__ void update_boxes(const GPU_GRID_CONSTANT heat_update update)
{
    const weft_halo_box &box = update.boxes[blockIdx.y];
    auto rows = static_cast<unsigned>(box.extent[1]);
    auto columns = static_cast<unsigned>(box.extent[2]);
    unsigned cell = blockIdx.x * THREADS + threadIdx.x;
    unsigned plane = cell / columns / rows;
    if (plane < box.extent[0])
        heat_update_cell(&update, (box.start[0] + plane) * update.plane +
                                      (box.start[1] + cell / columns % rows) * update.row +
                                      box.start[2] + cell % columns);
}

const char *heat_update_gpu(const heat_update *update, int ordinal, void *stream)
{
    uint64_t most = 0;
    for (const weft_halo_box *box = update->boxes; box < update->boxes + update->box_count; box++)
        most = std::max(most, box->extent[0] * box->extent[1] * box->extent[2]);
    if (!most)
        return nullptr;
    dim3 blocks(static_cast<unsigned>((most + THREADS - 1) / THREADS),
                static_cast<unsigned>(update->box_count));
    device_scope entered(ordinal);
    update_boxes<<<blocks, THREADS, 0, static_cast<gpu_stream>(stream)>>>(*update);
    gpu_error error = GPU(GetLastError)();
    return error == GPU(Success) ? nullptr : GPU(GetErrorString)(error);
}
