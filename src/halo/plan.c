/* Creating, describing and destroying a halo plan, of any form. */
#include "halo/plan.h"

#include "core/memory.h"
#include "util/hash.h"

#include <stdlib.h>

static weft_status read_shape(const weft_halo_field *field, const weft_halo_options *grid, int axes,
                              weft_shape *shape)
{
    bool has_shape = field->has_widths || field->ends_at_walls;
    for (int axis = 0; axis < WEFT_HALO_MAX_AXES; axis++) {
        has_shape |= field->staggered[axis];
        if (grid && axis >= axes && field->staggered[axis])
            return WEFT_FAIL(WEFT_ERROR_INVALID, "staggered[%d] is set, but the grid has %d axes",
                             axis, axes);
        if (!field->has_widths && (field->low_width[axis] || field->high_width[axis]))
            return WEFT_FAIL(WEFT_ERROR_INVALID, "it gives widths, so set has_widths");
    }
    if (!grid)
        return has_shape ? WEFT_FAIL(WEFT_ERROR_INVALID,
                                     "widths, staggering and walls are for fields on a grid")
                         : WEFT_SUCCESS;
    shape->ends_at_walls = field->ends_at_walls;
    for (int axis = 0; axis < axes; axis++) {
        uint64_t low = field->has_widths ? field->low_width[axis] : grid->low_width[axis];
        uint64_t high = field->has_widths ? field->high_width[axis] : grid->high_width[axis];
        if (low > WEFT_MAX_EXTENT || high > WEFT_MAX_EXTENT)
            return WEFT_FAIL(WEFT_ERROR_INVALID, "axis %d has a width past 2^48", axis);
        shape->low[axis] = (int64_t)low;
        shape->high[axis] = (int64_t)high;
        shape->staggered[axis] = field->staggered[axis];
    }
    return WEFT_SUCCESS;
}

static weft_status name_field(weft_status status, size_t index)
{
    return status == WEFT_SUCCESS ? status
                                  : WEFT_FAIL(status, "field %zu: %s", index, weft_error_message());
}

weft_status weft_halo_read_fields(weft_halo *halo, const weft_halo_field *fields, size_t count,
                                  const weft_halo_options *grid, uint64_t *hash)
{
    if (!fields || count < 1 || count > WEFT_HALO_MAX_FIELDS)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "give 1 to %d fields, not %zu", WEFT_HALO_MAX_FIELDS,
                         fields ? count : 0);
    halo->fields = calloc(count, sizeof *halo->fields);
    if (!halo->fields)
        return WEFT_FAIL_MEMORY();
    halo->buffer_count = halo->field_count = count;
    halo->all_fields = UINT64_MAX >> (64 - count);
    for (size_t i = 0; i < count; i++) {
        weft_halo_field field;
        weft_field_layout *layout = &halo->fields[i];
        const weft_shape *shape = &layout->shape;
        /* The caller's struct may be of another release, and so of another size. */
        const void *given = (const char *)fields + i * fields->size;
        WEFT_TRY(weft_struct_read(&field, sizeof field, given, "weft_halo_field"));
        WEFT_TRY(name_field(weft_field_layout_read(&field, layout), i));
        WEFT_TRY(name_field(read_shape(&field, grid, halo->info.grid.axes, &layout->shape), i));
        halo->summed_fields |= (uint64_t)(layout->sum != WEFT_SUM_NONE) << i;
        halo->staggered_fields |= (uint64_t)weft_shape_is_staggered(shape) << i;
        *hash = weft_hash(weft_hash(*hash, layout->element_bytes), layout->sum);
        *hash = weft_hash(*hash, shape->ends_at_walls);
        for (int axis = 0; axis < halo->info.grid.axes; axis++) {
            *hash = weft_hash(*hash, (uint64_t)shape->low[axis] << 1 | shape->staggered[axis]);
            *hash = weft_hash(*hash, (uint64_t)shape->high[axis]);
        }
    }
    return WEFT_SUCCESS;
}

weft_status weft_halo_place_field(weft_halo *halo, size_t index, int axes, weft_order order,
                                  const weft_region *array)
{
    weft_field_layout *layout = &halo->fields[index];
    WEFT_TRY(name_field(weft_field_layout_place(layout, axes, order, array), index));
    halo->rules[index] =
        (weft_buffer_rule){layout->span, layout->below, weft_sum_bytes(layout->sum), NULL};
    return WEFT_SUCCESS;
}

static weft_status acquire(weft_halo *halo, const weft_halo_settings *settings)
{
    weft_context *context = halo->context;
    int device = halo->device;
    WEFT_TRY(weft_read_memory_kind(settings->memory, &halo->on_device));
    if (settings->recordable && !halo->on_device)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "an exchange of host memory can't be recorded");
    if (settings->recordable)
        WEFT_TRY(weft_context_check_recording(context));
    WEFT_TRY(
        weft_async_error_create(context, device, "a halo exchange waited for rank", &halo->error));
    WEFT_TRY(weft_link_set_create(halo->communicator, halo->error, &halo->links));
    halo->marks_progress = halo->on_device && !weft_communicator_has_kernel(halo->communicator);
    if (halo->on_device)
        WEFT_TRY(weft_stream_create_urgent(context, device, &halo->own.stream));
    WEFT_TRY(weft_stream_create_urgent(context, device, &halo->side));
    return weft_event_create(context, device, WEFT_EVENT_ORDERING, &halo->event);
}

