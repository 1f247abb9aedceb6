/* Puts the host memory that this thread allocates on one NUMA node. */
#ifndef TOOL_NUMA_H
#define TOOL_NUMA_H

#include <hwloc.h>
#include <stdbool.h>

/* The next node that has cores, and memory that this process may use. Start with NULL. */
hwloc_obj_t numa_next_node(hwloc_topology_t topology, hwloc_obj_t previous);

/* How the thread was bound before. */
typedef struct numa_binding {
    hwloc_topology_t topology;
    hwloc_bitmap_t cores, nodes;
    hwloc_membind_policy_t policy;
    bool moved_thread, moved_memory;
} numa_binding;

/* Whether new memory now goes to `node`. Call numa_unbind either way. */
bool numa_bind(hwloc_topology_t topology, hwloc_obj_t node, numa_binding *before);
void numa_unbind(numa_binding *before);

#endif
