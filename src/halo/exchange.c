/* Running a halo plan: pack, transfer, unpack. On a *fused* link the pack kernel writes straight to
 * the peer and the unpack kernel polls for the data, so there is no separate transfer. The
 * transport runs the other links. */
#include "core/markers.h"
#include "halo/plan.h"
#include "host/host.h"
#include "util/trace.h"

#include <string.h>

static weft_status check_buffer(weft_halo *halo, size_t index, const void *buffer)
{
    weft_buffer_rule *rule = &halo->rules[index];
    if (!rule->bytes || (buffer && buffer == rule->checked))
        return WEFT_SUCCESS;
    weft_pointer_info info;
    WEFT_TRY(weft_check_memory(halo->communicator, buffer, rule->bytes, halo->on_device, &info));
    if ((uintptr_t)buffer % rule->alignment)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "buffer %p is not aligned to the numbers it holds",
                         buffer);
    rule->checked = halo->on_device ? NULL : buffer;
    return WEFT_SUCCESS;
}

static weft_status take_buffers(weft_halo *halo, weft_halo_direction *direction,
                                void *const buffers[])
{
    for (size_t i = 0; i < halo->buffer_count; i++)
        WEFT_TRY(check_buffer(halo, i, buffers[i]));
    for (uint32_t i = 0; i < direction->schedule.launch_count; i++)
        memcpy(direction->launches[i].fields, buffers, halo->buffer_count * sizeof *buffers);
    /* No link of the lattice form is fused, so the operations are in the order of the messages. */
    for (size_t i = 0; halo->is_lattice && i < direction->unfused_count; i++) {
        weft_operation *operation = &direction->operations[i];
        operation->buffer = buffers[direction->schedule.messages[i].buffer];
        WEFT_TRY(weft_link_check_buffer(operation->link, operation->buffer));
    }
    return WEFT_SUCCESS;
}

static weft_status prepare_exchange(weft_halo *halo, weft_halo_direction *direction,
                                    void *const buffers[], weft_stream *stream)
{
    WEFT_REQUIRE(buffers);
    WEFT_TRY(weft_async_error_admit(halo->error));
    if (halo->pending)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "an exchange has begun: call weft_halo_end first");
    if (direction == &halo->reverse && !halo->has_reverse)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "the plan has no reverse exchange: that needs `sum` on every field");
    WEFT_TRY(weft_check_stream(halo->communicator, stream));
    if (direction->has_left_sends)
        WEFT_TRY(weft_links_wait(direction->unfused_count, direction->operations, NULL));
    direction->has_left_sends = false;
    if (!halo->info.recordable)
        WEFT_TRY(
            weft_links_check(direction->schedule.message_count, direction->operations, stream));
    WEFT_TRY(take_buffers(halo, direction, buffers));
    for (size_t i = 0; halo->info.blocks && i < direction->unfused_count; i++)
        direction->operations[i].is_idle = !stream && !halo->has_queued_work;
    halo->has_queued_work = stream != NULL;
    return stream && halo->runs_in_caller ? weft_stream_drain(stream) : WEFT_SUCCESS;
}

