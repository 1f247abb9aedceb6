/* A block of THREADS threads copies bytes between any two addresses. */
#ifndef WEFT_GPU_BLOCK_COPY_CUH
#define WEFT_GPU_BLOCK_COPY_CUH

#include "gpu/gpu.h"

constexpr uint32_t THREADS = 256;
constexpr uint32_t UNROLL = 8;
constexpr uint64_t TILE_BYTES = uint64_t{THREADS} * UNROLL * sizeof(gpu_word16);

/* All loads are issued before the first store, to keep enough bytes in flight. */
template <typename Unit>
__device__ void copy_units(char *target, const char *source, uint32_t bytes)
{
    auto count = static_cast<uint32_t>(bytes / sizeof(Unit));
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < count; first += THREADS * UNROLL) {
        auto *to = reinterpret_cast<Unit *>(target) + first;
        const auto *from = reinterpret_cast<const Unit *>(source) + first;
        Unit values[UNROLL];
#pragma unroll
        for (uint32_t i = 0; i < UNROLL; i++)
            values[i] = first + i * THREADS < count ? from[i * THREADS] : Unit{};
#pragma unroll
        for (uint32_t i = 0; i < UNROLL; i++)
            if (first + i * THREADS < count)
                to[i * THREADS] = values[i];
    }
}

template <typename Unit> __device__ void copy_as(char *target, const char *source, uint32_t bytes)
{
    constexpr uint32_t WIDTH = sizeof(Unit);
    uint32_t head = min(bytes, static_cast<uint32_t>(-reinterpret_cast<uint64_t>(target) % WIDTH));
    uint32_t tail = (bytes - head) % WIDTH;
    copy_units<Unit>(target + head, source + head, bytes - head);
    if (threadIdx.x < head + tail) {
        uint32_t at = threadIdx.x < head ? threadIdx.x : bytes - 1 - (threadIdx.x - head);
        target[at] = source[at];
    }
}

/* The whole block copies a chunk or tile, with the widest accesses that the two addresses have in
 * common. */
static __device__ void copy_bytes(char *target, const char *source, uint64_t length)
{
    auto bytes = static_cast<uint32_t>(length);
    uint64_t skew = reinterpret_cast<uint64_t>(target) ^ reinterpret_cast<uint64_t>(source);
    if (skew % 16 == 0)
        copy_as<gpu_word16>(target, source, bytes);
    else if (skew % 8 == 0)
        copy_as<gpu_word8>(target, source, bytes);
    else if (skew % 4 == 0)
        copy_as<uint32_t>(target, source, bytes);
    else
        copy_as<char>(target, source, bytes);
}

#endif
