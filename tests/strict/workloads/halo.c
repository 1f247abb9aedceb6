/* Halos on a periodic line of ranks. */
#include "strict/workloads/parts.h"

#include <weft/halo.h>

/* A field has one ghost row at either end, and a face is as long as a row. */
enum { ROW = 64, ROWS = BENCH_DOUBLES / ROW };

static weft_status create_field(workbench *bench)
{
    weft_halo_field field = {.size = sizeof field, .element_bytes = sizeof(double)};
    weft_halo_options options = {.size = sizeof options,
                                 .grid = {2, {bench->rank_count, 1}, {true, false}},
                                 .extent = {ROWS - 2, ROW},
                                 .low_width = {1},
                                 .high_width = {1},
                                 .fields = &field,
                                 .field_count = 1,
                                 .memory = bench->form.memory,
                                 .path = (weft_path)bench->form.method,
                                 .recordable = bench->form.recorded};
    weft_halo *halo = NULL;
    STEP(weft_halo_create(bench->communicator, &options, &halo));
    bench->plans[0] = halo;
    return WEFT_SUCCESS;
}

/* The field is the input, and only its ghosts change. */
static weft_status enqueue_field(workbench *bench)
{
    void *field = bench->inputs[0];
    STEP(weft_halo_begin(bench->plans[0], &field, stream_of(bench)));
    return weft_halo_end(bench->plans[0], stream_of(bench));
}

static weft_status run_field(workbench *bench)
{
    return enqueue_and_wait(bench, enqueue_field);
}

static void destroy(workbench *bench)
{
    drop_recording(bench);
    weft_halo_destroy(bench->plans[0]);
    bench->plans[0] = NULL;
}

static bool is_row(const double *found, int rank, int64_t row)
{
    for (int64_t i = 0; i < ROW; i++)
        if (found[i] != input_value(rank, 0, row * ROW + i))
            return false;
    return true;
}

static bool has_ghosts(workbench *bench)
{
    const double *found = read_buffer(bench, bench->inputs[0]);
    bool right = is_row(found, rank_along(bench, -1), ROWS - 2) &&
                 is_row(found + (ROWS - 1) * ROW, rank_along(bench, 1), 1);
    for (int64_t row = 1; row < ROWS - 1; row++)
        right = right && is_row(found + row * ROW, bench->rank, row);
    return right;
}

/* The last row has the ghosts: the next rank's first row, backwards. */
static weft_status create_ids(workbench *bench)
{
    enum { OWNED = BENCH_DOUBLES - ROW };
    static int64_t ids[BENCH_DOUBLES];
    for (int i = 0; i < BENCH_DOUBLES; i++)
        ids[i] = i < OWNED ? bench->rank * OWNED + i
                           : rank_along(bench, 1) * OWNED + BENCH_DOUBLES - 1 - i;
    weft_halo_field field = {
        .size = sizeof field, .element_bytes = sizeof(double), .sum = WEFT_SUM_F64};
    weft_halo_ids_options options = {
        sizeof options, ids, OWNED, ids + OWNED, ROW, &field, 1, .memory = bench->form.memory};
    weft_halo *halo = NULL;
    STEP(weft_halo_create_ids(bench->communicator, &options, &halo));
    bench->plans[0] = halo;
    return WEFT_SUCCESS;
}

static bool has_listed_ghosts(workbench *bench)
{
    const double *found = read_buffer(bench, bench->inputs[0]);
    bool right = is_row(found, bench->rank, 0);
    for (int64_t i = 0; i < ROW; i++)
        right = right && found[BENCH_DOUBLES - 1 - i] == input_value(rank_along(bench, 1), 0, i);
    return right;
}

static void list_faces(const workbench *bench, void *faces[4])
{
    faces[WEFT_FACE_TO_LOW] = bench->inputs[0];
    faces[WEFT_FACE_TO_HIGH] = (double *)bench->inputs[0] + ROW;
    faces[WEFT_FACE_FROM_LOW] = bench->outputs[0];
    faces[WEFT_FACE_FROM_HIGH] = (double *)bench->outputs[0] + ROW;
}

static weft_status create_faces(workbench *bench)
{
    void *faces[4];
    list_faces(bench, faces);
    weft_halo_faces_options options = {.size = sizeof options,
                                       .grid = {1, {bench->rank_count}, {true}},
                                       .face_bytes = {ROW * sizeof(double)},
                                       .buffers = bench->form.registered ? faces : NULL,
                                       .memory = bench->form.memory,
                                       .path = (weft_path)bench->form.method,
                                       .recordable = bench->form.recorded};
    weft_halo *halo = NULL;
    STEP(weft_halo_create_faces(bench->communicator, &options, &halo));
    bench->plans[0] = halo;
    return WEFT_SUCCESS;
}

static weft_status enqueue_faces(workbench *bench)
{
    void *faces[4];
    list_faces(bench, faces);
    return weft_halo_exchange(bench->plans[0], faces, stream_of(bench));
}

static weft_status run_faces(workbench *bench)
{
    return enqueue_and_wait(bench, enqueue_faces);
}

static bool has_faces(workbench *bench)
{
    const double *found = read_buffer(bench, bench->outputs[0]);
    return is_row(found, rank_along(bench, -1), 1) && is_row(found + ROW, rank_along(bench, 1), 0);
}

const primitive HALO = {true, create_field, run_field, destroy, has_ghosts, enqueue_field};
const primitive HALO_IDS = {true, create_ids, run_field, destroy, has_listed_ghosts, enqueue_field};
const primitive FACES = {true, create_faces, run_faces, destroy, has_faces, enqueue_faces};
