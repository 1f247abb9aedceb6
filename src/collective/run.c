/* Running an all-reduce plan. On a *fused* link the plan's kernel writes straight to the peer, and
 * polls for what the peer writes. The transport runs the other links, between two launches. */
#include "collective/plan.h"
#include "core/markers.h"
#include "host/host.h"
#include "util/trace.h"

weft_status weft_allreduce_admit(weft_allreduce *plan, bool is_reproducible, weft_stream *stream)
{
    WEFT_TRY(weft_async_error_admit(plan->error));
    if (is_reproducible != plan->is_reproducible)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "this call needs a plan from weft_allreduce_create%s",
                         is_reproducible ? "_reproducible" : "");
    WEFT_TRY(weft_check_stream(plan->communicator, stream));
    bool recording = false;
    if (stream && !plan->info.recordable)
        WEFT_TRY(weft_stream_is_recording(stream, &recording));
    if (!recording)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_links_check(plan->on_device ? plan->info.route_count : 0, plan->routes, stream));
    return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "an all-reduce of host memory can't be recorded");
}

weft_status weft_allreduce_check_array(const weft_allreduce *plan, const char *name,
                                       const void *first, weft_box_span span, uint64_t alignment)
{
    if (!first)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "%s is NULL", name);
    if ((uintptr_t)first % alignment)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "%s, at %p, is not aligned to the numbers it holds",
                         name, first);
    weft_pointer_info info;
    weft_status status = weft_check_memory(plan->communicator, (const char *)first - span.below,
                                           span.bytes, plan->on_device, &info);
    return status == WEFT_SUCCESS ? status
                                  : WEFT_FAIL(status, "%s: %s", name, weft_error_message());
}

/* From here on, a NULL stream means that the calling thread does the work itself. */
static weft_status launch_steps(const weft_allreduce *plan, const weft_reduce_launch *launch,
                                weft_stream *stream)
{
    if (plan->on_device)
        return WEFT_BACKEND(plan->context, reduce->launch(launch, stream->native));
    if (stream)
        return weft_stream_call(stream, weft_host_run_reduce, launch, sizeof *launch);
    weft_host_reduce(launch, (weft_idle_callback){weft_communicator_progress, plan->communicator});
    return WEFT_SUCCESS;
}

/* Blocks that poll on every multiprocessor can keep out even a small kernel, probably one with
 * another shared-memory carveout. A late rank on the same GPU may have such a kernel ahead of its
 * all-reduce. So the first lane takes an empty round by itself, which ends only once every rank has
 * begun it. That needs all ranks to run a round in one launch. */
static weft_status await_all_ranks(const weft_allreduce *plan, weft_reduce_launch launch,
                                   weft_stream *stream)
{
    launch.reduction.bytes = 0;
    launch.reduction.lane_count = 1;
    launch.piece_count = 1;
    return launch_steps(plan, &launch, stream);
}

static weft_status run_stages(const weft_allreduce *plan, weft_reduction reduction,
                              weft_stream *stream)
{
    const weft_reduce_schedule *schedule = &plan->schedule;
    bool is_fused = !plan->stages->operation_count;
    weft_reduce_launch launch = {.reduction = reduction,
                                 .tile_bytes = schedule->tile_bytes,
                                 .flag_bytes = schedule->flag_bytes,
                                 .piece_count = is_fused ? schedule->piece_count : 1};
    for (; launch.first_piece < schedule->piece_count; launch.first_piece += launch.piece_count)
        for (size_t i = 0; i < plan->stage_count; i++) {
            const weft_reduce_stage *stage = &plan->stages[i];
            launch.steps = plan->steps + stage->first_step;
            launch.step_count = stage->step_count;
            launch.follows_transfer = i > 0;
            launch.ends_round = i + 1 == plan->stage_count;
            if (plan->awaits_all)
                WEFT_TRY(await_all_ranks(plan, launch, stream));
            if (launch.step_count)
                WEFT_TRY(launch_steps(plan, &launch, stream));
            if (stage->operation_count)
                WEFT_TRY(weft_links_run(stage->operation_count, stage->operations, stream));
        }
    return WEFT_SUCCESS;
}

