/* Creating, describing and destroying a halo plan. */
#include "halo/plan.h"

#include "core/memory.h"
#include "util/hash.h"

#include <stdlib.h>
#include <string.h>

/* What both forms of halo ask of their links. */
typedef struct link_options {
    weft_memory_kind memory;
    weft_path path;
    bool recordable;
    void *const *registered;
    uint64_t hash; /* of the options that must be the same on every rank */
} link_options;

static weft_status place_rank(weft_halo *halo, const weft_grid *grid, weft_place *place,
                              link_options *wanted)
{
    WEFT_TRY(weft_grid_resolve(halo->communicator, grid, place));
    halo->info.grid = place->grid;
    memcpy(halo->info.coordinate, place->coordinate, sizeof place->coordinate);
    for (int axis = 0; axis < place->grid.axes; axis++)
        wanted->hash = weft_hash(wanted->hash, (uint64_t)place->grid.ranks[axis] << 1 |
                                                   (uint64_t)place->grid.periodic[axis]);
    return WEFT_SUCCESS;
}

static weft_status read_field(weft_halo *halo, const weft_halo_options *options, size_t index,
                              weft_field_set *set)
{
    weft_halo_field field;
    weft_field_layout *layout = &set->fields[index];
    /* The caller's struct may be of another release, and so of another size. */
    const void *given = (const char *)options->fields + index * options->fields->size;
    WEFT_TRY(weft_struct_read(&field, sizeof field, given, "weft_halo_field"));
    weft_status status = weft_field_layout_make(&set->domain, set->order, &field, layout);
    if (status != WEFT_SUCCESS)
        return WEFT_FAIL(status, "field %zu: %s", index, weft_error_message());
    if ((layout->sum == WEFT_SUM_NONE) != (set->fields[0].sum == WEFT_SUM_NONE))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "field %zu: set sum on every field or on none", index);
    halo->rules[index] = (weft_buffer_rule){layout->span, weft_sum_bytes(layout->sum), NULL};
    return WEFT_SUCCESS;
}

static uint64_t hash_fields(uint64_t hash, const weft_halo_options *options,
                            const weft_field_set *set)
{
    hash = weft_hash(hash, (uint64_t)options->order << 1 | (uint64_t)options->corners);
    for (int axis = 0; axis < set->domain.place.grid.axes; axis++) {
        hash = weft_hash(weft_hash(hash, options->low_width[axis]), options->high_width[axis]);
        hash = weft_hash(hash, options->global_extent[axis]);
    }
    for (size_t i = 0; i < set->count; i++)
        hash = weft_hash(weft_hash(hash, set->fields[i].element_bytes), set->fields[i].sum);
    return hash;
}

static weft_status plan_fields(weft_halo *halo, const void *given, link_options *wanted)
{
    weft_halo_options options;
    WEFT_TRY(weft_struct_read(&options, sizeof options, given, "weft_halo_options"));
    *wanted = (link_options){options.memory, options.path, options.recordable, NULL, 0};
    if (!options.fields || options.field_count < 1 || options.field_count > WEFT_HALO_MAX_FIELDS)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "give 1 to %d fields, not %zu", WEFT_HALO_MAX_FIELDS,
                         options.fields ? options.field_count : 0);
    if ((unsigned)options.order > WEFT_ORDER_FORTRAN)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown order %d", (int)options.order);

    weft_place place;
    weft_field_set set = {.order = options.order, .count = options.field_count};
    WEFT_TRY(place_rank(halo, &options.grid, &place, wanted));
    WEFT_TRY(weft_domain_make(&place, &options, &set.domain));
    for (size_t i = 0; i < set.count; i++)
        WEFT_TRY(read_field(halo, &options, i, &set));
    weft_domain_describe(&set.domain, &halo->info);
    wanted->hash = hash_fields(wanted->hash, &options, &set);
    halo->buffer_count = set.count;
    halo->has_reverse = set.fields[0].sum != WEFT_SUM_NONE;
    if (halo->has_reverse)
        WEFT_TRY(weft_halo_schedule_fields(&set, true, &halo->reverse.schedule));
    return weft_halo_schedule_fields(&set, false, &halo->forward.schedule);
}

