/* The bytes of a text file, however it was saved. */
#ifndef TOOL_SOURCE_H
#define TOOL_SOURCE_H

#include <weft/core.h>

enum { SOURCE_MOST_BYTES = 256 << 20 };

typedef struct source {
    char *bytes; /* the caller frees them */
    size_t length;
} source;

/* Reads a file or a pipe to its end, or standard input for "-". */
weft_status source_read(const char *path, source *file);

/* UTF-8 without a byte-order mark, from UTF-8 or from UTF-16 that has one. */
weft_status source_decode(const char *bytes, size_t length, source *text);

#endif