/* The stream to enqueue on, or NULL if the calling thread does the work itself. */
static weft_stream *working_stream(const weft_halo *halo, weft_stream *stream)
{
    return stream && !halo->runs_in_caller ? stream : halo->own_stream;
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

static weft_status unpack(const weft_halo *halo, weft_halo_direction *direction,
                          weft_stream *stream)
{
    for (uint32_t i = 1; i < direction->schedule.launch_count; i++)
        WEFT_TRY(launch(halo, &direction->launches[i], stream));
    if (!stream || !halo->marks_progress)
        return WEFT_SUCCESS;
    bool recording = false;
    WEFT_TRY(weft_stream_is_recording(stream, &recording));
    if (!recording)
        weft_mark_progress(stream);
    return WEFT_SUCCESS;
}

/* The first half of a split exchange. It runs on the side stream, packing included, because on a
 * fused link packing is the transfer and must overlap the application's kernels. */
static weft_status start_transfers(weft_halo *halo, weft_halo_direction *direction,
                                   weft_stream *stream)
{
    weft_stream *side = stream ? halo->side : NULL;
    WEFT_TRY(follow_earlier_work(halo, stream));
    if (stream)
        WEFT_TRY(weft_order_streams(stream, halo->event, side));
    WEFT_TRY(launch(halo, direction->launches, side));
    return direction->unfused_count
               ? weft_links_begin(direction->unfused_count, direction->operations, side)
               : WEFT_SUCCESS;
}

static weft_status complete_transfers(weft_halo *halo, weft_halo_direction *direction,
                                      weft_stream *stream)
{
    if (direction->unfused_count)
        WEFT_TRY(weft_links_end(direction->unfused_count, direction->operations,
                                stream ? halo->side : NULL, &direction->has_left_sends));
    if (stream)
        WEFT_TRY(weft_order_streams(halo->side, halo->event, stream));
    return unpack(halo, direction, stream);
}

static weft_status enqueue_exchange(weft_halo *halo, weft_halo_direction *direction,
                                    weft_stream *stream)
{
    WEFT_TRY(follow_earlier_work(halo, stream));
    WEFT_TRY(launch(halo, direction->launches, stream));
    if (direction->unfused_count)
        WEFT_TRY(weft_links_run(direction->unfused_count, direction->operations, stream));
    return unpack(halo, direction, stream);
}

/* Waits for the exchange if the call had no stream. Any failure becomes the plan's async error, as
 * the ranks' message counts no longer match after it. */
static weft_status finish_exchange(weft_halo *halo, weft_status status, const weft_stream *stream)
{
    if (status == WEFT_SUCCESS && !stream && halo->own_stream)
        status = weft_stream_drain(halo->own_stream);
    WEFT_TRY(weft_async_error_fail(halo->error, status));
    return stream && !halo->runs_in_caller ? WEFT_SUCCESS : weft_async_error_check(halo->error);
}

static weft_status exchange(weft_halo *halo, weft_halo_direction *direction, void *const buffers[],
                            weft_stream *stream)
{
    WEFT_TRACE("weft halo exchange");
    WEFT_TRY(prepare_exchange(halo, direction, buffers, stream));
    return finish_exchange(halo, enqueue_exchange(halo, direction, working_stream(halo, stream)),
                           stream);
}

static weft_status begin(weft_halo *halo, weft_halo_direction *direction, void *const buffers[],
                         weft_stream *stream)
{
    WEFT_TRACE("weft halo begin");
    WEFT_TRY(prepare_exchange(halo, direction, buffers, stream));
    WEFT_TRY(weft_async_error_fail(halo->error,
                                   start_transfers(halo, direction, working_stream(halo, stream))));
    halo->pending = direction;
    halo->pending_stream = stream;
    return WEFT_SUCCESS;
}

weft_status weft_halo_exchange(weft_halo *halo, void *const buffers[], weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    return exchange(halo, &halo->forward, buffers, stream);
}

weft_status weft_halo_reverse(weft_halo *halo, void *const buffers[], weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    return exchange(halo, &halo->reverse, buffers, stream);
}

weft_status weft_halo_begin(weft_halo *halo, void *const buffers[], weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    return begin(halo, &halo->forward, buffers, stream);
}

weft_status weft_halo_begin_reverse(weft_halo *halo, void *const buffers[], weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    return begin(halo, &halo->reverse, buffers, stream);
}

weft_status weft_halo_end(weft_halo *halo, weft_stream *stream)
{
    WEFT_REQUIRE(halo);
    WEFT_TRACE("weft halo end");
    WEFT_TRY(weft_async_error_check(halo->error));
    weft_halo_direction *direction = halo->pending;
    if (!direction)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "no exchange has begun");
    if (stream != halo->pending_stream)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the exchange began on another stream");
    halo->pending = NULL;
    return finish_exchange(halo, complete_transfers(halo, direction, working_stream(halo, stream)),
                           stream);
}