static weft_status plan_faces(weft_halo *halo, const void *given, link_options *wanted)
{
    weft_halo_faces_options options;
    WEFT_TRY(weft_struct_read(&options, sizeof options, given, "weft_halo_faces_options"));
    *wanted = (link_options){options.memory, options.path, options.recordable, options.buffers, 1};
    weft_place place;
    WEFT_TRY(place_rank(halo, &options.grid, &place, wanted));
    for (int axis = 0; axis < place.grid.axes; axis++)
        if (options.face_bytes[axis] > WEFT_MAX_MESSAGE_BYTES)
            return WEFT_FAIL(WEFT_ERROR_INVALID, "face_bytes[%d] is past the limit of 2^48", axis);
    halo->is_lattice = true;
    halo->buffer_count = 4 * (size_t)place.grid.axes;
    const weft_halo_schedule *schedule = &halo->forward.schedule;
    WEFT_TRY(weft_halo_schedule_faces(&place, options.face_bytes, &halo->forward.schedule));
    /* Only faces that are copied within this rank need a rule. The links check the others. */
    for (size_t i = 0; i < schedule->segment_count; i++) {
        const weft_box_segment *mirror = &schedule->segments[i].segment;
        halo->rules[mirror->field] = halo->rules[mirror->other_field] =
            (weft_buffer_rule){mirror->bytes, 1, NULL};
    }
    return WEFT_SUCCESS;
}

static weft_status acquire(weft_halo *halo, const link_options *wanted)
{
    weft_context *context = halo->context;
    int device = halo->device;
    WEFT_TRY(weft_read_memory_kind(wanted->memory, &halo->on_device));
    weft_status status = weft_memory_check_room(context, wanted->memory, device,
                                                halo->forward.schedule.received_bytes);
    if (status != WEFT_SUCCESS)
        return WEFT_FAIL(status, "the ghosts can't fit: %s", weft_error_message());
    if (wanted->recordable && !halo->on_device)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "an exchange of host memory can't be recorded");
    if (wanted->recordable)
        WEFT_TRY(weft_context_check_recording(context));
    WEFT_TRY(
        weft_async_error_create(context, device, "a halo exchange waited for rank", &halo->error));
    WEFT_TRY(weft_link_set_create(halo->communicator, halo->error, &halo->links));
    halo->marks_progress = !weft_communicator_polling(halo->communicator, halo->on_device).watchdog;
    if (halo->on_device)
        WEFT_TRY(weft_stream_create_urgent(context, device, &halo->own_stream));
    WEFT_TRY(weft_stream_create_urgent(context, device, &halo->side));
    return weft_event_create(context, device, WEFT_EVENT_ORDERING, &halo->event);
}

static weft_link_request request_for(const weft_halo *halo, const weft_halo_direction *direction,
                                     size_t index, const link_options *wanted)
{
    const weft_halo_message *message = &direction->schedule.messages[index];
    bool registers = wanted->registered && !message->sending;
    return (weft_link_request){.set = halo->links,
                               .link = &direction->links[index],
                               .peer = message->peer,
                               .path = wanted->path,
                               .bytes = message->bytes,
                               .signature = message->signature,
                               .buffer = registers ? wanted->registered[message->buffer] : NULL,
                               .sending = message->sending,
                               .on_device = halo->on_device,
                               .recordable = wanted->recordable,
                               .packs = !halo->is_lattice,
                               .single_buffered = !halo->is_lattice,
                               .splits = true};
}

static weft_status connect_direction(weft_halo *halo, weft_halo_direction *direction,
                                     const link_options *wanted)
{
    size_t count = direction->schedule.message_count;
    weft_link_request *requests = calloc(count + 1, sizeof *requests);
    direction->links = calloc(count + 1, sizeof(weft_link *));
    weft_status status = requests && direction->links ? WEFT_SUCCESS : WEFT_FAIL_MEMORY();
    for (size_t i = 0; status == WEFT_SUCCESS && i < count; i++)
        requests[i] = request_for(halo, direction, i, wanted);
    status = weft_agree(halo->communicator, status);
    if (status == WEFT_SUCCESS)
        status = weft_links_connect(halo->communicator, count, requests);
    free(requests);
    if (status == WEFT_SUCCESS)
        status = weft_halo_direction_build(halo, direction);
    return weft_agree(halo->communicator, status);
}

static void summarise(weft_halo *halo, const weft_halo_direction *direction)
{
    weft_halo_info *info = &halo->info;
    bool is_gpu = halo->context->devices[halo->device].is_gpu;
    for (size_t i = 0; i < direction->schedule.message_count; i++) {
        weft_link_info link = weft_link_get_info(direction->links[i]);
        info->buffer_bytes += link.buffer_bytes;
        info->recordable = info->recordable && link.recordable;
        halo->runs_in_caller |= link.fused && !halo->on_device && (is_gpu || link.blocks);
        info->blocks = info->blocks || link.blocks || halo->runs_in_caller;
    }
}