static weft_status run_on_host(void (*task)(void *), const void *argument, size_t bytes,
                               weft_stream *stream)
{
    if (stream)
        return weft_stream_call(stream, task, argument, bytes);
    task((void *)argument);
    return WEFT_SUCCESS;
}

static weft_status enqueue(weft_allreduce *plan, const weft_reduce_call *call, weft_stream *stream)
{
    weft_context *context = plan->context;
    WEFT_TRY(stream ? weft_fence_enter(&plan->fence, stream) : weft_fence_wait(&plan->fence));
    if (call->terms)
        WEFT_TRY(plan->on_device
                     ? WEFT_BACKEND(context, reduce->accumulate(call->terms, stream->native))
                     : run_on_host(weft_host_accumulate, call->terms, sizeof *call->terms, stream));

    weft_reduction reduction = plan->reduction;
    reduction.input = call->input;
    reduction.output = call->output;
    plan->eager.reduction = reduction;
    if (plan->eager.member_count)
        WEFT_TRY(WEFT_BACKEND(context, reduce->launch_eager(&plan->eager, stream->native)));
    else if (plan->info.route_count || call->input != call->output)
        WEFT_TRY(run_stages(plan, reduction, stream));

    weft_exact_result rounding = {call->output, call->result, reduction.polling};
    if (call->result)
        WEFT_TRY(plan->on_device
                     ? WEFT_BACKEND(context, reduce->round(&rounding, stream->native))
                     : run_on_host(weft_host_round, &rounding, sizeof rounding, stream));
    bool recording = false;
    if (plan->marks_progress)
        WEFT_TRY(weft_stream_is_recording(stream, &recording));
    if (plan->marks_progress && !recording)
        weft_mark_progress(stream);
    return WEFT_SUCCESS;
}

/* Any failure becomes the plan's async error, as the ranks' rounds no longer match after it. */
weft_status weft_allreduce_run_call(weft_allreduce *plan, const weft_reduce_call *call,
                                    weft_stream *stream)
{
    WEFT_TRACE("weft all-reduce");
    bool waits = !stream || plan->runs_in_caller;
    if (stream && plan->runs_in_caller)
        WEFT_TRY(weft_stream_drain(stream));
    weft_status status = enqueue(plan, call, waits ? plan->own.stream : stream);
    if (status == WEFT_SUCCESS && waits && plan->own.stream)
        status = weft_own_stream_drain(&plan->own);
    WEFT_TRY(weft_async_error_fail(plan->error, status));
    return waits ? weft_async_error_check(plan->error) : WEFT_SUCCESS;
}

weft_status weft_allreduce_enqueue(weft_allreduce *allreduce, const void *input, void *output,
                                   weft_stream *stream)
{
    WEFT_REQUIRE(allreduce);
    WEFT_TRY(weft_allreduce_admit(allreduce, false, stream));
    weft_box_span span = {0, allreduce->reduction.bytes};
    if (!span.bytes)
        return WEFT_SUCCESS;
    uint64_t alignment = allreduce->reduction.combiner.number_bytes;
    WEFT_TRY(weft_allreduce_check_array(allreduce, "input", input, span, alignment));
    if (output != input) {
        WEFT_TRY(weft_allreduce_check_array(allreduce, "output", output, span, alignment));
        if ((uintptr_t)output - (uintptr_t)input < span.bytes ||
            (uintptr_t)input - (uintptr_t)output < span.bytes)
            return WEFT_FAIL(WEFT_ERROR_INVALID, "input and output overlap, but are not the same");
    }
    return weft_allreduce_run_call(allreduce, &(weft_reduce_call){.input = input, .output = output},
                                   stream);
}
