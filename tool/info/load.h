/* An idle GPU slows its link down to save power, so only a busy link can be judged. */
#ifndef TOOL_LOAD_H
#define TOOL_LOAD_H

#include <hwloc.h>
#include <jansson.h>
#include <weft/core.h>

/* link_describe while uploads keep the link of `device` busy, with their "bytes_per_second". NULL
 * if the link is hidden, or the uploads fail. */
json_t *load_describe_link(weft_context *context, int device, hwloc_topology_t topology,
                           const char *pci_directory, const char *address);

#endif