/* Lists the messages of the `longest` call, apart from those that stay on this rank. */
static weft_status list_messages(weft_halo *halo, const weft_halo_settings *settings,
                                 weft_halo_call_options longest, weft_halo_direction *direction)
{
    weft_halo_schedule schedule = {0};
    weft_status status = halo->form->schedule(halo, &longest, &schedule);
    uint64_t bytes = schedule.received_bytes;
    direction->messages = schedule.messages;
    for (size_t i = 0; i < schedule.message_count; i++)
        if (schedule.messages[i].peer != weft_communicator_facts(halo->communicator)->rank)
            direction->messages[direction->count++] = schedule.messages[i];
    schedule.messages = NULL;
    weft_schedule_free(&schedule);
    WEFT_TRY(status);
    if (direction->count > WEFT_MAX_LINKS)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "an exchange has %zu messages, past the limit of %d",
                         direction->count, WEFT_MAX_LINKS);
    status = weft_memory_check_room(halo->context, settings->memory, halo->device, bytes);
    if (status != WEFT_SUCCESS)
        return WEFT_FAIL(status, "the ghosts can't fit: %s", weft_error_message());
    direction->links = calloc(direction->count + 1, sizeof(weft_link *));
    return direction->links ? WEFT_SUCCESS : WEFT_FAIL_MEMORY();
}

static weft_status list_directions(weft_halo *halo, const weft_halo_settings *settings)
{
    weft_halo_call_options sums = {
        .operation = WEFT_HALO_SUM_SHARED, .fields = halo->all_fields, .depth = halo->deepest};
    weft_halo_call_options back = {
        .operation = WEFT_HALO_REVERSE, .fields = halo->summed_fields, .depth = halo->deepest};
    WEFT_TRY(list_messages(halo, settings, sums, &halo->forward));
    return back.fields ? list_messages(halo, settings, back, &halo->reverse) : WEFT_SUCCESS;
}

static weft_status connect_direction(weft_halo *halo, const weft_halo_direction *direction,
                                     const weft_halo_settings *settings, weft_status status)
{
    weft_link_request *requests = calloc(direction->count + 1, sizeof *requests);
    if (status == WEFT_SUCCESS && !requests)
        status = WEFT_FAIL_MEMORY();
    for (size_t i = 0; status == WEFT_SUCCESS && i < direction->count; i++) {
        const weft_halo_message *message = &direction->messages[i];
        bool registers = settings->registered && !message->sending;
        requests[i] = (weft_link_request){
            .set = halo->links,
            .link = &direction->links[i],
            .peer = message->peer,
            .path = settings->path,
            .bytes = message->bytes + (weft_halo_has_stamps(halo) ? WEFT_STAMP_BYTES : 0),
            .signature = message->sent_face,
            .buffer = registers ? settings->registered[message->face] : NULL,
            .sending = message->sending,
            .on_device = halo->on_device,
            .recordable = settings->recordable,
            .packs = halo->field_count > 0,
            .single_buffered = halo->field_count > 0,
            .splits = true};
    }
    status = weft_agree(halo->communicator, status);
    if (status == WEFT_SUCCESS)
        status = weft_agree(halo->communicator,
                            weft_links_connect(halo->communicator, direction->count, requests));
    free(requests);
    return status;
}

static void summarise(weft_halo *halo, const weft_halo_direction *direction)
{
    weft_halo_info *info = &halo->info;
    bool is_gpu = halo->context->devices[halo->device].is_gpu;
    for (size_t i = 0; i < direction->count; i++) {
        weft_link_info link = weft_link_get_info(direction->links[i]);
        info->buffer_bytes += link.buffer_bytes;
        info->recordable = info->recordable && link.recordable;
        halo->runs_in_caller |= link.fused && !halo->on_device && (is_gpu || link.blocks);
        info->blocks = info->blocks || link.blocks || halo->runs_in_caller;
    }
}

/* Only the lattice form can be without a kernel. If the caller also drives all of its links, a
 * stream would only be waited for. */
static bool has_use_for_stream(const weft_halo *halo, const weft_halo_program *program)
{
    bool any = halo->field_count || program->launches->tile_count;
    for (size_t i = 0; i < halo->forward.count; i++)
        any |= !weft_link_get_info(halo->forward.links[i]).blocks;
    return any;
}

