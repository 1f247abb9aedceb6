/* Turning a schedule into steps for the kernels, and operations on the plan's links. */
#include "collective/plan.h"

#include "core/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct step_list {
    weft_allreduce *plan;
    weft_reduce_step *steps;
    uint32_t step_count;
    weft_place_kind held_in; /* where this rank's share of the reduction is so far */
} step_list;

static weft_reduce_stage *last_stage(const step_list *list)
{
    return &list->plan->stages[list->plan->stage_count - 1];
}

/* A step that only sends on what the one before it has combined becomes more targets of that. */
static void add_step(step_list *list, const weft_reduce_step *step)
{
    weft_reduce_stage *stage = last_stage(list);
    weft_reduce_step *last = stage->step_count ? &list->steps[list->step_count - 1] : NULL;
    bool sends_on = last && !last->copies && last->targets->kind == WEFT_PLACE_OUTPUT &&
                    !step->copies && step->source_count == 1 &&
                    step->sources->kind == WEFT_PLACE_OUTPUT &&
                    step->part_bytes == last->part_bytes;
    if (sends_on && last->target_count + step->target_count <= WEFT_MAX_MEMBERS) {
        for (uint32_t i = 0; i < step->target_count; i++)
            last->targets[last->target_count++] = step->targets[i];
    } else if (step->source_count && step->target_count) {
        list->steps[list->step_count++] = *step;
        stage->step_count++;
    }
}

/* A message on a link. If the transport has to move it, it joins the operations of `moved`.
 *
 * A mailbox needs no word that it is free. At a level that splits, a member has had an answer to
 * its last message before it sends the next, and the ring's two slots serve the ways up and down.
 * Elsewhere they serve even and odd rounds: no rank can end a round before all have begun it. */
static weft_place place_message(const step_list *list, size_t depth, uint32_t member, bool sending,
                                bool is_result, weft_reduce_stage *moved)
{
    const weft_reduce_schedule *schedule = &list->plan->schedule;
    const weft_reduce_level *level = &schedule->levels[depth];
    weft_link *link = list->plan->links[depth][member][sending];
    weft_link_info info = weft_link_get_info(link);
    uint32_t owner = sending != is_result ? member : level->position;
    weft_place place = {.message = info.port.slots,
                        .offset = weft_level_part(level, owner),
                        .peer = info.port.peer,
                        .kind = info.fused ? WEFT_PLACE_MAILBOX : WEFT_PLACE_MESSAGE,
                        .is_result = is_result};
    uint64_t bytes = schedule->flag_bytes + (uint64_t)schedule->lane_count * level->part_bytes;
    if (!info.fused)
        moved->operations[moved->operation_count++] =
            (weft_operation){.link = link, .buffer = place.message, .bytes = bytes};
    else if (level->splits)
        place.message = weft_port_slot(&info.port, 0, is_result);
    else
        place.turn_bytes = (uint32_t)info.port.ring.chunk_bytes;
    return place;
}

/* One level's messages, on the way up or down: a step that sends, and one that receives. */
static void add_exchange(step_list *list, size_t depth, bool is_result)
{
    const weft_reduce_level *level = &list->plan->schedule.levels[depth];
    uint32_t own = level->position;
    weft_reduce_step sent = {.part_bytes = level->part_bytes,
                             .copies = level->splits && !is_result};
    weft_reduce_step received = {.part_bytes = level->part_bytes, .copies = is_result};
    weft_reduce_stage moved = {0};
    for (uint32_t member = 0; member < level->count; member++) {
        if (weft_level_sends(level, own, member, is_result)) {
            weft_place message = place_message(list, depth, member, true, is_result, &moved);
            if (sent.copies || !sent.source_count)
                sent.sources[sent.source_count++] =
                    (weft_place){.kind = (uint8_t)list->held_in, .offset = message.offset};
            sent.targets[sent.target_count++] = message;
        }
        weft_place *source = &received.sources[received.source_count];
        if (weft_level_sends(level, member, own, is_result))
            *source = place_message(list, depth, member, false, is_result, &moved);
        else if (member == own && own < level->owners && !is_result)
            *source =
                (weft_place){.kind = (uint8_t)list->held_in, .offset = weft_level_part(level, own)};
        else
            continue;
        received.source_count++;
        if (received.copies || !received.target_count)
            received.targets[received.target_count++] =
                (weft_place){.kind = WEFT_PLACE_OUTPUT, .offset = source->offset};
    }
    add_step(list, &sent);
    if (moved.operation_count) {
        weft_reduce_stage *stage = last_stage(list);
        moved.first_step = stage->first_step;
        moved.step_count = stage->step_count;
        *stage = moved;
        list->plan->stages[list->plan->stage_count++].first_step = list->step_count;
    }
    add_step(list, &received);
    list->held_in = WEFT_PLACE_OUTPUT;
}

