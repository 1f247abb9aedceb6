/* What planning a halo costs the busiest rank: mpirun -n RANKS bench-halo-planning
 *
 * Each rank has a slab of a periodic box, given as a grid and as global ids, with some ghosts and
 * with ten times as many. The path is fixed, so nothing is tuned. Time is the thread's own, and
 * includes polling; the messages and bytes are those that it sends, whatever the machine. */
#include <weft/halo.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PLANES = 8, COLUMNS = 100, REPEATS = 5 };

static double messages, bytes;

static void count_send(int count, MPI_Datatype type)
{
    int size = 0;
    MPI_Type_size(type, &size);
    messages++;
    bytes += (double)count * size;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names. */

WEFT_API int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int peer, int tag,
                       MPI_Comm comm, MPI_Request *request)
{
    count_send(count, type);
    return PMPI_Isend(buffer, count, type, peer, tag, comm, request);
}

WEFT_API int MPI_Issend(const void *buffer, int count, MPI_Datatype type, int peer, int tag,
                        MPI_Comm comm, MPI_Request *request)
{
    count_send(count, type);
    return PMPI_Issend(buffer, count, type, peer, tag, comm, request);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void check(weft_status status)
{
    if (status == WEFT_SUCCESS)
        return;
    fprintf(stderr, "%s\n", weft_error_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void measure(weft_communicator *communicator, bool has_ids, int64_t rows)
{
    static const weft_halo_field field = {.size = sizeof field, .element_bytes = sizeof(double)};
    weft_communicator_info info = WEFT_INIT(weft_communicator_info);
    check(weft_communicator_get_info(communicator, &info));
    int64_t plane = rows * COLUMNS;
    int64_t owned = PLANES * plane;
    int64_t all = owned * info.rank_count;
    int64_t *ids = malloc((size_t)(owned + 2 * plane) * sizeof *ids);
    if (!ids)
        abort();
    for (int64_t i = 0; i < owned + 2 * plane; i++)
        ids[i] = (owned * info.rank + (i < owned + plane ? i : i - owned - 2 * plane) + all) % all;
    weft_halo_ids_options by_ids = {
        sizeof by_ids, ids, (size_t)owned,        ids + owned, (size_t)(2 * plane),
        &field,        1,   .path = WEFT_PATH_MPI};
    weft_halo_options on_grid = {.size = sizeof on_grid,
                                 .grid = {3, {info.rank_count, 1, 1}, {true}},
                                 .extent = {PLANES, (uint64_t)rows, COLUMNS},
                                 .low_width = {1},
                                 .high_width = {1},
                                 .fields = &field,
                                 .field_count = 1,
                                 .path = WEFT_PATH_MPI};
    messages = bytes = 0;
    double started = thread_seconds();
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        weft_halo *halo = NULL;
        check(has_ids ? weft_halo_create_ids(communicator, &by_ids, &halo)
                      : weft_halo_create(communicator, &on_grid, &halo));
        weft_halo_destroy(halo);
    }
    double figures[] = {messages, bytes, thread_seconds() - started};
    MPI_Allreduce(MPI_IN_PLACE, figures, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (info.rank == 0)
        printf("form=%s ranks=%d ghosts=%lld messages=%.0f kilobytes=%.0f milliseconds=%.2f\n",
               has_ids ? "ids" : "grid", info.rank_count, 2 * (long long)plane,
               figures[0] / REPEATS, 1e-3 * figures[1] / REPEATS, 1e3 * figures[2] / REPEATS);
    free(ids);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    weft_context *context = NULL;
    weft_communicator *communicator = NULL;
    weft_context_options options = {.size = sizeof options, .backend = "cpu"};
    check(weft_context_create(&options, &context));
    check(weft_communicator_create(context, 0, MPI_COMM_WORLD, NULL, &communicator));
    for (int has_ids = 0; has_ids < 2; has_ids++)
        for (int64_t rows = 20; rows <= 200; rows *= 10)
            measure(communicator, has_ids, rows);
    weft_communicator_destroy(communicator);
    weft_context_destroy(context);
    MPI_Finalize();
    return 0;
}
