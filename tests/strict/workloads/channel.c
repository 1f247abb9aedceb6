/* A ring of channels, a rank barrier, and a communicator by itself. */
#include "strict/workloads/parts.h"

#include <string.h>
#include <weft/channel.h>
#include <weft/rank_barrier.h>

static weft_status create_ring(workbench *bench)
{
    weft_channel_options ends[2];
    for (int sends = 0; sends < 2; sends++)
        ends[sends] = (weft_channel_options){.size = sizeof *ends,
                                             .direction = sends ? WEFT_DIRECTION_SEND
                                                                : WEFT_DIRECTION_RECEIVE,
                                             .peer = rank_along(bench, sends ? 1 : -1),
                                             .bytes = BENCH_BYTES,
                                             .memory = bench->form.memory,
                                             .path = (weft_path)bench->form.method,
                                             .recordable = bench->form.recorded};
    ends[0].buffer = bench->form.registered ? bench->outputs[0] : NULL;
    weft_channel *channels[2] = {NULL};
    STEP(weft_channel_create(bench->communicator, ends, 2, channels));
    bench->plans[0] = channels[0];
    bench->plans[1] = channels[1];
    return WEFT_SUCCESS;
}

static weft_status enqueue_ring(workbench *bench)
{
    return weft_channel_group((weft_channel *[]){bench->plans[0], bench->plans[1]},
                              (void *[]){bench->outputs[0], bench->inputs[0]}, 2, stream_of(bench));
}

static weft_status run_ring(workbench *bench)
{
    return enqueue_and_wait(bench, enqueue_ring);
}

static void destroy_ring(workbench *bench)
{
    drop_recording(bench);
    for (int i = 0; i < 2; i++) {
        weft_channel_destroy(bench->plans[i]);
        bench->plans[i] = NULL;
    }
}

static bool has_arrived(workbench *bench)
{
    return output_is_input(bench, 0, BENCH_DOUBLES, rank_along(bench, -1));
}

/* The lengths lie at the end of the output, which the message does not reach. A ring that is never
 * used takes a failure in planning to the other ranks. */
static weft_status create_to_self(workbench *bench)
{
    uint64_t *lengths = (uint64_t *)bench->outputs[0] + BENCH_DOUBLES - 2;
    const int peers[] = {bench->rank, bench->rank, rank_along(bench, -1), rank_along(bench, 1)};
    weft_channel_options ends[4];
    for (int i = 0; i < 4; i++)
        ends[i] = (weft_channel_options){.size = sizeof *ends,
                                         .direction =
                                             i % 2 ? WEFT_DIRECTION_SEND : WEFT_DIRECTION_RECEIVE,
                                         .peer = peers[i],
                                         .bytes = BENCH_BYTES - 2 * sizeof *lengths,
                                         .memory = bench->form.memory,
                                         .path = i < 2 ? WEFT_PATH_AUTO : WEFT_PATH_STAGED,
                                         .length = &lengths[i % 2]};
    weft_channel *channels[4] = {NULL};
    STEP(weft_channel_create(bench->communicator, ends, 4, channels));
    bench->plans[0] = channels[0];
    bench->plans[1] = channels[1];
    weft_channel_destroy(channels[2]);
    weft_channel_destroy(channels[3]);
    return WEFT_SUCCESS;
}

static weft_status run_to_self(workbench *bench)
{
    static const uint64_t half = BENCH_BYTES / 2;
    STEP(weft_memory_copy((uint64_t *)bench->outputs[0] + BENCH_DOUBLES - 1, &half, sizeof half,
                          bench->streams[0]));
    return run_ring(bench);
}

static bool has_come_back(workbench *bench)
{
    const double *found = read_buffer(bench, bench->outputs[0]);
    bool right = true;
    for (int64_t i = 0; i < BENCH_DOUBLES - 2; i++)
        right &= found[i] == (i < BENCH_DOUBLES / 2 ? input_value(bench->rank, 0, i) : 0);
    uint64_t length = 0;
    memcpy(&length, &found[BENCH_DOUBLES - 2], sizeof length);
    return right && length == BENCH_BYTES / 2;
}

static weft_status create_barrier(workbench *bench)
{
    weft_rank_barrier_options options = WEFT_INIT(weft_rank_barrier_options);
    options.path = (weft_path)bench->form.method;
    options.recordable = bench->form.recorded;
    weft_rank_barrier *barrier = NULL;
    STEP(weft_rank_barrier_create(bench->communicator, &options, &barrier));
    bench->plans[0] = barrier;
    return WEFT_SUCCESS;
}

static weft_status enqueue_barrier(workbench *bench)
{
    return weft_rank_barrier_enqueue(bench->plans[0], stream_of(bench));
}

static weft_status run_barrier(workbench *bench)
{
    return enqueue_and_wait(bench, enqueue_barrier);
}

static void destroy_barrier(workbench *bench)
{
    drop_recording(bench);
    weft_rank_barrier_destroy(bench->plans[0]);
    bench->plans[0] = NULL;
}

/* The last two move no data. */
static bool is_untouched(workbench *bench)
{
    return output_is_input(bench, 0, 0, 0);
}

static weft_status create_communicator(workbench *bench)
{
    weft_communicator *communicator = NULL;
    STEP(weft_communicator_create(bench->context, 0, MPI_COMM_WORLD, NULL, &communicator));
    bench->plans[0] = communicator;
    return WEFT_SUCCESS;
}

static weft_status describe_communicator(workbench *bench)
{
    weft_communicator_info info = WEFT_INIT(weft_communicator_info);
    return weft_communicator_get_info(bench->plans[0], &info);
}

static void destroy_communicator(workbench *bench)
{
    weft_communicator_destroy(bench->plans[0]);
    bench->plans[0] = NULL;
}

const primitive CHANNEL = {true, create_ring, run_ring, destroy_ring, has_arrived, enqueue_ring};
const primitive TO_SELF = {true, create_to_self, run_to_self, destroy_ring, has_come_back, NULL};
const primitive RANK_BARRIER = {true,         create_barrier, run_barrier, destroy_barrier,
                                is_untouched, enqueue_barrier};
const primitive COMMUNICATOR = {
    true, create_communicator, describe_communicator, destroy_communicator, is_untouched, NULL};
