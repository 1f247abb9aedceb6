/* The pipeline tests' kernel. Every byte of an output element depends on its position, and on every
 * byte of three elements of each input: its own, and those an overlap away on either side. */
#ifndef WEFT_TESTS_PIPELINE_BLEND_H
#define WEFT_TESTS_PIPELINE_BLEND_H

#include <weft/core.h>

#if defined(__CUDACC__) || defined(__HIP__)
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

enum { MAX_ARRAYS = 3 };

typedef struct blend {
    const uint8_t *inputs[MAX_ARRAYS];
    uint8_t *outputs[MAX_ARRAYS];
    int64_t input_bytes[MAX_ARRAYS], output_bytes[MAX_ARRAYS]; /* 0 past the last array */
    int64_t reach_before, reach_after;
    int64_t first, count, before, after; /* as in weft_chunk */
} blend;

ANYWHERE static inline uint64_t blend_absorb(const blend *task, int64_t element, uint64_t hash)
{
    if (element < -task->before || element >= task->count + task->after)
        return hash;
    for (int array = 0; array < MAX_ARRAYS; array++)
        for (int64_t byte = 0; byte < task->input_bytes[array]; byte++)
            hash = hash * 1000003 + task->inputs[array][element * task->input_bytes[array] + byte];
    return hash;
}

ANYWHERE static inline void blend_element(const blend *task, int64_t element)
{
    uint64_t hash = (uint64_t)(task->first + element) + 1;
    hash = blend_absorb(task, element - task->reach_before, hash);
    hash = blend_absorb(task, element, hash);
    hash = blend_absorb(task, element + task->reach_after, hash);
    for (int array = 0; array < MAX_ARRAYS; array++) {
        for (int64_t byte = 0; byte < task->output_bytes[array]; byte++) {
            hash = hash * 0x9e3779b97f4a7c15U + 1;
            task->outputs[array][element * task->output_bytes[array] + byte] =
                (uint8_t)(hash >> 56);
        }
    }
}

#endif