static void list_steps(step_list *list)
{
    const weft_reduce_schedule *schedule = &list->plan->schedule;
    list->plan->stage_count = 1;
    for (size_t depth = 0; depth < schedule->level_count; depth++)
        add_exchange(list, depth, false);
    for (size_t depth = schedule->level_count; depth-- > 0;)
        add_exchange(list, depth, true);
    if (schedule->level_count && !last_stage(list)->step_count)
        list->plan->stage_count--;
    if (!schedule->level_count)
        add_step(list, &(weft_reduce_step){.sources = {{.kind = WEFT_PLACE_INPUT}},
                                           .targets = {{.kind = WEFT_PLACE_OUTPUT}},
                                           .source_count = 1,
                                           .target_count = 1,
                                           .part_bytes = schedule->tile_bytes});
}

static void list_mailboxes(weft_allreduce *plan)
{
    const weft_reduce_level *level = plan->schedule.levels;
    weft_eager_launch *eager = &plan->eager;
    eager->member_count = level->count;
    eager->position = level->position;
    for (uint32_t member = 0; member < level->count; member++) {
        if (member == level->position)
            continue;
        weft_port inbox = weft_link_get_info(plan->links[0][member][false]).port;
        weft_port outbox = weft_link_get_info(plan->links[0][member][true]).port;
        eager->members[member].inbox = (uint64_t *)inbox.slots;
        eager->members[member].outbox = (uint64_t *)outbox.slots;
        eager->peers[member] = inbox.peer;
        eager->half_bytes = (uint32_t)inbox.ring.chunk_bytes;
    }
}

/* No flag may be set by chance. Host memory starts as zero. */
static weft_status clear_messages(const weft_allreduce *plan)
{
    for (size_t i = 0; plan->on_device && i < plan->info.route_count; i++) {
        weft_link_info link = weft_link_get_info(plan->routes[i].link);
        uint64_t bytes =
            link.fused ? link.port.ring.depth * link.port.ring.chunk_bytes : link.bytes;
        if (!link.fused || !link.port.sending)
            WEFT_TRY(weft_memory_set(link.port.slots, 0, bytes, plan->own.stream));
    }
    return WEFT_SUCCESS;
}

/* The tables are the lanes, the accumulator and then the steps. `host` is their image. */
static weft_status upload(weft_allreduce *plan, const char *host, uint64_t bytes)
{
    WEFT_TRY(weft_memory_allocate_private(plan->context,
                                          plan->on_device ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_HOST,
                                          plan->device, bytes, &plan->tables));
    if (!plan->on_device) {
        memcpy(plan->tables, host, bytes);
        return WEFT_SUCCESS;
    }
    WEFT_TRY(clear_messages(plan));
    WEFT_TRY(weft_stream_copy(plan->tables, host, bytes, plan->own.stream));
    return weft_stream_drain(plan->own.stream);
}

weft_status weft_allreduce_build(weft_allreduce *plan, bool is_eager)
{
    const weft_reduce_schedule *schedule = &plan->schedule;
    uint64_t words_at = schedule->lane_count * sizeof(weft_reduce_lane);
    uint64_t steps_at = words_at + WEFT_EXACT_WORDS * sizeof(int64_t);
    uint64_t bytes = steps_at + (4 * schedule->level_count + 1) * sizeof(weft_reduce_step);
    plan->stages = calloc(2 * schedule->level_count + 1, sizeof *plan->stages);
    char *host = plan->stages ? calloc(1, bytes) : NULL;
    if (!host)
        return WEFT_FAIL_MEMORY();
    if (is_eager)
        list_mailboxes(plan);
    else
        list_steps(&(step_list){plan, (weft_reduce_step *)(host + steps_at), 0, WEFT_PLACE_INPUT});
    weft_status status = upload(plan, host, bytes);
    free(host);
    WEFT_TRY(status);
    plan->reduction.lanes = plan->tables;
    plan->reduction.lane_count = schedule->lane_count;
    plan->terms.words = (int64_t *)((char *)plan->tables + words_at);
    plan->steps = (const weft_reduce_step *)((char *)plan->tables + steps_at);
    return WEFT_SUCCESS;
}
