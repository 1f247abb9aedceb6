/* The rotating, linear shallow-water equations on an Arakawa C grid: the height `h` lies in the
 * cells, and the velocities `u` and `v` on the faces across the first and the second axis. */
#ifndef SHALLOW_WATER_STEP_H
#define SHALLOW_WATER_STEP_H

#include <weft/core.h>

#if defined(__CUDACC__) || defined(__HIP__)
#define WATER_ANYWHERE __host__ __device__
#else
#define WATER_ANYWHERE
#endif

enum { H, U, V, FIELDS };

/* A rank's array of one field. All indices are global. */
typedef struct water_array {
    double *values;
    int64_t first[2];         /* of its first element */
    int64_t row;              /* the stride of the first axis */
    int64_t begin[2], end[2]; /* the points that this rank updates */
} water_array;

/* Updates one field in place, from the other two. */
typedef struct water_update {
    int field;
    water_array arrays[FIELDS];
} water_update;

WATER_ANYWHERE static inline double *water_at(const water_array *array, int64_t i, int64_t j)
{
    return &array->values[(i - array->first[0]) * array->row + j - array->first[1]];
}

/* Gravity, depth and rotation, times the time step, are powers of two. So every product is exact,
 * and the result is the same with or without fused operations. */
WATER_ANYWHERE static inline void water_update_point(const water_update *update, int64_t i,
                                                     int64_t j)
{
    const double gravity = 0.5;
    const double depth = 0.5;
    const double rotation = 1.0 / 256; /* a quarter of it, for the mean of four points */
    const water_array *h = &update->arrays[H];
    const water_array *u = &update->arrays[U];
    const water_array *v = &update->arrays[V];
    if (update->field == U) {
        double across = *water_at(v, i - 1, j) + *water_at(v, i - 1, j + 1) + *water_at(v, i, j) +
                        *water_at(v, i, j + 1);
        *water_at(u, i, j) +=
            rotation * across - gravity * (*water_at(h, i, j) - *water_at(h, i - 1, j));
    } else if (update->field == V) {
        double across = *water_at(u, i, j - 1) + *water_at(u, i + 1, j - 1) + *water_at(u, i, j) +
                        *water_at(u, i + 1, j);
        *water_at(v, i, j) -=
            rotation * across + gravity * (*water_at(h, i, j) - *water_at(h, i, j - 1));
    } else {
        *water_at(h, i, j) -= depth * ((*water_at(u, i + 1, j) - *water_at(u, i, j)) +
                                       (*water_at(v, i, j + 1) - *water_at(v, i, j)));
    }
}

#ifdef __cplusplus
extern "C" {
#endif

/* What the module shallow-water-BACKEND.so exports. Returns NULL, or the cause of a failed launch.
 */
typedef const char *water_launcher(const water_update *update, int ordinal, void *stream);
WEFT_API water_launcher water_update_gpu;

#ifdef __cplusplus
}
#endif
#endif
