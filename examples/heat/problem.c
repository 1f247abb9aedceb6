#include "problem.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Untimed, but part of the solution. */
enum { WARM_UP_STEPS = 10, MAX_CELLS = 1500 };

/* The host's time is that of enqueueing so many steps. More could fill the queue, and wait. */
enum { HOST_STEPS = 40 };

_Noreturn static void stop(const char *cause)
{
    fprintf(stderr, "heat: %s\n", cause);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

void heat_check(weft_status status)
{
    if (status != WEFT_SUCCESS)
        stop(weft_error_message());
}

/* The kernel is in a module for each back end, so that the program needs no GPU's runtime. */
static heat_launcher *find_kernel(const heat_problem *heat)
{
    char name[64];
    snprintf(name, sizeof name, "heat-%s.so", weft_context_backend(heat->context));
    void *module = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    heat_launcher *launch = NULL;
    if (module)
        *(void **)&launch = dlsym(module, "heat_update_gpu");
    const char *failure = dlerror();
    weft_device_info device = WEFT_INIT(weft_device_info);
    heat_check(weft_context_get_device_info(heat->context, heat->device, &device));
    if (!launch && device.is_gpu)
        stop(failure);
    return launch;
}

heat_problem heat_open(int argc, char **argv, int thread_level)
{
    int provided = 0;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    long cells = argc > 1 ? strtol(argv[1], NULL, 10) : 64;
    long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 200;
    if (argc > 3 || cells < 4 || cells > MAX_CELLS || steps <= WARM_UP_STEPS || steps > 100000000 ||
        steps % 2)
        stop("the arguments are CELLS (4 to 1500) and STEPS (even, and at least 12)");
    heat_problem heat = {
        .cells = (uint64_t)cells, .steps = (int)steps, .part = WEFT_INIT(weft_halo_info)};
    heat_check(weft_context_create(NULL, &heat.context));

    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &heat.device);
    MPI_Comm_free(&node);
    heat.device %= weft_context_device_count(heat.context);
    heat.launch = find_kernel(&heat);
    heat_check(weft_stream_create(heat.context, heat.device, &heat.stream));
    return heat;
}

static uint64_t length_of(const heat_problem *heat, int axis)
{
    return heat->part.owned.extent[axis] + 2;
}

static uint64_t array_cells(const heat_problem *heat)
{
    return length_of(heat, 0) * length_of(heat, 1) * length_of(heat, 2);
}

/* The starting value of a cell of the rank's array, and its global number. False for a ghost. */
static bool locate(const heat_problem *heat, uint64_t cell, double *value, uint64_t *number)
{
    *value = 1;
    *number = 0;
    for (int axis = 2; axis >= 0; cell /= length_of(heat, axis--)) {
        uint64_t index = cell % length_of(heat, axis);
        if (index == 0 || index + 1 == length_of(heat, axis))
            return false;
        uint64_t global = heat->part.global_start[axis] + index - 1;
        *value *= sin(2 * M_PI * (double)global / (double)heat->cells + axis + 1);
        *number = *number * heat->cells + global;
    }
    return true;
}

static double *host_array(const heat_problem *heat)
{
    double *array = malloc(array_cells(heat) * sizeof *array);
    if (!array)
        stop("out of memory");
    return array;
}

void heat_allocate(heat_problem *heat)
{
    uint64_t bytes = array_cells(heat) * sizeof(double);
    double *start = host_array(heat);
    for (uint64_t cell = 0, number = 0; cell < array_cells(heat); cell++)
        if (!locate(heat, cell, &start[cell], &number))
            start[cell] = (double)NAN;
    for (int i = 0; i < 2; i++) {
        void *array = NULL;
        heat_check(
            weft_memory_allocate(heat->context, WEFT_MEMORY_DEVICE, heat->device, bytes, &array));
        heat_check(weft_memory_copy(array, start, bytes, heat->stream));
        heat->arrays[i] = array;
    }
    heat_check(weft_stream_synchronize(heat->stream));
    free(start);
}

