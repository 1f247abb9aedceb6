/* A halo plan: links, and the kernel launches around them. */
#ifndef WEFT_HALO_PLAN_H
#define WEFT_HALO_PLAN_H

#include "core/fence.h"
#include "core/teardown.h"
#include "halo/layout.h"
#include "transport/transport.h"

_Static_assert(WEFT_HALO_MAX_FIELDS <= WEFT_BOX_MAX_FIELDS, "a launch holds every field");
_Static_assert(WEFT_HALO_MAX_AXES <= WEFT_BOX_MAX_LOOPS, "a segment holds every axis");

_Static_assert(2 * WEFT_MAX_PIECES <= WEFT_MAX_LINKS, "the messages run as one group");

/* The forward or the reverse exchange. */
typedef struct weft_halo_direction {
    weft_halo_schedule schedule;
    weft_link **links; /* one for each message */
    /* The same links, with their buffers. The transport runs the first `unfused_count`. The rest
     * are fused into the pack and unpack kernels. */
    weft_operation *operations;
    size_t unfused_count;
    bool has_left_sends; /* see weft_links_end */
    weft_box_launch *launches;
    void *tables; /* what the launches point to */
} weft_halo_direction;

/* What the application's buffer at one index must be. `bytes` is 0 if it is not used. */
typedef struct weft_buffer_rule {
    uint64_t bytes;
    uint32_t alignment;
    const void *checked; /* the last host buffer that passed, to skip the query */
} weft_buffer_rule;

struct weft_halo {
    weft_communicator *communicator;
    weft_context *context;
    int device;
    weft_async_error *error;
    weft_link_set *links;
    weft_halo_info info;
    bool on_device, is_lattice, has_reverse;
    /* With host fields, fused links poll for the peer on the host. In a cudaLaunchHostFunc callback
     * that could deadlock, as the runtime may run callbacks one at a time. So the calling thread
     * synchronizes the stream, and then runs the exchange itself. */
    bool runs_in_caller;
    weft_halo_direction forward, reverse;
    weft_buffer_rule rules[WEFT_BOX_MAX_FIELDS];
    size_t buffer_count;

    weft_stream *own_stream; /* for a call that brings none, if the device has work to do */
    weft_stream *side;       /* runs the transfers between begin and end */
    weft_event *event;
    weft_fence fence;
    bool has_queued_work; /* the latest exchange may not have finished */
    bool marks_progress;  /* its kernels can't report progress to the watchdog */
    weft_teardown teardown;

    /* The exchange that has begun, if any. */
    weft_halo_direction *pending;
    weft_stream *pending_stream;
};

/* Completes the grid that the application asked for, from the communicator. */
weft_status weft_grid_resolve(const weft_communicator *communicator, const weft_grid *asked,
                              weft_place *place);

/* Builds the launches of a direction whose links are connected. */
weft_status weft_halo_direction_build(weft_halo *halo, weft_halo_direction *direction);

#endif
