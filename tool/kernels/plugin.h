/* What the command and its kernel plugin agree on. Both are built and installed together. */
#ifndef TOOL_PLUGIN_H
#define TOOL_PLUGIN_H

#include "harness/region.h"
#include "kernels/pattern_word.h"

typedef void failure_reporter(weft_status status, const char *format, ...);

typedef struct plugin_calls {
    /* Says where the launchers' messages go. */
    void (*attach)(failure_reporter *report);
    weft_status (*preload)(int ordinal);
    const char *nccl_library; /* the file that the back end loads as NCCL, or NULL */
} plugin_calls;

/* Optional. The name and the version of the GPU's runtime, as in "CUDA 13.0". */
typedef void runtime_describer(char *text, size_t capacity);

/* For device memory, with at least one byte. */
typedef struct pattern_kernels {
    weft_status (*fill)(region target, pattern with);
    weft_status (*increment)(region doubles);
    /* Lowers `*first`, in device memory, to the offset of the first byte that differs. */
    weft_status (*compare)(region found, pattern expected, uint64_t *first);
} pattern_kernels;

/* In pinned memory. */
typedef struct gate_words {
    uint32_t openings;
    uint32_t expired;
} gate_words;

typedef struct gate_wait {
    gate_words *words;
    uint32_t closed_at; /* the value of `openings` to wait out */
    double seconds;
} gate_wait;

typedef struct gate_kernels {
    weft_status (*hold)(gate_wait wait, weft_stream *stream);
} gate_kernels;

#endif
