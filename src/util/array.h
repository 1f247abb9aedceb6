/* Arrays that grow at their end. */
#ifndef WEFT_UTIL_ARRAY_H
#define WEFT_UTIL_ARRAY_H

#include "util/error.h"

#include <stdlib.h>

/* The array with room for one more item, or NULL. Its capacity follows from `count`: 16 at first,
 * and then the next power of two. */
static inline void *weft_make_room(void *array, size_t count, size_t item_bytes)
{
    enum { FIRST_CAPACITY = 16 };
    bool is_full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    return is_full ? realloc(array, (count ? 2 * count : FIRST_CAPACITY) * item_bytes) : array;
}

/* Appends to an array that started as NULL, or returns from the calling function. */
#define WEFT_APPEND(array, count, item)                                                            \
    do {                                                                                           \
        void *grown = weft_make_room(array, count, sizeof *(array));                               \
        if (!grown)                                                                                \
            return WEFT_FAIL_MEMORY();                                                             \
        (array) = grown;                                                                           \
        (array)[(count)++] = (item);                                                               \
    } while (0)

#endif
