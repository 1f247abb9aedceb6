/* Two ranks on two nodes: a halo's transfers are under way once it has begun. */
#include "ranks/rig.h"

#include <time.h>
#include <unistd.h>
#include <weft/halo.h>

static const double ABSENCE_SECONDS = 0.6;

/* A row of cells between two rows of ghosts, which the other rank fills. */
typedef struct strip {
    const rig *rig;
    region cells;
    uint64_t row_bytes, seed;
    void *buffers[4];
    weft_halo *halo;
    weft_stream *stream;
} strip;

static region row_of(const strip *strip, uint64_t row)
{
    return rig_part(strip->cells, row * strip->row_bytes, strip->row_bytes);
}

static strip open_strip(const rig *rig, weft_memory_kind kind, uint64_t row_bytes, bool as_faces)
{
    strip made = {
        .rig = rig, .cells = rig_allocate(rig, kind, 3 * row_bytes), .row_bytes = row_bytes};
    weft_grid grid = {1, {2}, {true}};
    weft_halo_field field = {.size = sizeof field, .element_bytes = row_bytes};
    weft_halo_options fields = {.size = sizeof fields,
                                .grid = grid,
                                .extent = {1},
                                .low_width = {1},
                                .high_width = {1},
                                .fields = &field,
                                .field_count = 1,
                                .memory = kind};
    weft_halo_faces_options faces = {
        .size = sizeof faces, .grid = grid, .face_bytes = {row_bytes}, .memory = kind};
    assert_ok(as_faces ? weft_halo_create_faces(rig->communicator, &faces, &made.halo)
                       : weft_halo_create(rig->communicator, &fields, &made.halo));
    made.buffers[WEFT_FACE_TO_LOW] = row_of(&made, as_faces).data;
    made.buffers[WEFT_FACE_TO_HIGH] = row_of(&made, 1).data;
    made.buffers[WEFT_FACE_FROM_LOW] = row_of(&made, 0).data;
    made.buffers[WEFT_FACE_FROM_HIGH] = row_of(&made, 2).data;
    return made;
}

static void begin(strip *strip, weft_stream *stream)
{
    strip->seed += 2;
    strip->stream = stream;
    rig_fill(strip->rig, row_of(strip, 1), strip->seed + (uint64_t)strip->rig->rank);
    assert_ok(weft_halo_begin(strip->halo, strip->buffers, stream));
}

static void end(const strip *strip)
{
    assert_ok(weft_halo_end(strip->halo, strip->stream));
    rig_settle(strip->rig);
    for (uint64_t row = 0; row <= 2; row += 2)
        rig_expect(row_of(strip, row), strip->seed + 1 - (uint64_t)strip->rig->rank);
}

static void close_strip(const strip *strip)
{
    weft_halo_destroy(strip->halo);
    MPI_Barrier(MPI_COMM_WORLD);
    rig_free(strip->rig, strip->cells);
}

/* Rank 0 signals, and rank 1 is inside MPI until it has. */
static void signal_rank_1(const rig *rig)
{
    if (rig->rank)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Ssend(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
}

static void for_each_strip(void (*test)(strip *), uint64_t row_bytes)
{
    for (int memops = 0; memops < 2; memops++) {
        rig rig = rig_open_with_timeout(10, memops);
        for (int variant = 2 * memops; variant < 4; variant++) {
            strip made = open_strip(&rig, variant & 2 ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_PINNED,
                                    row_bytes, variant & 1);
            test(&made);
            close_strip(&made);
        }
        rig_close(&rig);
    }
}

static void end_before_the_peer_does(strip *strip)
{
    for (int with_stream = 0; with_stream < 2; with_stream++) {
        begin(strip, with_stream ? strip->rig->stream : NULL);
        if (strip->rig->rank)
            signal_rank_1(strip->rig);
        end(strip);
        if (!strip->rig->rank)
            signal_rank_1(strip->rig);
    }
}

/* The second is more than a ring holds otherwise. */
static void a_rank_may_wait_in_mpi_for_its_peer_to_end(void **state)
{
    (void)state;
    for_each_strip(end_before_the_peer_does, 800);
    for_each_strip(end_before_the_peer_does, 17 << 20);
}

static void begin_before_the_peer_does(strip *strip)
{
    if (strip->rig->rank)
        signal_rank_1(strip->rig);
    begin(strip, strip->rig->stream);
    if (!strip->rig->rank)
        signal_rank_1(strip->rig);
    end(strip);
}

static void begin_waits_for_no_peer(void **state)
{
    (void)state;
    for_each_strip(begin_before_the_peer_does, 3 << 20);
}

/* Both ranks are on one machine, and read one clock. */
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Rank 1 begins, and then stays out of MPI. Whether rank 0 was done before it came back. */
static bool ends_during_absence(strip *strip)
{
    begin(strip, strip->rig->stream); /* makes MPI's connections */
    end(strip);
    MPI_Barrier(MPI_COMM_WORLD);
    if (!strip->rig->rank)
        usleep(50000);
    begin(strip, strip->rig->stream);
    if (strip->rig->rank)
        usleep((useconds_t)(1e6 * ABSENCE_SECONDS));
    double times[2] = {now()};
    end(strip);
    double own = strip->rig->rank ? times[0] : now();
    MPI_Allgather(&own, 1, MPI_DOUBLE, times, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    begin(strip, strip->rig->stream);
    end(strip);
    return times[0] < times[1];
}

static void expect_no_wait(strip *strip)
{
    assert_true(ends_during_absence(strip));
}

static void end_does_not_wait_for_a_peer_that_computes(void **state)
{
    (void)state;
    for_each_strip(expect_no_wait, 64);
}

/* Whether MPI can deliver a long message while its sender is away. */
static bool mpi_needs_no_sender(const rig *rig, region data)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    double began = now();
    if (rig->rank) {
        MPI_Isend(data.data, (int)data.bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        usleep((useconds_t)(1e6 * ABSENCE_SECONDS));
    } else {
        MPI_Irecv(data.data, (int)data.bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    int was_quick = now() - began < ABSENCE_SECONDS / 2;
    MPI_Bcast(&was_quick, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return was_quick;
}

static void nor_for_it_to_take_a_long_message(void **state)
{
    (void)state;
    rig rig = rig_open();
    bool is_possible = mpi_needs_no_sender(&rig, rig_allocate(&rig, WEFT_MEMORY_HOST, 1 << 20));
    for (int on_device = 0; on_device < 2 && is_possible; on_device++) {
        strip made =
            open_strip(&rig, on_device ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_PINNED, 1 << 19, false);
        expect_no_wait(&made);
        close_strip(&made);
    }
    rig_close(&rig);
    if (!is_possible)
        skip_because("this MPI moves a long message only while its sender is in MPI");
}

CONFORMANCE_GROUP("halo-begin", GROUP_MPI,
                  cmocka_unit_test(a_rank_may_wait_in_mpi_for_its_peer_to_end),
                  cmocka_unit_test(begin_waits_for_no_peer),
                  cmocka_unit_test(end_does_not_wait_for_a_peer_that_computes),
                  cmocka_unit_test(nor_for_it_to_take_a_long_message))
