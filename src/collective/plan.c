/* Creating, describing and destroying an all-reduce plan. */
#include "collective/plan.h"

#include "util/hash.h"

#include <inttypes.h>
#include <stdlib.h>

/* The eager kernel sends twice the bytes, and beyond this many that costs more than a fence. */
#define EAGER_BYTES ((uint64_t)64 << 10)

static weft_status read_options(weft_allreduce *plan, const void *given,
                                weft_reduce_settings *settings)
{
    static const uint8_t OPS[] = {[WEFT_REDUCE_SUM] = WEFT_COMBINE_SUM,
                                  [WEFT_REDUCE_MIN] = WEFT_COMBINE_MIN,
                                  [WEFT_REDUCE_MAX] = WEFT_COMBINE_MAX};
    (void)plan;
    weft_allreduce_options options;
    WEFT_TRY(weft_struct_read(&options, sizeof options, given, "weft_allreduce_options"));
    if (options.type == WEFT_REDUCE_UNSET)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "type is not set, and has no default");
    if (options.type < WEFT_REDUCE_F32 || options.type > WEFT_REDUCE_C128)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown type %d: it must be a weft_reduce_type",
                         (int)options.type);
    if ((unsigned)options.op > WEFT_REDUCE_MAX)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown op %d", (int)options.op);
    weft_reduce_type type = options.type;
    bool is_complex = type == WEFT_REDUCE_C64 || type == WEFT_REDUCE_C128;
    bool is_narrow = type == WEFT_REDUCE_F32 || type == WEFT_REDUCE_I32 || type == WEFT_REDUCE_C64;
    if (is_complex && options.op != WEFT_REDUCE_SUM)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "complex numbers have no minimum or maximum");
    weft_combiner combiner = {.op = OPS[options.op],
                              .number_bytes = is_narrow ? 4 : 8,
                              .is_real = type != WEFT_REDUCE_I32 && type != WEFT_REDUCE_I64};
    uint64_t element_bytes = (uint64_t)combiner.number_bytes << is_complex;
    if (options.count > WEFT_MAX_MESSAGE_BYTES / element_bytes)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "%" PRIu64 " elements are past the limit of 2^48 bytes", options.count);
    *settings = (weft_reduce_settings){
        .bytes = options.count * element_bytes,
        .combiner = combiner,
        .memory = options.memory,
        .path = options.path,
        .recordable = options.recordable,
        .hash = weft_hash(weft_hash(weft_hash(0, options.count), options.type), options.op),
        .agreed = "the all-reduce's count, type or op"};
    return WEFT_SUCCESS;
}

static weft_status acquire(weft_allreduce *plan, const weft_reduce_settings *settings)
{
    weft_context *context = plan->context;
    WEFT_TRY(weft_read_memory_kind(settings->memory, &plan->on_device));
    if (!weft_path_name(settings->path))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown path %d", (int)settings->path);
    if (settings->recordable && !plan->on_device)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "an all-reduce of host memory can't be recorded");
    if (settings->recordable)
        WEFT_TRY(weft_context_check_recording(context));
    WEFT_TRY(weft_async_error_create(context, plan->device, "an all-reduce waited for rank",
                                     &plan->error));
    WEFT_TRY(weft_link_set_create(plan->communicator, plan->error, &plan->link_set));
    plan->reduction =
        (weft_reduction){.bytes = settings->bytes,
                         .combiner = settings->combiner,
                         .error = weft_async_error_word(plan->error),
                         .polling = weft_communicator_polling(plan->communicator, plan->on_device)};
    if (!plan->on_device)
        return WEFT_SUCCESS;
    plan->marks_progress = !weft_communicator_has_kernel(plan->communicator);
    WEFT_TRY(WEFT_BACKEND(context, reduce->prepare(context->devices[plan->device].ordinal)));
    WEFT_TRY(weft_stream_create_urgent(context, plan->device, &plan->own.stream));
    return weft_own_stream_equip(&plan->own,
                                 weft_communicator_facts(plan->communicator)->ranks_on_device);
}

/* Collective. Every rank must cut the array alike, so the smallest share of a GPU sets the lanes.
 */
