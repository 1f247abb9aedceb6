/* One source for CUDA and HIP, where GPU(SetDevice) is cudaSetDevice or hipSetDevice. */
#include "gpu/names.h"
#include "step.h"

constexpr unsigned THREADS = 256;

/* A block of the grid's y axis takes a row. */
static __global__ void update_points(const GPU_GRID_CONSTANT water_update update)
{
    const water_array &array = update.arrays[update.field];
    int64_t j = array.begin[1] + blockIdx.x * THREADS + threadIdx.x;
    if (j < array.end[1])
        water_update_point(&update, array.begin[0] + blockIdx.y, j);
}

const char *water_update_gpu(const water_update *update, int ordinal, void *stream)
{
    const water_array &array = update->arrays[update->field];
    dim3 blocks(static_cast<unsigned>(array.end[1] - array.begin[1] + THREADS - 1) / THREADS,
                static_cast<unsigned>(array.end[0] - array.begin[0]));
    device_scope entered(ordinal);
    update_points<<<blocks, THREADS, 0, static_cast<gpu_stream>(stream)>>>(*update);
    gpu_error error = GPU(GetLastError)();
    return error == GPU(Success) ? nullptr : GPU(GetErrorString)(error);
}
