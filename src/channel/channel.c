#include "core/fence.h"
#include "core/teardown.h"
#include "transport/transport.h"
#include "util/trace.h"

#include <stdlib.h>
#include <weft/channel.h>

_Static_assert(WEFT_CHANNEL_MAX_GROUP <= WEFT_MAX_LINKS, "a group runs as one");

/* Past these, a count or a struct's size is taken for garbage. */
enum { LONGEST_ARRAY = 1 << 20, LARGEST_OPTIONS = 16384 };

struct weft_channel {
    weft_communicator *communicator;
    weft_context *context;
    weft_async_error *error;
    weft_link_set *links;
    weft_link *link; /* the only one of the set; NULL if the peer is MPI_PROC_NULL */
    uint64_t bytes;
    bool sending;
    /* Of a receiving end without a link: the length to clear, and a stream if it needs one. */
    uint64_t *length;
    weft_stream *own_stream;
    weft_fence fence;
    bool in_group; /* while a group's channels are checked for repeats */
    weft_teardown teardown;
};

static weft_status read_options(weft_context *context, const void *given,
                                weft_link_request *request)
{
    weft_channel_options options;
    WEFT_TRY(weft_struct_read(&options, sizeof options, given, "weft_channel_options"));
    *request = (weft_link_request){.peer = options.peer,
                                   .path = options.path,
                                   .bytes = options.bytes,
                                   .length = options.length,
                                   .sending = options.direction == WEFT_DIRECTION_SEND,
                                   .recordable = options.recordable};
    if (options.direction != WEFT_DIRECTION_SEND && options.direction != WEFT_DIRECTION_RECEIVE)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "direction is %d: give WEFT_DIRECTION_SEND or WEFT_DIRECTION_RECEIVE",
                         (int)options.direction);
    if (options.buffer)
        WEFT_TRY(weft_memory_query(context, options.buffer, &options.memory));
    request->buffer = request->sending ? NULL : options.buffer;
    return weft_read_memory_kind(options.memory, &request->on_device);
}

/* An end without a peer is checked like any other, so that it fails on one rank as on many. */
static weft_status prepare_without_peer(weft_channel *channel, const weft_link_request *request)
{
    bool is_on_device = false;
    WEFT_TRY(weft_link_check_request(channel->communicator, request, &is_on_device));
    channel->length = request->sending ? NULL : request->length;
    int device = weft_communicator_facts(channel->communicator)->device;
    return channel->length && is_on_device
               ? weft_stream_create(channel->context, device, &channel->own_stream)
               : WEFT_SUCCESS;
}

/* Makes a channel that has no link yet, and the request for that. */
static weft_status prepare(weft_communicator *communicator, const void *options,
                           weft_link_request *request, weft_channel **channel)
{
    weft_context *context = weft_communicator_context(communicator);
    WEFT_TRY(read_options(context, options, request));
    weft_channel *made = *channel = malloc(sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    *made = (weft_channel){.communicator = communicator,
                           .context = context,
                           .bytes = request->bytes,
                           .sending = request->sending};
    WEFT_TRY(weft_async_error_create(context, weft_communicator_facts(communicator)->device,
                                     "a channel waited for rank", &made->error));
    WEFT_TRY(weft_link_set_create(communicator, made->error, &made->links));
    request->set = made->links;
    request->link = &made->link;
    return request->peer == MPI_PROC_NULL ? prepare_without_peer(made, request) : WEFT_SUCCESS;
}

static weft_status check_count(size_t count)
{
    if (count > WEFT_CHANNEL_MAX_GROUP)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "%zu channels in one call are past the limit of %d",
                         count, WEFT_CHANNEL_MAX_GROUP);
    return WEFT_SUCCESS;
}

/* The peers have to be told of any mistake, so this makes the best of a wrong count or size. The
 * caller's struct may be of another release, so its size is the stride. */
static weft_peer_list list_peers(const weft_channel_options options[], size_t count)
{
    bool has_size =
        options->size >= offsetof(weft_channel_options, bytes) && options->size <= LARGEST_OPTIONS;
    return (weft_peer_list){&options->peer, has_size ? options->size : sizeof *options,
                            count <= LONGEST_ARRAY ? count : 1};
}

weft_status weft_channel_create(weft_communicator *communicator,
                                const weft_channel_options options[], size_t count,
                                weft_channel *channels[])
{
    WEFT_REQUIRE(communicator);
    if (!count)
        return WEFT_SUCCESS;
    WEFT_REQUIRE(options);
    weft_peer_list peers = list_peers(options, count);
    weft_status status =
        channels ? check_count(count) : WEFT_FAIL(WEFT_ERROR_INVALID, "channels is NULL");
    if (status != WEFT_SUCCESS)
        return weft_links_refuse(communicator, status, peers);

    weft_link_request *requests = calloc(count, sizeof *requests);
    weft_channel **made = calloc(count, sizeof(weft_channel *));
    if (!requests || !made)
        status = WEFT_FAIL_MEMORY();
    size_t linked = 0;
    for (size_t i = 0; i < count && status == WEFT_SUCCESS; i++) {
        status = prepare(communicator, (const char *)options + i * peers.stride, &requests[linked],
                         &made[i]);
        linked += requests[linked].peer != MPI_PROC_NULL;
    }
    status = status == WEFT_SUCCESS ? weft_links_connect(communicator, linked, requests)
                                    : weft_links_refuse(communicator, status, peers);
    for (size_t i = 0; made && i < count; i++) {
        if (status == WEFT_SUCCESS)
            channels[i] = made[i];
        else
            weft_channel_destroy(made[i]);
    }
    free(requests);
    free((void *)made);
    return status;
}

