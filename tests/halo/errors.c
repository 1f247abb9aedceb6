/* A plan that fails on one of four ranks fails on all, with the cause. */
#include "halo/model.h"

typedef struct description {
    weft_halo_options options;
    weft_halo_field field;
} description;

static description plain(void)
{
    return (description){{.size = sizeof(weft_halo_options),
                          .grid = {2, {2, 2}, {true, false}},
                          .extent = {4, 4},
                          .low_width = {2, 2},
                          .high_width = {2, 2},
                          .field_count = 1,
                          .memory = WEFT_MEMORY_DEVICE},
                         {.size = sizeof(weft_halo_field), .element_bytes = 8}};
}

static weft_status create(const rig *rig, description asked, weft_halo **halo)
{
    asked.options.fields = &asked.field;
    return weft_halo_create(rig->communicator, &asked.options, halo);
}

/* The last rank asks for `odd`, which is then made plain again. */
static void expect_refusal(const rig *rig, description *odd, weft_status status, const char *text)
{
    weft_halo *halo = NULL;
    assert_fails(create(rig, rig->rank == 3 ? *odd : plain(), &halo), status, text);
    assert_null(halo);
    *odd = plain();
}

static void one_bad_description_fails_every_rank(void **state)
{
    (void)state;
    rig rig = rig_open();
    description odd = plain();
    odd.options.global_extent[0] = 8;
    expect_refusal(&rig, &odd, WEFT_ERROR_INVALID, "either an extent or a global_extent");
    odd.options.extent[0] = 5;
    expect_refusal(&rig, &odd, WEFT_ERROR_MISMATCH, "5 and 4 cells along axis 0");
    odd.options.low_width[1] = 1;
    expect_refusal(&rig, &odd, WEFT_ERROR_MISMATCH, "widths");
    odd.options.path = WEFT_PATH_STAGED;
    expect_refusal(&rig, &odd, WEFT_ERROR_MISMATCH, "staged");
    odd.options.grid.ranks[0] = 3;
    expect_refusal(&rig, &odd, WEFT_ERROR_INVALID, "does not make up the 4 ranks");
    odd.options.grid.axes = 7;
    expect_refusal(&rig, &odd, WEFT_ERROR_INVALID, "grid.axes is 7");
    odd.field.stride_bytes[0] = odd.field.stride_bytes[1] = 8;
    expect_refusal(&rig, &odd, WEFT_ERROR_INVALID, "overlap");
    odd.field.stride_bytes[0] = -((uint64_t)1 << 46);
    odd.field.stride_bytes[1] = 8;
    expect_refusal(&rig, &odd, WEFT_ERROR_INVALID, "2^48 bytes (on rank 3)");
    odd.field.staggered[1] = true;
    expect_refusal(&rig, &odd, WEFT_ERROR_MISMATCH, "fields");
    odd.field.staggered[2] = true;
    expect_refusal(&rig, &odd, WEFT_ERROR_INVALID, "staggered[2] is set");
    odd.field.low_width[0] = 1;
    expect_refusal(&rig, &odd, WEFT_ERROR_INVALID, "set has_widths");
    odd.options.rank_order = WEFT_ORDER_FORTRAN;
    expect_refusal(&rig, &odd, WEFT_ERROR_MISMATCH, "grid");
    odd.options.neighbours = (int[]){1, 1, 2, 4};
    expect_refusal(&rig, &odd, WEFT_ERROR_INVALID, "neighbours[3] is 4");
    rig_close(&rig);
}

