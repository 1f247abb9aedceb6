#include "info/topology.h"

#include "harness/failure.h"
#include "output/table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

weft_status topology_open(hwloc_topology_t *topology)
{
    hwloc_topology_t made = NULL;
    if (hwloc_topology_init(&made))
        return FAIL_MEMORY();
    hwloc_topology_set_flags(made, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    /* Not the operating system's devices, for which hwloc would start every vendor's runtime. */
    hwloc_topology_set_type_filter(made, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(made, HWLOC_OBJ_BRIDGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(made)) {
        int cause = errno;
        hwloc_topology_destroy(made);
        return FAIL(WEFT_ERROR_SYSTEM, "hwloc can't read this machine: %s", strerror(cause));
    }
    *topology = made;
    return WEFT_SUCCESS;
}

static void set_list(json_t *object, const char *key, hwloc_const_bitmap_t members)
{
    char *list = NULL;
    if (hwloc_bitmap_list_asprintf(&list, members) > 0)
        json_object_set_new(object, key, json_string(list));
    free(list);
}

static int count_of_model(hwloc_topology_t topology, hwloc_obj_t device)
{
    int count = 0;
    for (hwloc_obj_t other = NULL; (other = hwloc_get_next_pcidev(topology, other));)
        count += other->attr->pcidev.vendor_id == device->attr->pcidev.vendor_id &&
                 other->attr->pcidev.device_id == device->attr->pcidev.device_id;
    return count;
}

hwloc_obj_t topology_node_near(hwloc_topology_t topology, const char *pci_address)
{
    hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, pci_address);
    hwloc_obj_t root = hwloc_get_root_obj(topology);
    hwloc_obj_t side = device ? hwloc_get_non_io_ancestor_obj(topology, device) : root;
    /* hwloc hangs a device on the root when it does not know where it is. */
    if (side == root && hwloc_bitmap_weight(root->nodeset) > 1)
        return NULL;
    return hwloc_get_numanode_obj_by_os_index(topology,
                                              (unsigned)hwloc_bitmap_first(side->nodeset));
}

void topology_locate_gpu(hwloc_topology_t topology, json_t *gpu)
{
    const char *address = row_text(gpu, "pci_address");
    hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, address);
    hwloc_obj_t node = topology_node_near(topology, address);
    if (device)
        json_object_set_new(gpu, "count_in_node", json_integer(count_of_model(topology, device)));
    if (!node)
        return;
    json_object_set_new(gpu, "numa_node", json_integer(node->os_index));
    set_list(gpu, "cores",
             (device ? hwloc_get_non_io_ancestor_obj(topology, device) : node)->cpuset);
}

/* Empty if the list can't be read. */
static hwloc_bitmap_t parse_list(const char *list)
{
    hwloc_bitmap_t members = hwloc_bitmap_alloc();
    if (members && hwloc_bitmap_list_sscanf(members, list))
        hwloc_bitmap_zero(members);
    return members;
}

void topology_locate_rank(hwloc_topology_t topology, json_t *rank)
{
    hwloc_bitmap_t cores = parse_list(row_text(rank, "cores"));
    hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
    if (cores && nodes && !hwloc_cpuset_to_nodeset(topology, cores, nodes))
        set_list(rank, "numa_nodes", nodes);
    hwloc_bitmap_free(cores);
    hwloc_bitmap_free(nodes);
}

bool topology_lists_are_apart(const char *first, const char *second)
{
    hwloc_bitmap_t one = parse_list(first);
    hwloc_bitmap_t other = parse_list(second);
    bool apart = one && other && !hwloc_bitmap_iszero(one) && !hwloc_bitmap_iszero(other) &&
                 !hwloc_bitmap_intersects(one, other);
    hwloc_bitmap_free(one);
    hwloc_bitmap_free(other);
    return apart;
}
