/* Turning a connected schedule into the tables that the kernels read. */
#include "halo/plan.h"

#include "core/memory.h"

#include <stdlib.h>

#define MAX_TILES ((uint64_t)1 << 28)

/* One allocation holds the segments, sorted by launch, and then the segment index of each tile. A
 * tile is the work of one thread block. */
typedef struct tables {
    weft_box_segment *segments;
    uint32_t *tile_segments;
} tables;

static tables tables_at(void *block, size_t segments)
{
    return (tables){block, (uint32_t *)((weft_box_segment *)block + segments)};
}

static void fill_launch(const weft_halo_direction *direction, uint32_t number,
                        const uint32_t message_tiles[], tables *next, weft_box_launch *launch)
{
    for (size_t i = 0; i < direction->schedule.segment_count; i++) {
        const weft_planned_segment *planned = &direction->schedule.segments[i];
        if (planned->launch != number)
            continue;
        weft_box_segment *segment = next->segments++;
        *segment = planned->segment;
        segment->first_tile = launch->tile_count;
        if (segment->kind != WEFT_SEGMENT_MIRROR) {
            segment->port = weft_link_get_info(direction->links[planned->message]).port;
            launch->polls |= segment->port.incoming != NULL;
            segment->message_tiles = message_tiles[planned->message];
        }
        for (uint64_t tile = weft_segment_tiles(segment); tile > 0; tile--, launch->tile_count++)
            *next->tile_segments++ = launch->segment_count;
        launch->segment_count++;
    }
}

/* Writes the tables to `host`, and points the launches at their copy in `final`. */
static weft_status fill_tables(const weft_halo *halo, weft_halo_direction *direction, tables host,
                               tables final)
{
    const weft_halo_schedule *schedule = &direction->schedule;
    uint32_t *message_tiles = calloc(schedule->message_count + 1, sizeof *message_tiles);
    if (!message_tiles)
        return WEFT_FAIL_MEMORY();
    for (size_t i = 0; i < schedule->segment_count; i++) {
        const weft_planned_segment *planned = &schedule->segments[i];
        if (planned->segment.kind != WEFT_SEGMENT_MIRROR)
            message_tiles[planned->message] += (uint32_t)weft_segment_tiles(&planned->segment);
    }
    for (uint32_t number = 0; number < schedule->launch_count; number++) {
        weft_box_launch *launch = &direction->launches[number];
        *launch = (weft_box_launch){
            .segments = final.segments,
            .tile_segments = final.tile_segments,
            .polling = weft_communicator_polling(halo->communicator, halo->on_device)};
        fill_launch(direction, number, message_tiles, &host, launch);
        final.segments += launch->segment_count;
        final.tile_segments += launch->tile_count;
    }
    free(message_tiles);
    return WEFT_SUCCESS;
}

static weft_status upload_tables(weft_halo *halo, weft_halo_direction *direction, uint64_t bytes)
{
    size_t segments = direction->schedule.segment_count;
    void *host = malloc(bytes);
    if (!host)
        return WEFT_FAIL_MEMORY();
    weft_status status = fill_tables(halo, direction, tables_at(host, segments),
                                     tables_at(direction->tables, segments));
    if (status == WEFT_SUCCESS)
        status = weft_stream_copy(direction->tables, host, bytes, halo->own_stream);
    if (status == WEFT_SUCCESS)
        status = weft_stream_drain(halo->own_stream);
    free(host);
    return status;
}

static weft_status list_operations(weft_halo_direction *direction)
{
    size_t count = direction->schedule.message_count;
    direction->operations = calloc(count + 1, sizeof *direction->operations);
    if (!direction->operations)
        return WEFT_FAIL_MEMORY();
    for (size_t i = 0, first_fused = count; i < count; i++) {
        weft_link_info link = weft_link_get_info(direction->links[i]);
        direction->operations[link.fused ? --first_fused : direction->unfused_count++] =
            (weft_operation){direction->links[i], link.port.slots, link.bytes, false};
    }
    return WEFT_SUCCESS;
}

weft_status weft_halo_direction_build(weft_halo *halo, weft_halo_direction *direction)
{
    const weft_halo_schedule *schedule = &direction->schedule;
    WEFT_TRY(list_operations(direction));
    direction->launches = calloc(schedule->launch_count, sizeof *direction->launches);
    if (!direction->launches)
        return WEFT_FAIL_MEMORY();
    uint64_t tiles = 0;
    for (size_t i = 0; i < schedule->segment_count; i++)
        tiles += weft_segment_tiles(&schedule->segments[i].segment);
    if (tiles > MAX_TILES)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the ghosts are past the limit of 2^38 words");
    if (!tiles)
        return WEFT_SUCCESS;

    uint64_t bytes = schedule->segment_count * sizeof(weft_box_segment) + tiles * sizeof(uint32_t);
    WEFT_TRY(weft_memory_allocate_private(halo->context,
                                          halo->on_device ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_HOST,
                                          halo->device, bytes, &direction->tables));
    if (halo->on_device)
        return upload_tables(halo, direction, bytes);
    tables host = tables_at(direction->tables, schedule->segment_count);
    return fill_tables(halo, direction, host, host);
}