static void a_grid_that_cannot_be_is_refused(void **state)
{
    (void)state;
    rig rig = rig_open();
    weft_halo *halo = NULL;
    description asked = plain();
    asked.options.extent[0] = asked.options.extent[1] = (uint64_t)1 << 40;
    assert_fails(create(&rig, asked, &halo), WEFT_ERROR_INVALID, "2^48");
    asked.options.extent[1] = 0;
    assert_fails(create(&rig, asked, &halo), WEFT_ERROR_INVALID, "axis 1 needs either an extent");

    /* Rank 0 does not know that it is rank 3's high neighbour. */
    int ring[] = {rig.rank ? rig.rank - 1 : MPI_PROC_NULL, (rig.rank + 1) % 4};
    asked = plain();
    asked.options.grid.axes = 1;
    asked.options.neighbours = ring;
    assert_fails(create(&rig, asked, &halo), WEFT_ERROR_MISMATCH,
                 "rank 3 has rank 0 as neighbours[1]");
    weft_halo_faces_options faces = {
        .size = sizeof faces, .grid.axes = 1, .face_bytes = {8}, .neighbours = ring};
    assert_fails(weft_halo_create_faces(rig.communicator, &faces, &halo), WEFT_ERROR_MISMATCH,
                 "rank 3 has rank 0 as neighbours[1]");
    rig_close(&rig);

    rig = rig_open_with(test_context(1), MPI_COMM_SELF, NULL);
    asked = plain();
    asked.options.grid = (weft_grid){2, {1, 1}, {true, true}};
    asked.options.low_width[0] = asked.options.low_width[1] = (uint64_t)1 << 40;
    asked.options.corners = true;
    assert_fails(create(&rig, asked, &halo), WEFT_ERROR_INVALID, "limit of 4096 subdomains");
    asked.options.corners = false;
    asked.options.low_width[1] = 0;
    assert_fails(create(&rig, asked, &halo), WEFT_ERROR_INVALID, "limit of 1024 ranks");
    rig_close(&rig);
}

/* On a ring, each rank sends its elements 0 and 1 to the next, into 2 and 3. Rank 3 differs. */
static void expect_bad_lists(const rig *rig, int peer, size_t count, int64_t index,
                             weft_status status, const char *text)
{
    bool is_odd = rig->rank == 3;
    description asked = plain();
    weft_halo_lists_options options = {
        .size = sizeof options,
        .peers = (int[]){is_odd ? peer : (rig->rank + 1) % 4, (rig->rank + 3) % 4},
        .peer_count = 2,
        .send_indices = (int64_t[]){0, 1},
        .receive_indices = (int64_t[]){2, is_odd ? index : 3},
        .send_counts = (size_t[]){is_odd ? count : 2, 0},
        .receive_counts = (size_t[]){0, 2},
        .fields = &asked.field,
        .field_count = 1};
    assert_fails(weft_halo_create_lists(rig->communicator, &options, &(weft_halo *){0}), status,
                 text);
}

static void bad_lists_and_ids_fail_every_rank(void **state)
{
    (void)state;
    const weft_status invalid = WEFT_ERROR_INVALID;
    rig rig = rig_open();
    expect_bad_lists(&rig, 0, 1, 3, WEFT_ERROR_MISMATCH,
                     "rank 3 sends 1 elements, but rank 0 expects 2");
    expect_bad_lists(&rig, 1, 2, 3, WEFT_ERROR_MISMATCH,
                     "rank 3 sends 0 elements, but rank 0 expects 2");
    expect_bad_lists(&rig, 2, 2, 3, invalid, "rank 2 is among the peers twice");
    expect_bad_lists(&rig, 4, 2, 3, invalid, "peers[0] is 4");
    expect_bad_lists(&rig, 0, 2, 2, invalid, "index 2 is received into twice");
    expect_bad_lists(&rig, 0, 2, -1, invalid, "receive_indices[1] is -1");

    description asked = plain();
    int64_t owned = rig.rank;
    int64_t ghost = rig.rank == 2 ? -7 : 0;
    weft_halo_ids_options ids = {sizeof ids, &owned, 1, &ghost, 1, &asked.field, .field_count = 1};
    weft_halo *halo = NULL;
    assert_fails(weft_halo_create_ids(rig.communicator, &ids, &halo), invalid,
                 "rank 2 has id -7 as a ghost, but no rank owns it");
    ghost = 0;
    owned = rig.rank % 3;
    assert_fails(weft_halo_create_ids(rig.communicator, &ids, &halo), invalid,
                 "id 0 is owned twice: by rank 0 and by rank 3");
    asked.field.staggered[0] = true;
    assert_fails(weft_halo_create_ids(rig.communicator, &ids, &halo), invalid, "fields on a grid");
    rig_close(&rig);
}

