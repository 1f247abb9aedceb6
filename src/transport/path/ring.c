#include "transport/path/ring.h"

#define SLOT_ALIGNMENT ((uint64_t)256)

weft_ring weft_ring_of(uint64_t bytes, uint64_t chunks, uint32_t lanes, uint32_t depth)
{
    return (weft_ring){bytes, weft_count_parts(bytes, chunks * SLOT_ALIGNMENT) * SLOT_ALIGNMENT,
                       chunks, lanes, depth};
}

weft_ring weft_ring_chunked(const weft_ends *ends, weft_ring_shape shape)
{
    uint64_t bytes = ends->sender.bytes;
    uint64_t some = bytes ? bytes : 1;
    uint64_t lanes = weft_count_parts(some, shape.least_chunk);
    lanes = lanes < shape.most_lanes ? lanes : shape.most_lanes;
    uint64_t chunks = weft_count_parts(some, shape.most_chunk * lanes) * lanes;
    uint32_t depth = 2;
    if (chunks == lanes && (ends->sender.single_buffered || ends->receiver.single_buffered))
        depth = 1;
    else if (bytes <= 4 * WEFT_KIB) /* lets a sender of small messages run ahead */
        depth = ends->sender.varies ? WEFT_MAX_TOLD_DEPTH : 16;
    return weft_ring_of(bytes, chunks, (uint32_t)lanes, depth);
}
