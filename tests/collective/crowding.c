/* Under MPS, the ranks that wait must leave room on their GPU for the one that is late. */
#include "collective/cases.h"
#include "kernels/table.h"

#include <unistd.h>
#include <weft/halo.h>

/* Each rank has one row of a ring, and needs the next row, or both neighbours. */
static weft_halo *plan_rows(const rig *rig, uint64_t row, bool is_two_sided)
{
    weft_halo_field field = {.size = sizeof field, .element_bytes = sizeof(uint64_t)};
    weft_halo_options rows = {.size = sizeof rows,
                              .grid = {.axes = 2, .ranks = {rig->count, 1}, .periodic = {true}},
                              .extent = {1, row},
                              .low_width = {is_two_sided},
                              .high_width = {1},
                              .fields = &field,
                              .field_count = 1,
                              .memory = WEFT_MEMORY_DEVICE};
    weft_halo *halo = NULL;
    assert_ok(weft_halo_create(rig->communicator, &rows, &halo));
    return halo;
}

/* The halo's kernel has more blocks than a GPU holds. If they started while the all-reduce before
 * them waited, they would keep a late rank off a GPU that the ranks share. */
static void the_next_kernel_does_not_crowd_out_a_late_rank(void **state)
{
    (void)state;
    enum { ROW = 2 << 20 };
    rig rig = rig_open();
    weft_halo *halo = plan_rows(&rig, ROW, true);
    weft_allreduce_options options = {sizeof options, 1, WEFT_REDUCE_I64,
                                      .memory = WEFT_MEMORY_DEVICE};
    weft_allreduce *plan = NULL;
    assert_ok(weft_allreduce_create(rig.communicator, &options, &plan));
    region data = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 3 * sizeof(uint64_t) * ROW);
    uint64_t *cell = (uint64_t *)data.data + ROW;
    uint64_t number = 1;
    test_copy(cell, &number, sizeof number, rig.stream);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rig.rank == 0)
        usleep(100000);
    assert_ok(weft_allreduce_enqueue(plan, cell, cell, rig.stream));
    assert_ok(weft_halo_exchange(halo, &data.data, rig.stream));
    rig_settle(&rig);
    test_copy(&number, rig.rank ? cell - ROW : cell + ROW, sizeof number, rig.stream);
    assert_int_equal(number, rig.count);
    weft_allreduce_destroy(plan);
    weft_halo_destroy(halo);
    rig_free(&rig, data);
    rig_close(&rig);
}

/* Rank 0 comes late, and launches a kernel of its own first. On Hopper, that does not start while
 * blocks poll on every multiprocessor, though it needs next to nothing. */
static void come_late_with_a_kernel(const rig *rig, region counts)
{
    *(tally *)counts.data = (tally){0};
    step earlier = {counts.data, .runners = 1};
    assert_true(backend_kernels()->launch_step(earlier, rig->stream)); /* loads the kernel */
    assert_ok(weft_stream_synchronize(rig->stream));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rig->rank == 0) {
        usleep(100000);
        assert_true(backend_kernels()->launch_step(earlier, rig->stream));
    }
}

static void a_long_array_does_not_crowd_out_a_late_ranks_kernel(void **state)
{
    (void)state;
    enum { COUNT = 1 << 17 };
    rig rig = rig_open();
    weft_allreduce_options options = {sizeof options, COUNT, WEFT_REDUCE_I64,
                                      .memory = WEFT_MEMORY_DEVICE};
    weft_allreduce *plan = NULL;
    assert_ok(weft_allreduce_create(rig.communicator, &options, &plan));
    region data = rig_allocate(&rig, WEFT_MEMORY_DEVICE, COUNT * sizeof(uint64_t));
    region counts = rig_allocate(&rig, WEFT_MEMORY_PINNED, sizeof(tally));
    uint64_t number = 1;
    test_copy(data.data, &number, sizeof number, rig.stream);
    come_late_with_a_kernel(&rig, counts);
    assert_ok(weft_allreduce_enqueue(plan, data.data, data.data, rig.stream));
    rig_settle(&rig);
    test_copy(&number, data.data, sizeof number, rig.stream);
    assert_int_equal(number, rig.count);
    weft_allreduce_destroy(plan);
    rig_free(&rig, counts);
    rig_free(&rig, data);
    rig_close(&rig);
}

/* Each exchange makes one more rank wait, with all the blocks that unpack. */
static void exchange_with_a_late_rank(const rig *rig, region counts, uint64_t row)
{
    weft_halo *halo = plan_rows(rig, row, false);
    region data = rig_allocate(rig, WEFT_MEMORY_DEVICE, 2 * sizeof(uint64_t) * row);
    uint64_t number = (uint64_t)rig->rank;
    test_copy(data.data, &number, sizeof number, rig->stream);
    come_late_with_a_kernel(rig, counts);
    for (int exchange = 1; exchange < rig->count; exchange++) {
        assert_ok(weft_halo_begin(halo, &data.data, rig->stream));
        assert_true(backend_kernels()->launch_step((step){counts.data, .runners = 1}, rig->stream));
        assert_ok(weft_halo_end(halo, rig->stream));
    }
    rig_settle(rig);
    test_copy(&number, (uint64_t *)data.data + row, sizeof number, rig->stream);
    assert_int_equal(number, (rig->rank + 1) % rig->count);
    weft_halo_destroy(halo);
    rig_free(rig, data);
}

/* On four ranks of a Hopper GPU, the rows span the size at which a single block takes over. */
static void a_halo_does_not_crowd_out_a_late_ranks_kernel(void **state)
{
    (void)state;
    rig rig = rig_open();
    region counts = rig_allocate(&rig, WEFT_MEMORY_PINNED, sizeof(tally));
    for (uint64_t row = 30000; row <= 120000; row += 30000)
        exchange_with_a_late_rank(&rig, counts, row);
    rig_free(&rig, counts);
    rig_close(&rig);
}

CONFORMANCE_GROUP("crowding", GROUP_MPI,
                  cmocka_unit_test(the_next_kernel_does_not_crowd_out_a_late_rank),
                  cmocka_unit_test(a_long_array_does_not_crowd_out_a_late_ranks_kernel),
                  cmocka_unit_test(a_halo_does_not_crowd_out_a_late_ranks_kernel))