static void bad_calls_are_refused(void **state)
{
    (void)state;
    const weft_status invalid = WEFT_ERROR_INVALID;
    rig rig = rig_open();
    weft_halo *halo = NULL;
    assert_ok(create(&rig, plain(), &halo));
    void *cells = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 512).data;
    assert_fails(weft_halo_exchange(halo, &(void *){&rig}, NULL), invalid, "is host memory");
    if (!test_machine_is("pool")) /* where the end of a buffer is not known */
        assert_fails(weft_halo_exchange(halo, &(void *){(char *)cells + 8}, NULL), invalid,
                     "needs 512");
    assert_fails(weft_halo_reverse(halo, &cells, NULL), invalid, "no reverse exchange");
    assert_fails(weft_halo_end(halo, NULL), invalid, "no exchange has begun");
    assert_ok(weft_halo_begin(halo, &cells, rig.stream));
    assert_fails(weft_halo_exchange(halo, &cells, rig.stream), invalid, "has begun");
    assert_fails(weft_halo_end(halo, NULL), invalid, "another stream");
    assert_ok(weft_halo_end(halo, rig.stream));
    rig_settle(&rig);
    weft_halo_destroy(halo);
    rig_close(&rig);
}

static void a_missing_neighbour_leaves_a_lasting_error(void **state)
{
    (void)state;
    test_require(TEST_STREAM_WAITS);
    weft_context *context = test_context_with_timeout(1, 2);
    void *cells = test_allocate(context, WEFT_MEMORY_DEVICE, 0, 512);
    MPI_Barrier(MPI_COMM_WORLD);
    rig rig = rig_open_with(context, MPI_COMM_WORLD, NULL);
    description asked = plain();
    asked.options.path = rig_path_near(&rig, WEFT_PATH_IPC);
    weft_halo *halo = NULL;
    assert_ok(create(&rig, asked, &halo));
    if (rig.rank != 3)
        assert_ok(weft_halo_exchange(halo, &cells, rig.stream));
    if (rig.rank == 1 || rig.rank == 2) {
        assert_fails(weft_stream_synchronize(rig.stream), WEFT_ERROR_TIMEOUT, "waited for rank 3");
        assert_fails(weft_halo_exchange(halo, &cells, NULL), WEFT_ERROR_TIMEOUT, "rank 3");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    weft_halo_destroy(halo);
    rig_close(&rig);
}

/* The wrapper goes while the exchange is still queued, and the plan right after it. */
static void destroying_waits_for_queued_work(void **state)
{
    (void)state;
    rig rig = rig_open();
    region cells = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 512);
    weft_halo *halo = NULL;
    weft_stream *wrapper = NULL;
    assert_ok(create(&rig, plain(), &halo));
    assert_ok(weft_stream_wrap(rig.context, 0, weft_stream_native(rig.stream), &wrapper));
    assert_ok(weft_memory_set(cells.data, (uint8_t)rig.rank, cells.bytes, wrapper));
    test_delay(wrapper, 0.05);
    assert_ok(weft_halo_exchange(halo, &cells.data, wrapper));
    weft_stream_destroy(wrapper);
    weft_halo_destroy(halo);
    uint8_t ghost = 0;
    test_copy(&ghost, rig_part(cells, 16, 1).data, 1, rig.stream);
    assert_int_equal(ghost, rig.rank ^ 2);
    rig_close(&rig);
}

