/* Turning a call's schedule into operations on the plan's links, and tables for the kernels. */
#include "halo/plan.h"

#include "core/memory.h"
#include "util/assert.h"
#include "util/hash.h"

#include <stdlib.h>
#include <string.h>

#define MAX_TILES ((uint64_t)1 << 28)

enum { SCRATCH_ALIGNMENT = 256 };

weft_status weft_halo_allocate(const weft_halo *halo, uint64_t bytes, void **memory)
{
    return weft_memory_allocate_private(halo->context,
                                        halo->on_device ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_HOST,
                                        halo->device, bytes, memory);
}

weft_status weft_halo_upload(const weft_halo *halo, void *target, const void *source,
                             uint64_t bytes)
{
    if (!halo->on_device) {
        memcpy(target, source, bytes);
        return WEFT_SUCCESS;
    }
    WEFT_TRY(weft_stream_copy(target, source, bytes, halo->own.stream));
    return weft_stream_drain(halo->own.stream);
}

/* What a message's segments need to know. */
typedef struct route {
    weft_port port;
    uint32_t tiles;
    bool may_wait;
} route;

/* A fused link has two slots. A peer that also sends to this rank had emptied the older one before
 * it packed its latest message, so a send to it finds room at once. */
static bool is_answered(const weft_halo_direction *direction, int peer)
{
    for (size_t i = 0; i < direction->count; i++)
        if (direction->messages[i].peer == peer && !direction->messages[i].sending)
            return weft_link_get_info(direction->links[i]).fused;
    return false;
}

static void list_operations(const weft_halo_schedule *schedule, weft_halo_program *program,
                            route routes[])
{
    const weft_halo_direction *direction = program->direction;
    for (size_t i = 0, first_fused = direction->count; i < direction->count; i++) {
        weft_link_info link = weft_link_get_info(direction->links[i]);
        WEFT_ASSERT(schedule->messages[i].bytes <= link.bytes);
        routes[i].port = link.port;
        routes[i].may_wait =
            !direction->messages[i].sending || !is_answered(direction, direction->messages[i].peer);
        program->operations[link.fused ? --first_fused : program->unfused_count++] =
            (weft_operation){direction->links[i], link.port.slots, schedule->messages[i].bytes,
                             false};
    }
}

static void append_segment(const weft_planned_segment *planned, const route *way,
                           weft_box_segment *host, weft_halo_program *program)
{
    weft_box_launch *launch = &program->launches[planned->launch];
    weft_box_segment *segment =
        host + (launch->segments - (weft_box_segment *)program->tables) + launch->segment_count;
    uint32_t *tiles = (uint32_t *)host + (launch->tile_segments - (uint32_t *)program->tables);
    *segment = planned->segment;
    segment->first_tile = launch->tile_count;
    segment->port = way->port;
    segment->message_tiles = way->tiles;
    for (uint64_t left = weft_segment_tiles(segment); left > 0; left--)
        tiles[launch->tile_count++] = launch->segment_count;
    launch->segment_count++;
    if (way->port.incoming) {
        launch->polling_tiles = launch->tile_count;
        launch->may_wait |= way->may_wait;
    }
}

/* The tables are the segments, sorted by launch, and then the segment index of each tile. This
 * writes them to `host`, and points the launches at the copy that the program will have. */
static void fill_tables(const weft_halo *halo, const weft_halo_schedule *schedule, route routes[],
                        weft_box_segment *host, weft_halo_program *program)
{
    const weft_planned_segment *end = schedule->segments + schedule->segment_count;
    for (const weft_planned_segment *planned = schedule->segments; planned < end; planned++) {
        uint32_t tiles = (uint32_t)weft_segment_tiles(&planned->segment);
        program->launches[planned->launch].segment_count++;
        program->launches[planned->launch].tile_count += tiles;
        if (planned->segment.kind != WEFT_SEGMENT_MIRROR)
            routes[planned->message].tiles += tiles;
    }
    const weft_box_segment *segments = program->tables;
    const uint32_t *tile_segments = (const uint32_t *)(segments + schedule->segment_count);
    for (uint32_t i = 0; i < program->launch_count; i++) {
        weft_box_launch counted = program->launches[i];
        program->launches[i] = (weft_box_launch){
            .segments = segments,
            .tile_segments = tile_segments,
            .polling = weft_communicator_polling(halo->communicator, halo->on_device)};
        segments += counted.segment_count;
        tile_segments += counted.tile_count;
    }
    for (int polls = 1; polls >= 0; polls--)
        for (const weft_planned_segment *planned = schedule->segments; planned < end; planned++) {
            route way = planned->segment.kind == WEFT_SEGMENT_MIRROR ? (route){0}
                                                                     : routes[planned->message];
            if ((way.port.incoming != NULL) == polls)
                append_segment(planned, &way, host, program);
        }
}