/* Without a kernel, and with links that the caller drives, a stream would only be waited for. */
static bool has_use_for_stream(const weft_halo *halo)
{
    bool any = halo->forward.schedule.segment_count > 0;
    for (size_t i = 0; i < halo->forward.schedule.message_count; i++)
        any |= !weft_link_get_info(halo->forward.links[i]).blocks;
    return any;
}

static weft_status connect_plan(weft_halo *halo, const link_options *wanted)
{
    WEFT_TRY(weft_communicator_prepare(halo->communicator, wanted->path, wanted->recordable));
    WEFT_TRY(connect_direction(halo, &halo->forward, wanted));
    if (halo->has_reverse)
        WEFT_TRY(connect_direction(halo, &halo->reverse, wanted));
    halo->info.route_count = halo->forward.schedule.message_count;
    halo->info.ghost_bytes = halo->forward.schedule.received_bytes;
    halo->info.recordable = halo->on_device && halo->context->backend->recordings;
    summarise(halo, &halo->forward);
    summarise(halo, &halo->reverse);
    if (!has_use_for_stream(halo)) {
        weft_stream_drop(halo->own_stream);
        halo->own_stream = NULL;
    }
    return WEFT_SUCCESS;
}

static weft_status create(weft_communicator *communicator, const void *options,
                          weft_status (*plan)(weft_halo *, const void *, link_options *),
                          weft_halo **halo)
{
    weft_halo *made = calloc(1, sizeof *made);
    if (!made)
        return weft_agree(communicator, WEFT_FAIL_MEMORY());
    made->communicator = communicator;
    made->context = weft_communicator_context(communicator);
    made->device = weft_communicator_facts(communicator)->device;
    link_options wanted = {0};
    weft_status status = options && halo ? plan(made, options, &wanted)
                                         : WEFT_FAIL(WEFT_ERROR_INVALID, "options or halo is NULL");
    if (status == WEFT_SUCCESS)
        status = acquire(made, &wanted);
    status = weft_agree_on(communicator, status, wanted.hash,
                           "the halo's grid, global extents, widths, order or fields");
    if (status == WEFT_SUCCESS)
        status = connect_plan(made, &wanted);
    if (status == WEFT_SUCCESS && halo)
        *halo = made;
    else
        weft_halo_destroy(made);
    return status;
}

weft_status weft_halo_create(weft_communicator *communicator, const weft_halo_options *options,
                             weft_halo **halo)
{
    WEFT_REQUIRE(communicator);
    return create(communicator, options, plan_fields, halo);
}

weft_status weft_halo_create_faces(weft_communicator *communicator,
                                   const weft_halo_faces_options *options, weft_halo **halo)
{
    WEFT_REQUIRE(communicator);
    return create(communicator, options, plan_faces, halo);
}

/* The fence is not enough: an exchange that never ended, or failed midway, has not joined the side
 * stream to the application's. */
static bool finish(void *plan)
{
    weft_halo *halo = plan;
    return weft_fence_finish(&halo->fence) && weft_stream_finish(halo->side, NULL) &&
           weft_link_set_finish(halo->links);
}

static void release_direction(const weft_halo *halo, weft_halo_direction *direction)
{
    weft_memory_free(halo->context, direction->tables);
    weft_halo_schedule_free(&direction->schedule);
    free((void *)direction->links);
    free(direction->operations);
    free(direction->launches);
}

static void release(void *plan)
{
    weft_halo *halo = plan;
    weft_link_set_release(halo->links);
    release_direction(halo, &halo->forward);
    release_direction(halo, &halo->reverse);
    weft_fence_release(&halo->fence);
    weft_stream_drop(halo->own_stream);
    weft_stream_drop(halo->side);
    weft_event_destroy(halo->event);
    free(halo);
}

void weft_halo_destroy(weft_halo *halo)
{
    if (!halo)
        return;
    halo->teardown = (weft_teardown){halo, halo->error, finish, release, NULL};
    weft_teardown_run(halo->context, &halo->teardown);
}

weft_status weft_halo_get_info(const weft_halo *halo, weft_halo_info *info)
{
    WEFT_REQUIRE(halo);
    WEFT_REQUIRE(info);
    return weft_struct_write(info, &halo->info, sizeof *info, "weft_halo_info");
}

weft_status weft_halo_get_route(const weft_halo *halo, size_t index, weft_route *route)
{
    WEFT_REQUIRE(halo);
    if (index >= halo->info.route_count)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "index is %zu, but the plan has %zu routes", index,
                         halo->info.route_count);
    return weft_link_get_route(halo->forward.links[index], route);
}