static weft_status make_schedule(weft_allreduce *plan, bool *may_be_eager)
{
    enum { FEWEST_LANES, ANY_CANNOT_POLL, ANY_LACKS_EAGER, MOST_TERMS, FACTS };
    const weft_communicator_info *info = weft_communicator_facts(plan->communicator);
    bool on_gpu = plan->on_device && plan->context->devices[plan->device].is_gpu;
    uint64_t facts[FACTS] = {
        [FEWEST_LANES] = on_gpu ? UINT64_MAX - plan->reduction.polling.blocks : 0,
        [ANY_CANNOT_POLL] = !on_gpu || plan->marks_progress || info->time_sliced,
        [ANY_LACKS_EAGER] = !on_gpu || !plan->context->backend->reduce->launch_eager,
        [MOST_TERMS] = plan->terms.count};
    WEFT_TRY(weft_agree_on_greatest(plan->communicator, WEFT_SUCCESS, facts, FACTS));
    if (facts[MOST_TERMS] > WEFT_EXACT_MAX_TERMS / (uint64_t)info->rank_count)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "%d ranks with up to %" PRIu64 " elements each are past the limit of 2^44",
                         info->rank_count, facts[MOST_TERMS]);
    weft_reduce_problem problem = {
        .rank = info->rank,
        .rank_count = info->rank_count,
        .bytes = plan->reduction.bytes,
        .most_lanes = facts[FEWEST_LANES] ? (uint32_t)(UINT64_MAX - facts[FEWEST_LANES]) : 1,
        .has_polling_gpus = !facts[ANY_CANNOT_POLL]};
    WEFT_TRY(weft_communicator_list_nodes(plan->communicator, &problem.nodes));
    WEFT_TRY(weft_agree(plan->communicator, weft_reduce_schedule_make(&problem, &plan->schedule)));
    *may_be_eager = plan->schedule.is_one_exchange && !plan->schedule.crowds_gpu &&
                    !facts[ANY_LACKS_EAGER] && problem.bytes <= EAGER_BYTES;
    return WEFT_SUCCESS;
}

/* Collective. Two members have one link each way, which serves on the way up and down. */
static weft_status connect_levels(weft_allreduce *plan, const weft_reduce_settings *settings,
                                  bool may_be_eager)
{
    const weft_reduce_schedule *schedule = &plan->schedule;
    size_t most = schedule->level_count * 2 * WEFT_MAX_MEMBERS + 1;
    weft_link_request *requests = calloc(most, sizeof *requests);
    plan->routes = calloc(most, sizeof *plan->routes);
    weft_status status = weft_agree(plan->communicator,
                                    requests && plan->routes ? WEFT_SUCCESS : WEFT_FAIL_MEMORY());
    size_t count = 0;
    for (size_t i = 0; status == WEFT_SUCCESS && i < schedule->level_count; i++) {
        const weft_reduce_level *level = &schedule->levels[i];
        uint64_t data_bytes = (uint64_t)schedule->lane_count * level->part_bytes;
        for (uint32_t end = 0; end < 2 * level->count; end++) {
            uint32_t member = end / 2;
            bool sending = end % 2;
            uint32_t from = sending ? level->position : member;
            uint32_t to = sending ? member : level->position;
            if (weft_level_sends(level, from, to, false) || weft_level_sends(level, from, to, true))
                requests[count++] = (weft_link_request){
                    .set = plan->link_set,
                    .link = &plan->links[i][member][sending],
                    .peer = level->members[member],
                    .path = settings->path,
                    .bytes = schedule->flag_bytes +
                             (may_be_eager ? 2 * schedule->piece_count : 1) * data_bytes,
                    .sending = sending,
                    .on_device = plan->on_device,
                    .recordable = settings->recordable,
                    .packs = true,
                    .single_buffered = true};
        }
    }
    if (status == WEFT_SUCCESS)
        status =
            weft_agree(plan->communicator, weft_links_connect(plan->communicator, count, requests));
    for (size_t i = 0; status == WEFT_SUCCESS && i < count; i++)
        plan->routes[plan->info.route_count++].link = *requests[i].link;
    free(requests);
    return status;
}

/* Returns whether every link is fused. */
static bool summarise(weft_allreduce *plan)
{
    weft_allreduce_info *info = &plan->info;
    bool is_fused = true;
    info->recordable = plan->on_device && plan->context->backend->recordings;
    for (size_t i = 0; i < info->route_count; i++) {
        weft_link_info link = weft_link_get_info(plan->routes[i].link);
        info->buffer_bytes += link.buffer_bytes;
        info->recordable &= link.recordable;
        info->blocks |= link.blocks;
        is_fused &= link.fused;
    }
    plan->runs_in_caller =
        !plan->on_device && (info->blocks || plan->context->devices[plan->device].is_gpu);
    info->blocks |= plan->runs_in_caller;
    if (plan->marks_progress && !is_fused)
        plan->context->has_unannounced_errors = true;
    return is_fused;
}

