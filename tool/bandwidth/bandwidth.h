/* `weft bandwidth`: plain copies between the host and the devices of one node. */
#ifndef TOOL_BANDWIDTH_H
#define TOOL_BANDWIDTH_H

#include "harness/measure.h"

#include <hwloc.h>

enum { MOST_BANDWIDTH_DEVICES = 64, THE_HOST = -1 };

enum { COPY_PAGEABLE, COPY_VIA_HOST, COPY_ENGINE, COPY_KERNEL };

/* One of the copies that run at the same time. Its ends are devices, or THE_HOST. */
typedef struct leg {
    int from, to;
    int runner; /* the device that does the copying: one of the ends */
} leg;

/* One workload. An operation is a copy on every leg. */
typedef struct copies {
    session *session;
    hwloc_topology_t topology;
    bool keeps_memory_near; /* puts each leg's host memory on the NUMA node of its runner */
    uint64_t bytes;
    bool waits_for_each; /* latency, rather than bandwidth */
    leg legs[MOST_BANDWIDTH_DEVICES];
    int leg_count;
    const char *obstacle;          /* why no method can run, or NULL */
    double rated_bytes_per_second; /* what the legs' link is rated for, or 0 */
} copies;

static inline const char *pci_address_of(const session *session, int device)
{
    return row_text(json_array_get(row_field(session->machine, "devices"), (size_t)device),
                    "pci_address");
}

extern const method_calls COPY_CALLS;

#endif