/* The exchange is still behind the application's slow kernel when destroy stops waiting. */
static void a_plan_outlives_its_destroy_while_it_is_queued(void **state)
{
    (void)state;
    rig rig = rig_open_with(test_context_with_timeout(1, 0.2), MPI_COMM_SELF, NULL);
    description asked = plain();
    asked.options.grid = (weft_grid){2, {1, 1}, {true, true}};
    region cells = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 512);
    weft_halo *halo = NULL;
    assert_ok(create(&rig, asked, &halo));
    assert_ok(weft_memory_set(cells.data, 1, cells.bytes, rig.stream));
    assert_ok(weft_memory_set(rig_part(cells, 16, 1).data, 0, 1, rig.stream));
    test_delay(rig.stream, 2.8);
    assert_ok(weft_halo_exchange(halo, &cells.data, rig.stream));
    weft_halo_destroy(halo);
    uint8_t ghost = 0;
    test_copy(&ghost, rig_part(cells, 16, 1).data, 1, rig.stream);
    assert_int_equal(ghost, 1);
    rig_close(&rig);
}

static void live_work_cannot_follow_a_stream_that_is_recording(void **state)
{
    (void)state;
    test_require(TEST_RECORDINGS);
    rig rig = rig_open();
    region cells = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 512);
    weft_stream *other = test_stream(rig.context, 0);
    weft_halo *halo = NULL;
    weft_recording *recording = NULL;
    assert_ok(create(&rig, plain(), &halo));
    assert_ok(weft_halo_exchange(halo, &cells.data, rig.stream));
    rig_settle(&rig);
    MPI_Barrier(MPI_COMM_WORLD);
    assert_ok(weft_recording_begin(rig.stream));
    weft_status status = weft_halo_exchange(halo, &cells.data, other);
    assert_int_not_equal(status, WEFT_SUCCESS);
    assert_non_null(
        strstr(weft_error_message(), status == WEFT_ERROR_INVALID ? "is recording" : "given up"));
    assert_ok(weft_recording_end(rig.stream, &recording));
    weft_recording_destroy(recording);
    weft_halo_destroy(halo);
    weft_stream_destroy(other);
    rig_close(&rig);
}

/* Without a single-copy mechanism, a long MPI message needs its sender to keep calling MPI. */
static void a_blocking_exchange_keeps_mpi_moving(void **state)
{
    (void)state;
    enum { BYTES = 4 << 20 };
    rig rig = rig_open();
    description asked = plain();
    asked.options.memory = WEFT_MEMORY_HOST;
    region cells = rig_allocate(&rig, WEFT_MEMORY_HOST, 512);
    region message = rig_allocate(&rig, WEFT_MEMORY_HOST, BYTES);
    weft_halo *halo = NULL;
    assert_ok(create(&rig, asked, &halo));
    rig_fill(&rig, message, (uint64_t)rig.rank);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rig.rank == 1)
        MPI_Recv(message.data, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Isend(message.data, BYTES, MPI_BYTE, rig.rank ? MPI_PROC_NULL : 1, 0, MPI_COMM_WORLD,
              &request);
    assert_ok(weft_halo_exchange(halo, &cells.data, NULL));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    rig_expect(message, rig.rank == 1 ? 0 : (uint64_t)rig.rank);
    weft_halo_destroy(halo);
    rig_close(&rig);
}

CONFORMANCE_GROUP("halo", GROUP_MPI, cmocka_unit_test(one_bad_description_fails_every_rank),
                  cmocka_unit_test(a_grid_that_cannot_be_is_refused),
                  cmocka_unit_test(bad_lists_and_ids_fail_every_rank),
                  cmocka_unit_test(bad_calls_are_refused),
                  cmocka_unit_test(destroying_waits_for_queued_work),
                  cmocka_unit_test(a_plan_outlives_its_destroy_while_it_is_queued),
                  cmocka_unit_test(live_work_cannot_follow_a_stream_that_is_recording),
                  cmocka_unit_test(a_blocking_exchange_keeps_mpi_moving),
                  cmocka_unit_test(a_missing_neighbour_leaves_a_lasting_error))