static bool finish(void *plan)
{
    weft_channel *channel = plan;
    return weft_fence_finish(&channel->fence) && weft_link_set_finish(channel->links);
}

static void release(void *plan)
{
    weft_channel *channel = plan;
    weft_link_set_release(channel->links);
    weft_fence_release(&channel->fence);
    weft_stream_drop(channel->own_stream);
    free(channel);
}

void weft_channel_destroy(weft_channel *channel)
{
    if (!channel)
        return;
    channel->teardown = (weft_teardown){channel, channel->error, finish, release, NULL};
    weft_teardown_run(channel->context, &channel->teardown);
}

weft_status weft_channel_get_route(const weft_channel *channel, weft_route *route)
{
    WEFT_REQUIRE(channel);
    WEFT_REQUIRE(route);
    if (channel->link)
        return weft_link_get_route(channel->link, route);
    weft_route nowhere = {.peer = MPI_PROC_NULL,
                          .reason = "there is no peer",
                          .recordable = channel->context->backend->recordings};
    return weft_struct_write(route, &nowhere, sizeof nowhere, "weft_route");
}

static weft_operation operation_on(const weft_channel *channel, const void *buffer)
{
    return (weft_operation){channel->link, (void *)buffer, channel->bytes, false};
}

static void clear_length(void *length)
{
    *(uint64_t *)length = 0;
}

/* All that a transfer without a peer does. */
static weft_status receive_nothing(weft_channel *channel, weft_stream *stream)
{
    if (!channel->length)
        return WEFT_SUCCESS;
    WEFT_TRY(stream ? weft_fence_enter(&channel->fence, stream) : weft_fence_wait(&channel->fence));
    if (channel->own_stream) {
        WEFT_TRY(weft_memory_set(channel->length, 0, sizeof *channel->length,
                                 stream ? stream : channel->own_stream));
        return stream ? WEFT_SUCCESS : weft_stream_drain(channel->own_stream);
    }
    if (stream)
        return weft_stream_call(stream, clear_length, channel->length, 0);
    clear_length(channel->length);
    return WEFT_SUCCESS;
}

/* `operations` has room for all of the channels. */
static weft_status transfer(weft_channel *const channels[], void *const buffers[], size_t count,
                            weft_operation operations[], weft_stream *stream)
{
    WEFT_TRACE("weft channel transfer");
    size_t linked = 0;
    for (size_t i = 0; i < count; i++)
        if (channels[i]->link)
            operations[linked++] = operation_on(channels[i], buffers[i]);
    WEFT_TRY(weft_check_stream(channels[0]->communicator, stream));
    WEFT_TRY(weft_links_check(linked, operations, stream));
    for (size_t i = 0; i < linked; i++)
        WEFT_TRY(weft_link_check_buffer(operations[i].link, operations[i].buffer));
    for (size_t i = 0; linked < count && i < count; i++)
        WEFT_TRY(receive_nothing(channels[i], stream));
    return linked ? weft_links_run(linked, operations, stream) : WEFT_SUCCESS;
}

weft_status weft_channel_send(weft_channel *channel, const void *buffer, weft_stream *stream)
{
    WEFT_REQUIRE(channel);
    if (!channel->sending)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "can't send on the receiving end of a channel");
    return transfer(&channel, &(void *){(void *)buffer}, 1, &(weft_operation){0}, stream);
}

weft_status weft_channel_receive(weft_channel *channel, void *buffer, weft_stream *stream)
{
    WEFT_REQUIRE(channel);
    if (channel->sending)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "can't receive on the sending end of a channel");
    return transfer(&channel, &buffer, 1, &(weft_operation){0}, stream);
}

static weft_status check_member(weft_channel *const channels[], size_t index)
{
    const weft_channel *channel = channels[index];
    if (!channel)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "channels[%zu] is NULL", index);
    if (channel->in_group)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "channels[%zu] is in the group twice", index);
    if (channel->communicator != channels[0]->communicator)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "channels[%zu] is of another communicator", index);
    return WEFT_SUCCESS;
}

weft_status weft_channel_group(weft_channel *const channels[], void *const buffers[], size_t count,
                               weft_stream *stream)
{
    if (!count)
        return WEFT_SUCCESS;
    WEFT_REQUIRE(channels);
    WEFT_REQUIRE(buffers);
    WEFT_TRY(check_count(count));
    weft_operation operations[WEFT_CHANNEL_MAX_GROUP];
    weft_status status = WEFT_SUCCESS;
    size_t added = 0;
    for (; added < count && (status = check_member(channels, added)) == WEFT_SUCCESS; added++)
        channels[added]->in_group = true;
    while (added)
        channels[--added]->in_group = false;
    WEFT_TRY(status);
    return transfer(channels, buffers, count, operations, stream);
}

weft_status weft_channel_start(weft_channel *channel, void *buffer)
{
    WEFT_REQUIRE(channel);
    if (!channel->link)
        return receive_nothing(channel, NULL);
    weft_operation operation = operation_on(channel, buffer);
    WEFT_TRY(weft_links_check(1, &operation, NULL));
    WEFT_TRY(weft_link_check_start(channel->link));
    WEFT_TRY(weft_link_check_buffer(channel->link, buffer));
    return weft_link_start(&operation);
}

weft_status weft_channel_test(weft_channel *channel, bool *done)
{
    WEFT_REQUIRE(channel);
    WEFT_REQUIRE(done);
    return weft_links_wait(channel->link != NULL, &(weft_operation){.link = channel->link}, done);
}

weft_status weft_channel_wait(weft_channel *channel)
{
    WEFT_REQUIRE(channel);
    return weft_links_wait(channel->link != NULL, &(weft_operation){.link = channel->link}, NULL);
}
