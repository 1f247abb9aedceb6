/* What the process holds, to see that it does not grow. */
#ifndef WEFT_TESTS_FAULTS_USAGE_H
#define WEFT_TESTS_FAULTS_USAGE_H

#include <stdint.h>

enum { HEAP_BYTES, RESIDENT_BYTES, DEVICE_BYTES, DESCRIPTORS, MAPPINGS, TASKS, MEASURES };

typedef struct usage {
    int64_t amounts[MEASURES];
} usage;

/* Both are collective, since ranks may share a GPU. */
usage usage_measure(void);
void usage_expect_flat(usage before, const char *during);

#endif
