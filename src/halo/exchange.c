/* Running a halo plan: pack, transfer, unpack. On a *fused* link the pack kernel writes straight to
 * the peer and the unpack kernel polls for the data, so there is no separate transfer, and one
 * kernel can do both. The transport runs the other links. */
#include "core/markers.h"
#include "halo/plan.h"
#include "host/host.h"
#include "util/trace.h"

#include <inttypes.h>
#include <string.h>

enum { SMALL_EXCHANGE_BYTES = 256 << 10 };

static weft_status check_buffer(weft_halo *halo, size_t index, const void *buffer)
{
    weft_buffer_rule *rule = &halo->rules[index];
    if (!rule->bytes || (buffer && buffer == rule->checked))
        return WEFT_SUCCESS;
    weft_pointer_info info;
    const void *lowest = buffer ? (const char *)buffer - rule->below : NULL;
    WEFT_TRY(weft_check_memory(halo->communicator, lowest, rule->bytes, halo->on_device, &info));
    if ((uintptr_t)buffer % rule->alignment)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "buffer %p is not aligned to the numbers it holds",
                         buffer);
    rule->checked = halo->on_device ? NULL : buffer;
    return WEFT_SUCCESS;
}

static weft_status take_buffers(weft_halo *halo, const weft_halo_program *program,
                                void *const buffers[])
{
    for (uint64_t left = program->call.fields; left; left &= left - 1)
        WEFT_TRY(check_buffer(halo, (size_t)__builtin_ctzll(left), buffers[__builtin_ctzll(left)]));
    for (uint32_t i = 0; i < program->launch_count; i++)
        memcpy(program->launches[i].fields, buffers, halo->buffer_count * sizeof *buffers);
    /* No link of the lattice form is fused, so the operations are in the order of the messages. */
    for (size_t i = 0; !halo->field_count && i < program->unfused_count; i++) {
        weft_operation *operation = &program->operations[i];
        operation->buffer = buffers[program->direction->messages[i].face];
        WEFT_TRY(weft_link_check_buffer(operation->link, operation->buffer));
    }
    return WEFT_SUCCESS;
}

/* Refuses options that the plan can't serve, and spells those that do the same thing alike. */
static weft_status settle_call(const weft_halo *halo, weft_halo_call_options *call)
{
    if ((unsigned)call->operation > WEFT_HALO_SUM_SHARED)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown operation %d", (int)call->operation);
    if (call->fields && (!halo->field_count || call->fields & ~halo->all_fields))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "fields is %#" PRIx64 ", but the plan has %zu fields",
                         call->fields, halo->field_count);
    if (call->depth && !halo->domain.axes)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "depth is for fields on a grid");
    if (call->depth < WEFT_HALO_NO_GHOSTS)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "depth is %" PRId64, call->depth);
    call->fields = call->fields ? call->fields : halo->all_fields;
    bool has_no_ghosts = call->depth == WEFT_HALO_NO_GHOSTS;
    if (has_no_ghosts)
        call->depth = 0;
    else if (!call->depth || call->depth > halo->deepest)
        call->depth = halo->deepest;
    uint64_t lack_sum = call->fields & ~halo->summed_fields;
    if (call->operation == WEFT_HALO_REVERSE && lack_sum)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "the plan has no reverse exchange for field %d: that needs `sum`",
                         __builtin_ctzll(lack_sum));
    bool sums = call->operation == WEFT_HALO_SUM_SHARED;
    if ((sums || has_no_ghosts) && !(call->fields & halo->staggered_fields))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "no point is shared: none of the fields is staggered");
    if (sums && lack_sum & halo->staggered_fields)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "field %d needs `sum` to sum its shared points",
                         __builtin_ctzll(lack_sum & halo->staggered_fields));
    return WEFT_SUCCESS;
}