static void update_on_cpu(void *argument)
{
    const heat_update *update = argument;
    for (const weft_halo_box *box = update->boxes; box < update->boxes + update->box_count; box++)
        for (uint64_t i = box->start[0]; i < box->start[0] + box->extent[0]; i++)
            for (uint64_t j = box->start[1]; j < box->start[1] + box->extent[1]; j++)
                for (uint64_t k = box->start[2]; k < box->start[2] + box->extent[2]; k++)
                    heat_update_cell(update, i * update->plane + j * update->row + k);
}

static void update_boxes(const heat_problem *heat, int step, const weft_halo_box *boxes,
                         size_t count, weft_stream *stream)
{
    heat_update update = {.next = heat->arrays[(step + 1) % 2],
                          .now = heat->arrays[step % 2],
                          .plane = length_of(heat, 1) * length_of(heat, 2),
                          .row = length_of(heat, 2),
                          .box_count = count};
    memcpy(update.boxes, boxes, count * sizeof *boxes);
    if (!heat->launch) {
        heat_check(weft_stream_call(stream, update_on_cpu, &update, sizeof update));
        return;
    }
    const char *failure = heat->launch(&update, heat->device, weft_stream_native(stream));
    if (failure)
        stop(failure);
}

void heat_update_interior(const heat_problem *heat, int step, weft_stream *stream)
{
    update_boxes(heat, step, &heat->part.interior, 1, stream);
}

void heat_update_boundary(const heat_problem *heat, int step, weft_stream *stream)
{
    update_boxes(heat, step, heat->part.boundary, heat->part.boundary_count, stream);
}

/* The error is relative to the wave's height by then, unless that has sunk into the rounding. */
static void compare(const heat_problem *heat, double *error, uint64_t *checksum)
{
    double *found = host_array(heat);
    heat_check(
        weft_memory_copy(found, heat->arrays[0], array_cells(heat) * sizeof *found, heat->stream));
    heat_check(weft_stream_synchronize(heat->stream));
    double height = exp(-3 * pow(2 * M_PI / (double)heat->cells, 2) * HEAT_RATE * heat->steps);
    for (uint64_t cell = 0, number = 0, bits = 0; cell < array_cells(heat); cell++) {
        double start = 0;
        if (!locate(heat, cell, &start, &number))
            continue;
        *error = isnan(found[cell])
                     ? (double)INFINITY
                     : fmax(*error, fabs(found[cell] - height * start) / fmax(height, 1e-9));
        memcpy(&bits, &found[cell], sizeof bits);
        *checksum += bits * (2 * number + 1);
    }
    free(found);
}

void heat_solve(const heat_problem *heat, void (*advance)(void *solver, int steps), void *solver)
{
    advance(solver, WARM_UP_STEPS);
    heat_check(weft_stream_synchronize(heat->stream));
    MPI_Barrier(MPI_COMM_WORLD);
    int steps = heat->steps - WARM_UP_STEPS;
    int first_steps = steps < HOST_STEPS ? steps : HOST_STEPS;
    double started = MPI_Wtime();
    advance(solver, first_steps);
    double host_seconds = (MPI_Wtime() - started) / first_steps;
    advance(solver, steps - first_steps);
    heat_check(weft_stream_synchronize(heat->stream));
    double figures[3] = {(MPI_Wtime() - started) / steps, host_seconds, 0};

    uint64_t checksum = 0;
    int rank = 0;
    compare(heat, &figures[2], &checksum);
    MPI_Allreduce(MPI_IN_PLACE, figures, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        printf("backend=%s cells=%" PRIu64 " steps=%d microseconds_per_step=%.1f "
               "host_microseconds_per_step=%.1f error=%.3e checksum=%016" PRIx64 "\n",
               weft_context_backend(heat->context), heat->cells, heat->steps, 1e6 * figures[0],
               1e6 * figures[1], figures[2], checksum);
}

void heat_close(heat_problem *heat)
{
    weft_stream_destroy(heat->stream);
    weft_context_destroy(heat->context);
    MPI_Finalize();
}
