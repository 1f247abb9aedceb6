/* The test pattern: an endless row of 8-byte words that depend on their position and a seed. Read
 * as doubles they are whole numbers from 2^52 up, so adding one is exact. For C and for kernels. */
#ifndef TOOL_PATTERN_WORD_H
#define TOOL_PATTERN_WORD_H

#include <stdint.h>

#if defined(__CUDACC__) || defined(__HIP__)
#define HOST_AND_DEVICE __host__ __device__
#else
#define HOST_AND_DEVICE
#endif

/* A stretch of the pattern. */
typedef struct pattern {
    uint64_t seed;
    uint64_t start;      /* the position of the stretch's first byte */
    uint64_t increments; /* how much has been added to every double */
} pattern;

/* 64 well-mixed bits for each seed and index, for jobs that need data of another kind. */
static inline HOST_AND_DEVICE uint64_t pattern_bits(uint64_t seed, uint64_t index)
{
    uint64_t bits = (seed * 0xd1342543de82ef95U + index + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93U;
    return bits ^ (bits >> 32);
}

/* Word `index` of the whole row, whatever `start` is. From 2^52 to 2^53 consecutive bit patterns
 * are consecutive whole numbers. */
static inline HOST_AND_DEVICE uint64_t pattern_word(pattern of, uint64_t index)
{
    const uint64_t two_to_the_52 = 0x4330000000000000U;
    return two_to_the_52 + (pattern_bits(of.seed, index) >> 13) + of.increments;
}

/* The byte at `offset` from the start of the stretch. Words are little-endian. */
static inline HOST_AND_DEVICE uint8_t pattern_byte(pattern of, uint64_t offset)
{
    uint64_t position = of.start + offset;
    return (uint8_t)(pattern_word(of, position / 8) >> (position % 8 * 8));
}

/* Word `index` of the stretch, which may straddle two words of the row. */
static inline HOST_AND_DEVICE uint64_t pattern_stretch_word(pattern of, uint64_t index)
{
    uint64_t first = of.start / 8 + index;
    uint64_t shift = of.start % 8 * 8;
    uint64_t word = pattern_word(of, first);
    return shift ? word >> shift | pattern_word(of, first + 1) << (64 - shift) : word;
}

#endif
