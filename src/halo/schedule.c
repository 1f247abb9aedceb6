#include "halo/schedule.h"

#include "util/array.h"

enum { WIDEST_UNIT = 16 };

void weft_schedule_free(weft_halo_schedule *schedule)
{
    free(schedule->messages);
    free(schedule->segments);
    *schedule = (weft_halo_schedule){0};
}

weft_status weft_schedule_add_message(weft_halo_schedule *schedule, weft_halo_message message)
{
    WEFT_APPEND(schedule->messages, schedule->message_count, message);
    return WEFT_SUCCESS;
}

/* The widest load that is aligned for every offset and stride. */
static uint32_t find_unit(const weft_box_segment *segment)
{
    uint64_t bits = WIDEST_UNIT | segment->row_bytes | (uint64_t)segment->offset |
                    (uint64_t)segment->other_offset;
    for (uint32_t loop = 0; loop < segment->loops; loop++)
        bits |= (uint64_t)segment->stride[loop];
    return 1U << __builtin_ctzll(bits);
}

weft_status weft_schedule_add_segment(weft_halo_schedule *schedule, weft_box_segment segment,
                                      int peer, uint32_t launch, weft_sum sum)
{
    static const weft_segment_action actions[] = {
        [WEFT_SUM_NONE] = WEFT_ACTION_COPY,      [WEFT_SUM_F32] = WEFT_ACTION_ADD_FLOAT,
        [WEFT_SUM_F64] = WEFT_ACTION_ADD_DOUBLE, [WEFT_SUM_I32] = WEFT_ACTION_ADD_INT32,
        [WEFT_SUM_I64] = WEFT_ACTION_ADD_INT64,
    };
    bool sending = segment.kind == WEFT_SEGMENT_PACK;
    if (segment.kind != WEFT_SEGMENT_MIRROR) {
        size_t count = schedule->message_count;
        if (!count || schedule->messages[count - 1].peer != peer ||
            schedule->messages[count - 1].sending != sending)
            WEFT_TRY(weft_schedule_add_message(
                schedule, (weft_halo_message){.peer = peer, .sending = sending}));
        weft_halo_message *message = &schedule->messages[schedule->message_count - 1];
        uint64_t offset = (message->bytes + WIDEST_UNIT - 1) / WIDEST_UNIT * WIDEST_UNIT;
        segment.other_offset = (int64_t)offset;
        message->bytes = offset + segment.bytes;
    }
    segment.action = actions[sum];
    segment.unit = sum == WEFT_SUM_NONE ? find_unit(&segment) : weft_sum_bytes(sum);
    schedule->received_bytes += sending ? 0 : segment.bytes;
    schedule->last_launch = launch > schedule->last_launch ? launch : schedule->last_launch;
    weft_planned_segment planned = {segment, schedule->message_count - 1, launch};
    WEFT_APPEND(schedule->segments, schedule->segment_count, planned);
    return WEFT_SUCCESS;
}

static weft_status add_stamp(weft_halo_schedule *schedule, size_t message, uint64_t stamp)
{
    bool sending = schedule->messages[message].sending;
    weft_planned_segment planned = {{.kind = sending ? WEFT_SEGMENT_PACK : WEFT_SEGMENT_UNPACK,
                                     .action = WEFT_ACTION_STAMP,
                                     .unit = WEFT_STAMP_BYTES,
                                     .bytes = WEFT_STAMP_BYTES,
                                     .stamp = stamp},
                                    message,
                                    sending ? 0 : 1};
    schedule->messages[message].bytes += WEFT_STAMP_BYTES;
    schedule->last_launch += schedule->last_launch < planned.launch;
    WEFT_APPEND(schedule->segments, schedule->segment_count, planned);
    return WEFT_SUCCESS;
}

weft_status weft_schedule_fit_links(weft_halo_schedule *schedule, int rank,
                                    const weft_halo_message links[], size_t count, uint64_t stamp)
{
    weft_halo_message *fitted = calloc(count + 1, sizeof *fitted);
    size_t *places = calloc(schedule->message_count + 1, sizeof *places);
    if (!fitted || !places) {
        free(fitted);
        free(places);
        return WEFT_FAIL_MEMORY();
    }
    for (size_t i = 0; i < count; i++)
        fitted[i] = (weft_halo_message){.peer = links[i].peer, .sending = links[i].sending};
    for (size_t i = 0, next = 0; i < schedule->message_count; i++) {
        const weft_halo_message *message = &schedule->messages[i];
        while (message->peer != rank &&
               (links[next].peer != message->peer || links[next].sending != message->sending))
            next++;
        places[i] = message->peer == rank ? count : next++;
        fitted[places[i]] = *message;
    }
    for (size_t i = 0; i < schedule->segment_count; i++) {
        weft_planned_segment *planned = &schedule->segments[i];
        if (planned->segment.kind == WEFT_SEGMENT_MIRROR)
            continue;
        planned->message = places[planned->message];
        planned->segment.other_offset += stamp && planned->message < count ? WEFT_STAMP_BYTES : 0;
    }
    free(places);
    free(schedule->messages);
    schedule->messages = fitted;
    schedule->message_count = count + 1;
    for (size_t i = 0; stamp && i < count; i++)
        WEFT_TRY(add_stamp(schedule, i, stamp));
    return WEFT_SUCCESS;
}
