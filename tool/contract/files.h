/* Reading and writing .npy files, without ever having more of them in memory than the array. */
#ifndef TOOL_CONTRACT_FILES_H
#define TOOL_CONTRACT_FILES_H

#include "contract/array.h"

/* Fills array `which` from the shape's file, converting its type. */
weft_status files_read(const shape *of, int which, array *filled);

/* Replaces `path` atomically, in C order. NumPy has no bf16, so that becomes float32. Collective if
 * ranks hold the array: rank 0 writes, a slab at a time. */
weft_status files_write(const array *written, const char *path);

#endif