static weft_status prepare_exchange(weft_halo *halo, weft_halo_call_options call,
                                    void *const buffers[], weft_stream *stream,
                                    weft_halo_program **found)
{
    WEFT_REQUIRE(buffers);
    WEFT_TRY(weft_async_error_admit(halo->error));
    if (halo->pending)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "an exchange has begun: call weft_halo_end first");
    WEFT_TRY(settle_call(halo, &call));
    WEFT_TRY(weft_check_stream(halo->communicator, stream));
    WEFT_TRY(weft_halo_find_program(halo, &call, found));
    const weft_halo_program *program = *found;
    const weft_halo_program *earlier = program->direction->has_left_sends;
    if (earlier)
        WEFT_TRY(weft_links_wait(earlier->unfused_count, earlier->operations, NULL));
    program->direction->has_left_sends = NULL;
    if (!halo->info.recordable)
        WEFT_TRY(weft_links_check(program->direction->count, program->operations, stream));
    WEFT_TRY(take_buffers(halo, program, buffers));
    for (size_t i = 0; halo->info.blocks && i < program->unfused_count; i++)
        program->operations[i].is_idle = !stream && !halo->has_queued_work;
    halo->has_queued_work = stream != NULL;
    return stream && halo->runs_in_caller ? weft_stream_drain(stream) : WEFT_SUCCESS;
}

/* The stream to enqueue on, or NULL if the calling thread does the work itself. */
static weft_stream *working_stream(const weft_halo *halo, weft_stream *stream)
{
    return stream && !halo->runs_in_caller ? stream : halo->own.stream;
}

static weft_status launch(const weft_halo *halo, weft_box_launch *boxes, weft_stream *stream)
{
    if (!boxes->tile_count)
        return WEFT_SUCCESS;
    if (!stream) {
        weft_host_move_boxes(boxes,
                             (weft_idle_callback){weft_communicator_progress, halo->communicator});
        return WEFT_SUCCESS;
    }
    return halo->on_device ? WEFT_BACKEND(stream->context, halo->launch(boxes, stream->native))
                           : weft_stream_call(stream, weft_host_run_boxes, boxes, sizeof *boxes);
}

static weft_status follow_earlier_work(weft_halo *halo, weft_stream *stream)
{
    return stream ? weft_fence_enter(&halo->fence, stream) : weft_fence_wait(&halo->fence);
}

/* Runs the launches from `first` on. */
static weft_status unpack(const weft_halo *halo, const weft_halo_program *program, uint32_t first,
                          weft_stream *stream)
{
    for (uint32_t i = first; i < program->launch_count; i++)
        WEFT_TRY(launch(halo, &program->launches[i], stream));
    if (!stream || !halo->marks_progress)
        return WEFT_SUCCESS;
    bool recording = false;
    WEFT_TRY(weft_stream_is_recording(stream, &recording));
    if (!recording)
        weft_mark_progress(stream);
    return WEFT_SUCCESS;
}

/* The first half of a split exchange runs on the side stream, packing included, because on a fused
 * link packing is the transfer and must overlap the application's kernels. But unless it is
 * recorded, going there and back takes longer than a small pack that waits for nothing. */
static weft_status choose_side(const weft_halo *halo, const weft_halo_program *program,
                               weft_stream *stream, weft_stream **side)
{
    bool forks = program->unfused_count || program->launches->may_wait ||
                 program->received_bytes > SMALL_EXCHANGE_BYTES;
    if (stream && !forks)
        WEFT_TRY(weft_stream_is_recording(stream, &forks));
    *side = stream && forks ? halo->side : stream;
    return WEFT_SUCCESS;
}

static weft_status start_transfers(weft_halo *halo, const weft_halo_program *program,
                                   weft_stream *stream)
{
    WEFT_TRY(choose_side(halo, program, stream, &halo->pending_side));
    weft_stream *side = halo->pending_side;
    WEFT_TRY(follow_earlier_work(halo, stream));
    if (side != stream)
        WEFT_TRY(weft_order_streams(stream, halo->event, side));
    WEFT_TRY(launch(halo, program->launches, side));
    return program->unfused_count
               ? weft_links_begin(program->unfused_count, program->operations, side)
               : WEFT_SUCCESS;
}

static weft_status complete_transfers(weft_halo *halo, const weft_halo_program *program,
                                      weft_stream *stream)
{
    weft_stream *side = halo->pending_side;
    bool has_left_sends = false;
    if (program->unfused_count)
        WEFT_TRY(
            weft_links_end(program->unfused_count, program->operations, side, &has_left_sends));
    program->direction->has_left_sends = has_left_sends ? program : NULL;
    if (side != stream)
        WEFT_TRY(weft_order_streams(side, halo->event, stream));
    return unpack(halo, program, 1, stream);
}

