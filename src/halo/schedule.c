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