static weft_status build(weft_halo *halo, const weft_halo_schedule *schedule,
                         weft_halo_program *program)
{
    uint64_t tiles = 0;
    for (size_t i = 0; i < schedule->segment_count; i++)
        tiles += weft_segment_tiles(&schedule->segments[i].segment);
    if (tiles > MAX_TILES)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the ghosts are past the limit of 2^38 words");
    uint64_t bytes = schedule->segment_count * sizeof(weft_box_segment) + tiles * sizeof(uint32_t);
    uint64_t scratch_at = (bytes + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
    size_t link_count = program->direction->count;
    uint64_t scratch_bytes = schedule->messages[link_count].bytes;
    WEFT_TRY(weft_halo_allocate(halo, scratch_at + scratch_bytes, &program->tables));

    program->received_bytes = schedule->received_bytes;
    program->launch_count = schedule->last_launch + 1;
    program->launches = calloc(program->launch_count, sizeof *program->launches);
    program->operations = calloc(link_count + 1, sizeof *program->operations);
    route *routes = calloc(link_count + 1, sizeof *routes);
    weft_box_segment *host = malloc(bytes + 1);
    weft_status status = program->launches && program->operations && routes && host
                             ? WEFT_SUCCESS
                             : WEFT_FAIL_MEMORY();
    if (status == WEFT_SUCCESS)
        list_operations(schedule, program, routes);
    if (status == WEFT_SUCCESS && tiles) {
        routes[link_count].port.slots = (char *)program->tables + scratch_at;
        fill_tables(halo, schedule, routes, host, program);
        status = weft_halo_upload(halo, program->tables, host, bytes);
    }
    program->starts_with_pair = halo->on_device && halo->context->backend->halo->launch_pair &&
                                schedule->last_launch && !schedule->overwrites_sent &&
                                !scratch_bytes && !program->unfused_count;
    free(routes);
    free(host);
    halo->info.buffer_bytes += scratch_bytes;
    return status;
}

/* A program that fails stays in the list, where no call finds it: freeing waits for the device. */
static weft_status add_program(weft_halo *halo, const weft_halo_call_options *call)
{
    if (halo->program_count == WEFT_HALO_MAX_CALL_OPTIONS)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "the plan has run with %d different options, which is the limit",
                         WEFT_HALO_MAX_CALL_OPTIONS);
    weft_halo_program *made = calloc(1, sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    made->direction = call->operation == WEFT_HALO_REVERSE ? &halo->reverse : &halo->forward;
    made->next = halo->programs;
    halo->programs = made;
    halo->program_count++;

    weft_halo_schedule schedule = {0};
    weft_status status = halo->form->schedule(halo, call, &schedule);
    uint64_t stamp =
        weft_hash(weft_hash(weft_hash(0, call->operation), call->fields), (uint64_t)call->depth) |
        1;
    if (status == WEFT_SUCCESS)
        status = weft_schedule_fit_links(
            &schedule, weft_communicator_facts(halo->communicator)->rank, made->direction->messages,
            made->direction->count, weft_halo_has_stamps(halo) ? stamp : 0);
    /* The application may be recording this very call. */
    weft_relax_recording(halo->context, true);
    if (status == WEFT_SUCCESS)
        status = build(halo, &schedule, made);
    weft_relax_recording(halo->context, false);
    weft_schedule_free(&schedule);
    if (status == WEFT_SUCCESS)
        made->call = *call;
    return status;
}

weft_status weft_halo_find_program(weft_halo *halo, const weft_halo_call_options *call,
                                   weft_halo_program **program)
{
    for (*program = halo->programs; *program; *program = (*program)->next) {
        const weft_halo_call_options *its = &(*program)->call;
        if (its->fields == call->fields && its->operation == call->operation &&
            its->depth == call->depth)
            return WEFT_SUCCESS;
    }
    WEFT_TRY(add_program(halo, call));
    *program = halo->programs;
    return WEFT_SUCCESS;
}

void weft_halo_free_programs(weft_halo *halo)
{
    while (halo->programs) {
        weft_halo_program *program = halo->programs;
        halo->programs = program->next;
        weft_memory_free(halo->context, program->tables);
        free(program->operations);
        free(program->launches);
        free(program);
    }
}