/* Builds the programs of the calls that have no options, so that those never allocate. */
static weft_status complete(weft_halo *halo)
{
    weft_halo_call_options call = {
        .operation = WEFT_HALO_REVERSE, .fields = halo->all_fields, .depth = halo->deepest};
    weft_halo_program *program = NULL;
    if (halo->summed_fields == halo->all_fields)
        WEFT_TRY(weft_halo_find_program(halo, &call, &program));
    call.operation = WEFT_HALO_FILL;
    WEFT_TRY(weft_halo_find_program(halo, &call, &program));
    if (halo->marks_progress && weft_halo_has_stamps(halo))
        halo->context->has_unannounced_errors = true;
    halo->info.route_count = halo->forward.count;
    halo->info.ghost_bytes = program->received_bytes;
    halo->info.recordable = halo->on_device && halo->context->backend->recordings;
    summarise(halo, &halo->forward);
    summarise(halo, &halo->reverse);
    if (!has_use_for_stream(halo, program))
        weft_own_stream_release(&halo->own);
    int ranks_on_device = weft_communicator_facts(halo->communicator)->ranks_on_device;
    return halo->own.stream ? weft_own_stream_equip(&halo->own, ranks_on_device) : WEFT_SUCCESS;
}

static weft_status plan(weft_halo *halo, weft_status status, const void *given, void *options)
{
    weft_communicator *communicator = halo->communicator;
    weft_halo_settings settings = {0};
    if (status == WEFT_SUCCESS)
        status = halo->form->read(halo, given, options, &settings);
    if (status == WEFT_SUCCESS)
        status = acquire(halo, &settings);
    WEFT_TRY(weft_agree_on(communicator, status, weft_hash_text(settings.hash, halo->form->agreed),
                           halo->form->agreed));
    WEFT_TRY(weft_communicator_prepare(communicator, settings.path, settings.recordable));
    status = halo->form->discover(halo, options);
    if (status == WEFT_SUCCESS)
        status = list_directions(halo, &settings);
    WEFT_TRY(connect_direction(halo, &halo->forward, &settings, status));
    if (halo->summed_fields)
        WEFT_TRY(connect_direction(halo, &halo->reverse, &settings, WEFT_SUCCESS));
    return weft_agree(communicator, complete(halo));
}

weft_status weft_halo_create_form(weft_communicator *communicator, const weft_halo_form *form,
                                  const void *given, void *options, weft_halo **halo)
{
    weft_halo *made = calloc(1, sizeof *made);
    if (!made)
        return weft_agree(communicator, WEFT_FAIL_MEMORY());
    made->communicator = communicator;
    made->context = weft_communicator_context(communicator);
    made->device = weft_communicator_facts(communicator)->device;
    made->form = form;
    for (int side = 0; side < 2 * WEFT_HALO_MAX_AXES; side++)
        made->info.neighbours[side] = MPI_PROC_NULL;
    weft_status status =
        given && halo ? WEFT_SUCCESS : WEFT_FAIL(WEFT_ERROR_INVALID, "options or halo is NULL");
    status = plan(made, status, given, options);
    if (status == WEFT_SUCCESS && halo)
        *halo = made;
    else
        weft_halo_destroy(made);
    return status;
}

/* The fence is not enough: an exchange that never ended, or failed midway, has not joined the side
 * stream to the application's. */
static bool finish(void *plan)
{
    weft_halo *halo = plan;
    return weft_fence_finish(&halo->fence) && weft_stream_finish(halo->side, NULL) &&
           weft_link_set_finish(halo->links);
}

static void release(void *plan)
{
    weft_halo *halo = plan;
    weft_link_set_release(halo->links);
    weft_halo_free_programs(halo);
    for (int reverse = 0; reverse < 2; reverse++) {
        const weft_halo_direction *direction = reverse ? &halo->reverse : &halo->forward;
        free(direction->messages);
        free((void *)direction->links);
        free(halo->lists.runs[reverse]);
    }
    weft_memory_free(halo->context, halo->lists.indices);
    free(halo->domain.near);
    free(halo->fields);
    weft_fence_release(&halo->fence);
    weft_own_stream_release(&halo->own);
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

static weft_status describe(const weft_halo *halo, size_t field, weft_halo_info *info)
{
    weft_halo_info ours = halo->info;
    if (halo->field_count && halo->domain.axes)
        weft_shape_describe(&halo->fields[field].shape, &halo->domain, &ours);
    return weft_struct_write(info, &ours, sizeof ours, "weft_halo_info");
}

weft_status weft_halo_get_info(const weft_halo *halo, weft_halo_info *info)
{
    WEFT_REQUIRE(halo);
    WEFT_REQUIRE(info);
    return describe(halo, 0, info);
}

weft_status weft_halo_get_field_info(const weft_halo *halo, size_t field, weft_halo_info *info)
{
    WEFT_REQUIRE(halo);
    WEFT_REQUIRE(info);
    if (field >= halo->field_count)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "field is %zu, but the plan has %zu fields", field,
                         halo->field_count);
    return describe(halo, field, info);
}

weft_status weft_halo_get_route(const weft_halo *halo, size_t index, weft_route *route)
{
    WEFT_REQUIRE(halo);
    if (index >= halo->info.route_count)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "index is %zu, but the plan has %zu routes", index,
                         halo->info.route_count);
    return weft_link_get_route(halo->forward.links[index], route);
}
