#ifndef TOOL_BANDWIDTH_KERNELS_H
#define TOOL_BANDWIDTH_KERNELS_H

#include <weft/core.h>

/* At least one byte. Both ends are aligned to 16 bytes, and the stream's device can address them:
 * its own memory, a peer's, or pinned memory. */
typedef struct bandwidth_copy {
    void *target;
    const void *source;
    uint64_t bytes;
} bandwidth_copy;

typedef struct bandwidth_kernels {
    /* Copies with the device's own loads and stores, and not with a copy engine. It leaves room on
     * the device for a second one, which may run the other way at the same time. */
    weft_status (*copy)(bandwidth_copy copy, weft_stream *stream);
} bandwidth_kernels;

weft_status bandwidth_kernels_find(const weft_context *context, const bandwidth_kernels **kernels);

#endif
