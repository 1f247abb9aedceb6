#include "bandwidth/numa.h"

#include <string.h>

enum { MEMORY_FLAGS = HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET };

hwloc_obj_t numa_next_node(hwloc_topology_t topology, hwloc_obj_t previous)
{
    hwloc_const_nodeset_t allowed = hwloc_topology_get_allowed_nodeset(topology);
    hwloc_obj_t node = previous;
    /* A GPU's own memory can show as a node, with a subtype that says so. */
    while ((node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node)))
        if (hwloc_bitmap_isset(allowed, node->os_index) && !hwloc_bitmap_iszero(node->cpuset) &&
            !(node->subtype && !strcmp(node->subtype, "GPUMemory")))
            break;
    return node;
}

static bool move_thread(const numa_binding *before, hwloc_obj_t node)
{
    hwloc_bitmap_t near = hwloc_bitmap_alloc();
    bool moved = near &&
                 !hwloc_get_cpubind(before->topology, before->cores, HWLOC_CPUBIND_THREAD) &&
                 !hwloc_bitmap_and(near, before->cores, node->cpuset) &&
                 !hwloc_set_cpubind(before->topology, near, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(near);
    return moved;
}

/* Containers often forbid a memory policy. Pages then go to the node that first touches them. */
bool numa_bind(hwloc_topology_t topology, hwloc_obj_t node, numa_binding *before)
{
    *before = (numa_binding){
        .topology = topology, .cores = hwloc_bitmap_alloc(), .nodes = hwloc_bitmap_alloc()};
    if (hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) == 1)
        return true;
    before->moved_thread = before->cores && move_thread(before, node);
    before->moved_memory =
        before->nodes &&
        !hwloc_get_membind(topology, before->nodes, &before->policy, MEMORY_FLAGS) &&
        !hwloc_set_membind(topology, node->nodeset, HWLOC_MEMBIND_BIND,
                           MEMORY_FLAGS | HWLOC_MEMBIND_STRICT);
    return before->moved_thread || before->moved_memory;
}

void numa_unbind(numa_binding *before)
{
    /* hwloc reports the default as first touch, which not every version of it can set. */
    if (before->policy == HWLOC_MEMBIND_FIRSTTOUCH)
        before->policy = HWLOC_MEMBIND_DEFAULT;
    if (before->moved_memory)
        hwloc_set_membind(before->topology, before->nodes, before->policy, MEMORY_FLAGS);
    if (before->moved_thread)
        hwloc_set_cpubind(before->topology, before->cores, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(before->cores);
    hwloc_bitmap_free(before->nodes);
}
