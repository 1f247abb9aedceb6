/* A back end may cache the launch of a blocking call, and repeat it for the next one. */
#include "ranks/rig.h"

#include <stdatomic.h>
#include <unistd.h>
#include <weft/allreduce.h>
#include <weft/halo.h>

enum { ARRAYS = 7, PHASE_STEPS = 4 * ARRAYS, MOST_MILLISECONDS = 30000 };

typedef struct row {
    int64_t low, cell, high;
} row;

typedef struct plans {
    weft_halo *halo;
    weft_allreduce *sum;
    weft_channel *channel;
} plans;

static plans open_plans(const rig *rig, region data)
{
    plans made = {.channel = rig_connect(rig, WEFT_PATH_AUTO, data, false)};
    weft_halo_field field = {.size = sizeof field, .element_bytes = sizeof(int64_t)};
    weft_halo_options ring = {.size = sizeof ring,
                              .grid = {.axes = 1, .periodic = {true}},
                              .extent = {1},
                              .low_width = {1},
                              .high_width = {1},
                              .fields = &field,
                              .field_count = 1,
                              .memory = WEFT_MEMORY_DEVICE};
    assert_ok(weft_halo_create(rig->communicator, &ring, &made.halo));
    weft_allreduce_options one = {sizeof one, 1, WEFT_REDUCE_I64, .memory = WEFT_MEMORY_DEVICE};
    assert_ok(weft_allreduce_create(rig->communicator, &one, &made.sum));
    return made;
}

static void expect_row(const rig *rig, const row *array, row expected)
{
    row found;
    test_copy(&found, array, sizeof found, rig->stream);
    assert_memory_equal(&found, &expected, sizeof found);
}

/* Rank 0's cell holds `number`, and rank 1's twice that. */
static void take_step(const rig *rig, const plans *all, row *array, int64_t number)
{
    test_copy(array, &(row){.cell = number * (1 + rig->rank)}, sizeof *array, rig->stream);
    assert_ok(weft_halo_exchange(all->halo, (void *[]){array}, NULL));
    assert_ok(weft_allreduce_enqueue(all->sum, &array->cell, &array->cell, NULL));
    int64_t other = number * (2 - rig->rank);
    expect_row(rig, array, (row){other, 3 * number, other});
    assert_ok(rig->rank ? weft_channel_receive(all->channel, array, NULL)
                        : weft_channel_send(all->channel, array, NULL));
    expect_row(rig, array, (row){2 * number, 3 * number, 2 * number});
}

/* The calls take two arrays in turn, then more than a cache holds, and then each twice. All along,
 * a receive waits in another stream, so a call that waited for an idle device would time out. */
static void blocking_calls_follow_their_arrays(void **state)
{
    (void)state;
    rig rig = rig_open();
    region space = rig_allocate(&rig, WEFT_MEMORY_DEVICE, (ARRAYS + 1) * sizeof(row));
    region last = rig_part(space, ARRAYS * sizeof(row), sizeof(row));
    row *arrays = space.data;
    plans all = open_plans(&rig, last);
    weft_channel *late = rig_connect(&rig, WEFT_PATH_AUTO, last, false);
    weft_stream *waiting = test_stream(rig.context, rig.info.device);
    if (rig.rank)
        assert_ok(rig_move(&rig, late, last, waiting));
    for (int step = 0; step < 3 * PHASE_STEPS; step++) {
        const int choices[] = {step % 2, step % ARRAYS, step / 2 % ARRAYS};
        take_step(&rig, &all, &arrays[choices[step / PHASE_STEPS]], step + 1);
    }
    if (!rig.rank)
        assert_ok(rig_move(&rig, late, last, waiting));
    assert_ok(weft_stream_synchronize(waiting));
    weft_stream_destroy(waiting);
    weft_channel_destroy(late);
    weft_channel_destroy(all.channel);
    weft_allreduce_destroy(all.sum);
    weft_halo_destroy(all.halo);
    rig_free(&rig, space);
    rig_close(&rig);
}

static void wait_for_flag(void *flag)
{
    for (int waited = 0; waited < MOST_MILLISECONDS && !*(atomic_bool *)flag; waited++)
        usleep(1000);
}

/* The first blocking call times out with its cached launch still queued behind the held stream. */
static void a_stuck_channel_does_not_hold_up_another(void **state)
{
    (void)state;
    test_require(TEST_TRANSFER_KERNEL);
    rig rig = rig_open_with_timeout(1, false);
    region space = rig_allocate(&rig, WEFT_MEMORY_DEVICE, ARRAYS * sizeof(row));
    region first = rig_part(space, 0, sizeof(row));
    weft_path path = rig_path_near(&rig, WEFT_PATH_IPC);
    weft_channel *stuck = rig_connect(&rig, path, first, false);
    weft_channel *healthy = rig_connect(&rig, path, first, false);
    weft_stream *held = test_stream(rig.context, rig.info.device);
    static atomic_bool may_return;
    assert_ok(weft_stream_call(held, wait_for_flag, &may_return, 0));
    assert_ok(rig_move(&rig, stuck, first, held));
    assert_int_equal(rig_move(&rig, stuck, first, NULL), WEFT_ERROR_TIMEOUT);
    assert_ok(weft_context_set_timeout(rig.context, 5));
    MPI_Barrier(MPI_COMM_WORLD);
    for (uint64_t i = 1; i < ARRAYS; i++)
        assert_ok(rig_move(&rig, healthy, rig_part(space, i * sizeof(row), sizeof(row)), NULL));
    may_return = true;
    weft_channel_destroy(stuck);
    weft_channel_destroy(healthy);
    weft_stream_destroy(held);
    rig_free(&rig, space);
    rig_close(&rig);
}

CONFORMANCE_GROUP("repeats", GROUP_MPI, cmocka_unit_test(blocking_calls_follow_their_arrays),
                  cmocka_unit_test(a_stuck_channel_does_not_hold_up_another))
