/* A dissemination barrier: in round k each rank signals the one 2^k after it, and waits for the one
 * 2^k before it, with messages of no bytes. */
#include "core/teardown.h"
#include "transport/transport.h"

#include <stdlib.h>
#include <weft/rank_barrier.h>

enum { MAX_ROUNDS = 31 };

struct weft_rank_barrier {
    weft_communicator *communicator;
    weft_context *context;
    weft_async_error *error;
    weft_link_set *links;
    size_t rounds;
    weft_operation signals[2 * MAX_ROUNDS]; /* each round's receive and send */
    weft_teardown teardown;
};

static weft_status connect_rounds(weft_rank_barrier *barrier,
                                  const weft_rank_barrier_options *options)
{
    const weft_communicator_info *info = weft_communicator_facts(barrier->communicator);
    WEFT_TRY(weft_communicator_prepare(barrier->communicator, options->path, options->recordable));
    weft_link_request requests[2 * MAX_ROUNDS];
    for (int64_t distance = 1; distance < info->rank_count; distance *= 2, barrier->rounds++)
        for (size_t sending = 0; sending < 2; sending++) {
            int64_t shift = sending ? distance : info->rank_count - distance;
            size_t index = 2 * barrier->rounds + sending;
            requests[index] =
                (weft_link_request){.set = barrier->links,
                                    .link = &barrier->signals[index].link,
                                    .peer = (int)((info->rank + shift) % info->rank_count),
                                    .path = options->path,
                                    .sending = sending,
                                    .on_device = true,
                                    .recordable = options->recordable};
        }
    return weft_links_connect(barrier->communicator, 2 * barrier->rounds, requests);
}

static weft_status prepare(weft_communicator *communicator, weft_rank_barrier **barrier)
{
    weft_rank_barrier *made = *barrier = calloc(1, sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    made->communicator = communicator;
    made->context = weft_communicator_context(communicator);
    WEFT_TRY(weft_async_error_create(made->context, weft_communicator_facts(communicator)->device,
                                     "a rank barrier waited for rank", &made->error));
    return weft_link_set_create(communicator, made->error, &made->links);
}

weft_status weft_rank_barrier_create(weft_communicator *communicator,
                                     const weft_rank_barrier_options *options,
                                     weft_rank_barrier **barrier)
{
    WEFT_REQUIRE(communicator);
    if (!barrier)
        return weft_agree(communicator, WEFT_FAIL(WEFT_ERROR_INVALID, "barrier is NULL"));
    weft_rank_barrier_options ours;
    weft_rank_barrier *made = NULL;
    weft_status status = weft_struct_read(&ours, sizeof ours, options, "weft_rank_barrier_options");
    if (status == WEFT_SUCCESS)
        status = prepare(communicator, &made);
    status = weft_agree(communicator, status);
    if (status == WEFT_SUCCESS)
        status = weft_agree(communicator, connect_rounds(made, &ours));
    if (status == WEFT_SUCCESS)
        *barrier = made;
    else
        weft_rank_barrier_destroy(made);
    return status;
}

static bool finish(void *barrier)
{
    return weft_link_set_finish(((weft_rank_barrier *)barrier)->links);
}

static void release(void *barrier)
{
    weft_link_set_release(((weft_rank_barrier *)barrier)->links);
    free(barrier);
}

void weft_rank_barrier_destroy(weft_rank_barrier *barrier)
{
    if (!barrier)
        return;
    barrier->teardown = (weft_teardown){barrier, barrier->error, finish, release, NULL};
    weft_teardown_run(barrier->context, &barrier->teardown);
}

weft_status weft_rank_barrier_enqueue(weft_rank_barrier *barrier, weft_stream *stream)
{
    WEFT_REQUIRE(barrier);
    WEFT_TRY(weft_check_stream(barrier->communicator, stream));
    WEFT_TRY(weft_links_check(2 * barrier->rounds, barrier->signals, stream));
    for (size_t round = 0; round < barrier->rounds; round++)
        WEFT_TRY(weft_links_run(2, &barrier->signals[2 * round], stream));
    return WEFT_SUCCESS;
}
