/* A wave in a basin with walls, on a staggered grid and any number of ranks:
 *     mpirun -n 6 example-shallow-water 300 200 1000
 * One halo plan serves three fields of different shapes, and each exchange names those it needs. */
#include "step.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/halo.h>

enum { MAX_CELLS = 30000 };

typedef struct solver {
    int64_t cells[2];
    weft_context *context;
    weft_stream *stream;
    weft_halo *halo;
    water_launcher *launch; /* NULL where the update runs as a host function */
    water_array arrays[FIELDS];
    uint64_t bytes[FIELDS];
} solver;

_Noreturn static void stop(const char *cause)
{
    fprintf(stderr, "shallow water: %s\n", cause);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(weft_status status)
{
    if (status != WEFT_SUCCESS)
        stop(weft_error_message());
}

/* Each velocity has one more point than cells along its own axis, and ghosts along the other. */
static void plan_halo(solver *own, weft_communicator *communicator)
{
    weft_halo_field fields[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        fields[i] = (weft_halo_field)WEFT_INIT(weft_halo_field);
        fields[i].element_bytes = sizeof(double);
        fields[i].has_widths = fields[i].ends_at_walls = true;
        for (int axis = 0; axis < 2; axis++) {
            fields[i].staggered[axis] = i == U + axis;
            fields[i].low_width[axis] = fields[i].high_width[axis] = !fields[i].staggered[axis];
        }
    }
    weft_halo_options options = WEFT_INIT(weft_halo_options);
    options.grid.axes = 2;
    for (int axis = 0; axis < 2; axis++)
        options.global_extent[axis] = (uint64_t)own->cells[axis];
    options.fields = fields;
    options.field_count = FIELDS;
    options.memory = WEFT_MEMORY_DEVICE;
    check(weft_halo_create(communicator, &options, &own->halo));
}

/* A hump off the middle. */
static double first_height(const solver *own, int64_t i, int64_t j)
{
    int64_t radius = own->cells[0] / 4 + 1;
    int64_t x = i - own->cells[0] / 3;
    int64_t y = j - own->cells[1] / 2;
    int64_t inside = radius * radius - x * x - y * y;
    return inside > 0 ? (double)inside / (double)(radius * radius) : 0;
}

static double *host_array(const solver *own, int field)
{
    double *values = calloc(own->bytes[field] + 1, 1);
    if (!values)
        stop("out of memory");
    return values;
}

/* Both ranks update a face that they share. Nothing flows through a wall, so that face stays 0. */
static void make_array(solver *own, int field)
{
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    check(weft_halo_get_field_info(own->halo, (size_t)field, &info));
    water_array *array = &own->arrays[field];
    for (int axis = 0; axis < 2; axis++) {
        int64_t start = (int64_t)info.global_start[axis];
        int64_t end = start + (int64_t)info.owned.extent[axis];
        array->first[axis] = start - (int64_t)info.owned.start[axis];
        array->begin[axis] = start + (field == U + axis && start == 0);
        array->end[axis] = end < own->cells[axis] ? end : own->cells[axis];
    }
    array->row = (int64_t)info.array_extent[1];
    own->bytes[field] = info.array_extent[0] * info.array_extent[1] * sizeof(double);

    double *start = array->values = host_array(own, field);
    for (int64_t i = array->begin[0]; field == H && i < array->end[0]; i++)
        for (int64_t j = array->begin[1]; j < array->end[1]; j++)
            *water_at(array, i, j) = first_height(own, i, j);
    check(weft_memory_allocate(own->context, WEFT_MEMORY_DEVICE, weft_stream_device(own->stream),
                               own->bytes[field], (void **)&array->values));
    check(weft_memory_copy(array->values, start, own->bytes[field], own->stream));
    check(weft_stream_synchronize(own->stream));
    free(start);
}

static void update_on_cpu(void *argument)
{
    const water_update *update = argument;
    const water_array *array = &update->arrays[update->field];
    for (int64_t i = array->begin[0]; i < array->end[0]; i++)
        for (int64_t j = array->begin[1]; j < array->end[1]; j++)
            water_update_point(update, i, j);
}

static void update_field(const solver *own, int field)
{
    const water_array *array = &own->arrays[field];
    if (array->begin[0] >= array->end[0] || array->begin[1] >= array->end[1])
        return;
    water_update update = {.field = field};
    memcpy(update.arrays, own->arrays, sizeof own->arrays);
    if (!own->launch) {
        check(weft_stream_call(own->stream, update_on_cpu, &update, sizeof update));
        return;
    }
    const char *failure =
        own->launch(&update, weft_stream_device(own->stream), weft_stream_native(own->stream));
    if (failure)
        stop(failure);
}

static void exchange(const solver *own, uint64_t fields)
{
    void *buffers[] = {own->arrays[H].values, own->arrays[U].values, own->arrays[V].values};
    weft_halo_call_options call = WEFT_INIT(weft_halo_call_options);
    call.fields = fields;
    check(weft_halo_exchange_with(own->halo, buffers, &call, own->stream));
}

static void enqueue_step(const solver *own)
{
    exchange(own, 1 << H | 1 << V);
    update_field(own, U);
    exchange(own, 1 << U);
    update_field(own, V);
    update_field(own, H);
}

static void solve(const solver *own, long steps)
{
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    check(weft_halo_get_info(own->halo, &info));
    weft_recording *step = NULL;
    if (info.recordable) {
        check(weft_recording_begin(own->stream));
        enqueue_step(own);
        check(weft_recording_end(own->stream, &step));
    }
    for (long i = 0; i < steps; i++) {
        if (step)
            check(weft_recording_replay(step, own->stream));
        else
            enqueue_step(own);
    }
    check(weft_stream_synchronize(own->stream));
    weft_recording_destroy(step);
}

/* The water's volume, and a checksum of the heights that does not depend on the split. */
static void report(const solver *own, int rank)
{
    water_array heights = own->arrays[H];
    heights.values = host_array(own, H);
    check(weft_memory_copy(heights.values, own->arrays[H].values, own->bytes[H], own->stream));
    check(weft_stream_synchronize(own->stream));
    double volume = 0;
    uint64_t checksum = 0;
    for (int64_t i = heights.begin[0]; i < heights.end[0]; i++)
        for (int64_t j = heights.begin[1]; j < heights.end[1]; j++) {
            uint64_t bits = 0;
            memcpy(&bits, water_at(&heights, i, j), sizeof bits);
            checksum += bits * (2 * (uint64_t)(i * own->cells[1] + j) + 1);
            volume += *water_at(&heights, i, j);
        }
    free(heights.values);
    MPI_Allreduce(MPI_IN_PLACE, &volume, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("backend=%s volume=%.9f checksum=%016" PRIx64 "\n",
               weft_context_backend(own->context), volume, checksum);
}

/* The kernel is in a module for each back end, so that the program needs no GPU's runtime. */
static void find_kernel(solver *own, int device)
{
    weft_device_info info = WEFT_INIT(weft_device_info);
    check(weft_context_get_device_info(own->context, device, &info));
    if (!info.is_gpu)
        return;
    char name[64];
    snprintf(name, sizeof name, "shallow-water-%s.so", weft_context_backend(own->context));
    void *module = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (module)
        *(void **)&own->launch = dlsym(module, "water_update_gpu");
    if (!own->launch)
        stop(dlerror());
}

int main(int argc, char **argv)
{
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    long numbers[] = {96, 64, 200};
    for (int i = 1; i < argc; i++)
        if (argc != 4 || (numbers[i - 1] = strtol(argv[i], NULL, 10)) < 1 ||
            numbers[i - 1] > MAX_CELLS)
            stop("the arguments are ROWS COLUMNS STEPS, each from 1 to 30000");
    solver own = {.cells = {numbers[0], numbers[1]}};
    weft_communicator *communicator = NULL;
    weft_communicator_info info = WEFT_INIT(weft_communicator_info);
    check(weft_context_create(NULL, &own.context));
    check(weft_communicator_create(own.context, WEFT_DEVICE_BY_RANK, MPI_COMM_WORLD, NULL,
                                   &communicator));
    check(weft_communicator_get_info(communicator, &info));
    check(weft_stream_create(own.context, info.device, &own.stream));
    find_kernel(&own, info.device);
    plan_halo(&own, communicator);
    for (int field = 0; field < FIELDS; field++)
        make_array(&own, field);

    solve(&own, numbers[2]);
    report(&own, info.rank);

    weft_halo_destroy(own.halo);
    weft_stream_destroy(own.stream);
    weft_communicator_destroy(communicator);
    weft_context_destroy(own.context);
    MPI_Finalize();
    return 0;
}
