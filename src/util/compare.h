#ifndef WEFT_UTIL_COMPARE_H
#define WEFT_UTIL_COMPARE_H

/* -1, 0 or 1, as qsort wants, for numbers whose difference might overflow. */
#define WEFT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
