/* Packing and unpacking the boxes of a halo, in host memory. */
#include "host/host.h"
#include "util/wait.h"

#include <string.h>

/* Fields need not be aligned to their numbers, hence memcpy, which compiles to plain loads. */
#define ADD_ROW(type)                                                                              \
    for (uint64_t at = 0; at < bytes; at += sizeof(type)) {                                        \
        type numbers[2];                                                                           \
        memcpy(&numbers[0], target + at, sizeof(type));                                            \
        memcpy(&numbers[1], source + at, sizeof(type));                                            \
        numbers[0] += numbers[1];                                                                  \
        memcpy(target + at, &numbers[0], sizeof(type));                                            \
    }

static inline void move_row(char *target, const char *source, uint64_t bytes, uint32_t action)
{
    if (action == WEFT_ACTION_ADD_FLOAT)
        ADD_ROW(float)
    else if (action == WEFT_ACTION_ADD_DOUBLE)
        ADD_ROW(double)
    else if (action == WEFT_ACTION_ADD_INT32)
        ADD_ROW(uint32_t)
    else if (action == WEFT_ACTION_ADD_INT64)
        ADD_ROW(uint64_t)
    else if (bytes == sizeof(double)) /* the common strided face, without a call for each cell */
        memcpy(target, source, sizeof(double));
    else
        memcpy(target, source, bytes);
}

/* `other` is the message's part for this segment, or the mirrored box. */
static void move_box(const weft_box_segment *segment, char *box, char *other)
{
    uint64_t index[WEFT_BOX_MAX_LOOPS] = {0};
    int64_t offset = 0;
    for (uint64_t packed = 0; packed < segment->bytes; packed += segment->row_bytes) {
        char *row = segment->kind == WEFT_SEGMENT_MIRROR ? other + offset : other + packed;
        if (segment->indices)
            offset = weft_segment_row(segment, index[0]);
        if (segment->kind == WEFT_SEGMENT_PACK)
            move_row(row, box + offset, segment->row_bytes, WEFT_ACTION_COPY);
        else
            move_row(box + offset, row, segment->row_bytes, segment->action);
        for (uint32_t loop = 0; loop < segment->loops; loop++) {
            offset += segment->stride[loop];
            if (++index[loop] < segment->extent[loop])
                break;
            offset -= (int64_t)index[loop] * segment->stride[loop];
            index[loop] = 0;
        }
    }
}

static void run_segment(const weft_box_segment *segment, char *field, char *other,
                        weft_polling polling)
{
    if (segment->action != WEFT_ACTION_STAMP) {
        move_box(segment, field + segment->offset, other + segment->other_offset);
        return;
    }
    uint32_t word = weft_segment_stamp(segment, other);
    if (word)
        weft_host_expire(segment->port.error, word - 1, polling.watchdog);
}

static bool wait_for_turn(const weft_port *port, weft_polling polling, weft_idle_callback idle)
{
    weft_wait wait = weft_wait_on(polling.clock);
    while (weft_counter_load(port->incoming) < weft_port_needs(port, port->lanes->sequence) &&
           !weft_host_is_dead(port)) {
        if (idle.call && weft_wait_is_long(&wait))
            idle.call(idle.argument);
        if (!weft_wait_pause(&wait))
            weft_host_give_up(port, polling.watchdog);
    }
    return !weft_host_is_dead(port);
}

static void move_through_port(const weft_box_segment *segment, char *field, weft_polling polling,
                              weft_idle_callback idle)
{
    const weft_port *port = &segment->port;
    if (!wait_for_turn(port, polling, idle))
        return;
    weft_lane *lane = port->lanes;
    run_segment(segment, field, weft_port_slot(port, 0, lane->sequence), polling);
    uint64_t *tiles_done = &lane->scratch[1];
    *tiles_done += weft_segment_tiles(segment);
    if (*tiles_done == segment->message_tiles) {
        *tiles_done = 0;
        weft_counter_store(port->outgoing, ++lane->sequence);
    }
}

void weft_host_move_boxes(const weft_box_launch *boxes, weft_idle_callback idle)
{
    if (boxes->polling.watchdog)
        weft_report_progress(boxes->polling.watchdog);
    for (uint32_t i = 0; i < boxes->segment_count; i++) {
        const weft_box_segment *segment = &boxes->segments[i];
        char *field = boxes->fields[segment->field];
        char *other = segment->kind == WEFT_SEGMENT_MIRROR ? boxes->fields[segment->other_field]
                                                           : segment->port.slots;
        if (segment->port.incoming)
            move_through_port(segment, field, boxes->polling, idle);
        else
            run_segment(segment, field, other, boxes->polling);
    }
}

void weft_host_run_boxes(void *launch)
{
    weft_host_move_boxes(launch, (weft_idle_callback){0});
}