/* Collective, once the ranks have agreed on the settings. */
static weft_status complete(weft_allreduce *plan, const weft_reduce_settings *settings)
{
    weft_communicator *communicator = plan->communicator;
    if (!settings->bytes) {
        summarise(plan);
        return WEFT_SUCCESS;
    }
    bool may_be_eager = false;
    WEFT_TRY(make_schedule(plan, &may_be_eager));
    WEFT_TRY(weft_communicator_prepare(communicator, settings->path, settings->recordable));
    WEFT_TRY(connect_levels(plan, settings, may_be_eager));
    uint64_t any_unfused = !summarise(plan);
    if (may_be_eager || plan->schedule.crowds_gpu)
        WEFT_TRY(weft_agree_on_greatest(communicator, WEFT_SUCCESS, &any_unfused, 1));
    plan->awaits_all = plan->schedule.crowds_gpu && !any_unfused;
    return weft_agree(communicator, weft_allreduce_build(plan, may_be_eager && !any_unfused));
}

weft_status weft_allreduce_plan(weft_communicator *communicator,
                                weft_status (*read)(weft_allreduce *plan, const void *given,
                                                    weft_reduce_settings *settings),
                                const void *given, weft_allreduce **allreduce)
{
    if (!given || !allreduce)
        return weft_agree(communicator,
                          WEFT_FAIL(WEFT_ERROR_INVALID, "options or allreduce is NULL"));
    weft_allreduce *made = calloc(1, sizeof *made);
    if (!made)
        return weft_agree(communicator, WEFT_FAIL_MEMORY());
    made->communicator = communicator;
    made->context = weft_communicator_context(communicator);
    made->device = weft_communicator_facts(communicator)->device;
    weft_reduce_settings settings = {.agreed = ""};
    weft_status status = read(made, given, &settings);
    if (status == WEFT_SUCCESS)
        status = acquire(made, &settings);
    status = weft_agree_on(communicator, status, weft_hash_text(settings.hash, settings.agreed),
                           settings.agreed);
    if (status == WEFT_SUCCESS)
        status = complete(made, &settings);
    if (status == WEFT_SUCCESS)
        *allreduce = made;
    else
        weft_allreduce_destroy(made);
    return status;
}

weft_status weft_allreduce_create(weft_communicator *communicator,
                                  const weft_allreduce_options *options, weft_allreduce **allreduce)
{
    WEFT_REQUIRE(communicator);
    return weft_allreduce_plan(communicator, read_options, options, allreduce);
}

static bool finish(void *allreduce)
{
    weft_allreduce *plan = allreduce;
    return weft_fence_finish(&plan->fence) && weft_stream_finish(plan->own.stream, NULL) &&
           weft_link_set_finish(plan->link_set);
}

static void release(void *allreduce)
{
    weft_allreduce *plan = allreduce;
    weft_link_set_release(plan->link_set);
    weft_memory_free(plan->context, plan->tables);
    weft_fence_release(&plan->fence);
    weft_own_stream_release(&plan->own);
    free(plan->stages);
    free(plan->routes);
    free(plan);
}

void weft_allreduce_destroy(weft_allreduce *allreduce)
{
    if (!allreduce)
        return;
    allreduce->teardown = (weft_teardown){allreduce, allreduce->error, finish, release, NULL};
    weft_teardown_run(allreduce->context, &allreduce->teardown);
}

weft_status weft_allreduce_get_info(const weft_allreduce *allreduce, weft_allreduce_info *info)
{
    WEFT_REQUIRE(allreduce);
    WEFT_REQUIRE(info);
    return weft_struct_write(info, &allreduce->info, sizeof *info, "weft_allreduce_info");
}

weft_status weft_allreduce_get_route(const weft_allreduce *allreduce, size_t index,
                                     weft_route *route)
{
    WEFT_REQUIRE(allreduce);
    if (index >= allreduce->info.route_count)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "index is %zu, but the plan has %zu routes", index,
                         allreduce->info.route_count);
    return weft_link_get_route(allreduce->routes[index].link, route);
}
