/* Takes one direction and size through every device, peer and NUMA node. */
#ifndef TOOL_SERIES_H
#define TOOL_SERIES_H

#include "bandwidth/directions.h"

#include <hwloc.h>

extern const char *const COPY_MODES[]; /* by `waits_for_each`; ends with NULL */

typedef struct series {
    session *session;
    hwloc_topology_t topology;
    const direction *direction;
    uint64_t bytes;
    bool waits_for_each;
} series;

/* Whether the direction has anything of its own to show on a single device. */
bool series_suits_one_device(const direction *direction);

weft_status series_measure(const series *series);

#endif