static weft_status enqueue_exchange(weft_halo *halo, const weft_halo_program *program,
                                    weft_stream *stream)
{
    WEFT_TRY(follow_earlier_work(halo, stream));
    if (program->starts_with_pair) {
        WEFT_TRY(WEFT_BACKEND(halo->context, halo->launch_pair(program->launches, stream->native)));
        return unpack(halo, program, 2, stream);
    }
    WEFT_TRY(launch(halo, program->launches, stream));
    if (program->unfused_count)
        WEFT_TRY(weft_links_run(program->unfused_count, program->operations, stream));
    return unpack(halo, program, 1, stream);
}

/* Waits for the exchange if the call had no stream. Any failure becomes the plan's async error, as
 * the ranks' message counts no longer match after it. */
static weft_status finish_exchange(weft_halo *halo, weft_status status, const weft_stream *stream)
{
    if (status == WEFT_SUCCESS && !stream && halo->own.stream)
        status = weft_own_stream_drain(&halo->own);
    WEFT_TRY(weft_async_error_fail(halo->error, status));
    return stream && !halo->runs_in_caller ? WEFT_SUCCESS : weft_async_error_check(halo->error);
}

static weft_status exchange(weft_halo *halo, weft_halo_call_options call, void *const buffers[],
                            weft_stream *stream)
{
    WEFT_TRACE("weft halo exchange");
    weft_halo_program *program = NULL;
    WEFT_TRY(prepare_exchange(halo, call, buffers, stream, &program));
    return finish_exchange(halo, enqueue_exchange(halo, program, working_stream(halo, stream)),
                           stream);
}

static weft_status begin(weft_halo *halo, weft_halo_call_options call, void *const buffers[],
                         weft_stream *stream)
{
    WEFT_TRACE("weft halo begin");
    weft_halo_program *program = NULL;
    WEFT_TRY(prepare_exchange(halo, call, buffers, stream, &program));
    WEFT_TRY(weft_async_error_fail(halo->error,
                                   start_transfers(halo, program, working_stream(halo, stream))));
    halo->pending = program;
    halo->pending_stream = stream;
    return WEFT_SUCCESS;
}

static const weft_halo_call_options FILL = {.operation = WEFT_HALO_FILL};
static const weft_halo_call_options REVERSE = {.operation = WEFT_HALO_REVERSE};

weft_status weft_halo_exchange(weft_halo *halo, void *const buffers[], weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    return exchange(halo, FILL, buffers, stream);
}

weft_status weft_halo_reverse(weft_halo *halo, void *const buffers[], weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    return exchange(halo, REVERSE, buffers, stream);
}

weft_status weft_halo_exchange_with(weft_halo *halo, void *const buffers[],
                                    const weft_halo_call_options *options, weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    weft_halo_call_options call;
    WEFT_TRY(weft_struct_read(&call, sizeof call, options, "weft_halo_call_options"));
    return exchange(halo, call, buffers, stream);
}

weft_status weft_halo_begin(weft_halo *halo, void *const buffers[], weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    return begin(halo, FILL, buffers, stream);
}

weft_status weft_halo_begin_reverse(weft_halo *halo, void *const buffers[], weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    return begin(halo, REVERSE, buffers, stream);
}

weft_status weft_halo_begin_with(weft_halo *halo, void *const buffers[],
                                 const weft_halo_call_options *options, weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    weft_halo_call_options call;
    WEFT_TRY(weft_struct_read(&call, sizeof call, options, "weft_halo_call_options"));
    return begin(halo, call, buffers, stream);
}

weft_status weft_halo_end(weft_halo *halo, weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    WEFT_TRACE("weft halo end");
    WEFT_TRY(weft_async_error_check(halo->error));
    const weft_halo_program *program = halo->pending;
    if (!program)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "no exchange has begun");
    if (stream != halo->pending_stream)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the exchange began on another stream");
    halo->pending = NULL;
    return finish_exchange(halo, complete_transfers(halo, program, working_stream(halo, stream)),
                           stream);
}
