/* shm: the ring and its counters are in host memory that both ranks map, and that an end with
 * device memory pins. Between two hosts, the sender may write straight into a registered buffer. */
#include "transport/path/memory.h"

/* Below this, a host sender is done sooner with a copy into the ring than by waiting for a
 * clear-to-send. */
#define ZERO_COPY_BYTES WEFT_KIB

static const char *check_end(const weft_end *end)
{
    return end->on_device && !end->can_pin ? "the back end can't pin shared memory" : NULL;
}

static bool is_between_hosts(const weft_ends *ends)
{
    return !ends->sender.on_device && !ends->receiver.on_device;
}

/* Whether each message takes the next lane, and travels in the cache line of its counter. */
static bool is_inline(const weft_ends *ends)
{
    return is_between_hosts(ends) && !ends->sender.packs && !ends->sender.varies &&
           ends->sender.bytes <= sizeof(((weft_counter *)NULL)->padding);
}

static weft_ring_shape choose_shape(const weft_ends *ends)
{
    if (weft_ends_use_memops(ends))
        return WEFT_MEMOPS_SHAPE;
    if (is_between_hosts(ends))
        return (weft_ring_shape){4 * WEFT_KIB, 64 * WEFT_KIB, 8};
    return (weft_ring_shape){16 * WEFT_KIB, 512 * WEFT_KIB, WEFT_MAX_LANES};
}

static weft_link_plan plan(const weft_ends *ends, bool allows_zero_copy)
{
    uint64_t bytes = ends->sender.bytes;
    bool on_device = weft_own_end(ends)->on_device;
    weft_link_plan made = {.fused =
                               is_between_hosts(ends) && ends->sender.packs && ends->receiver.packs,
                           .on_stream = weft_stream_executor(ends),
                           .on_host = on_device ? NULL : &weft_copy_executor,
                           .stream_moves_data = on_device};
    made.zero_copy = allows_zero_copy && is_between_hosts(ends) && ends->receiver.registered &&
                     bytes >= ZERO_COPY_BYTES && !made.fused;
    made.needs_no_tuning = made.zero_copy || made.fused || is_inline(ends);
    if (made.zero_copy)
        made.ring = weft_ring_zero_copy(bytes);
    else if (made.fused)
        made.ring = weft_ring_fused(bytes);
    else if (is_inline(ends))
        made.ring = (weft_ring){bytes, sizeof(weft_counter), 1, WEFT_MAX_LANES, 1};
    else
        made.ring = weft_ring_chunked(ends, choose_shape(ends));
    return made;
}

static weft_status set_up(weft_link *link, weft_link_handles *mine)
{
    return weft_link_export(link, true, mine);
}

static weft_status connect(weft_link *link, const weft_link_handles *theirs)
{
    const weft_link_memory *memory = &link->memory;
    WEFT_TRY(weft_link_import(link, theirs));
    char *slots =
        is_inline(&link->ends) ? (char *)memory->shared->filled->padding : memory->shared->slots;
    weft_port_attach(&link->host_port, memory->shared, memory->shared,
                     link->plan.zero_copy ? memory->target : slots);
    if (!link->plan.stream_moves_data)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_link_pin_segment(link, true));
    weft_block *mapped = memory->shared_mapped;
    weft_port_attach(&link->port, mapped, mapped, mapped->slots);
    return WEFT_SUCCESS;
}

const weft_path_type weft_shm_path = {.id = WEFT_PATH_SHM,
                                      .name = "shm",
                                      .within_node = true,
                                      .recordable = true,
                                      .check_end = check_end,
                                      .plan = plan,
                                      .set_up = set_up,
                                      .connect = connect,
                                      .disconnect = weft_link_close_imports,
                                      .release = weft_link_release_segment};
