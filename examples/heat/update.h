/* One explicit step of the heat equation, on some boxes of a rank's array. */
#ifndef HEAT_UPDATE_H
#define HEAT_UPDATE_H

#include <weft/halo.h>

#if defined(__CUDACC__) || defined(__HIP__)
#define HEAT_ANYWHERE __host__ __device__
#else
#define HEAT_ANYWHERE
#endif

/* The diffusivity times the time step, over the square of the spacing. Stable below 1/6. */
#define HEAT_RATE 0.125

typedef struct heat_update {
    double *next;
    const double *now;
    uint64_t plane, row; /* the strides of the first two axes, in cells */
    size_t box_count;
    weft_halo_box boxes[6];
} heat_update;

/* Every product is by a power of two, so the result is the same with or without fused operations.
 */
HEAT_ANYWHERE static inline void heat_update_cell(const heat_update *update, uint64_t at)
{
    const double *u = update->now;
    double around = u[at - 1] + u[at + 1] + u[at - update->row] + u[at + update->row] +
                    u[at - update->plane] + u[at + update->plane];
    update->next[at] = (1 - 6 * HEAT_RATE) * u[at] + HEAT_RATE * around;
}

#ifdef __cplusplus
extern "C" {
#endif

/* What the module heat-BACKEND.so exports. Returns NULL, or the cause of a failed launch. */
typedef const char *heat_launcher(const heat_update *update, int ordinal, void *stream);
WEFT_API heat_launcher heat_update_gpu;

#ifdef __cplusplus
}
#endif
#endif
