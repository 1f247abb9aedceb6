/* A 3-D heat solver on any number of ranks, on the CPU or on GPUs:
 *     mpirun -n 8 example-heat [--live] 256 1000
 * The interior is updated while the ghosts travel, and where the paths allow it, a pair of steps is
 * recorded once and replayed. With --live, every step is enqueued. */
#include "problem.h"

#include <string.h>

typedef struct solver {
    heat_problem heat;
    weft_halo *halo;
    weft_recording *two_steps;
} solver;

static void plan_halo(weft_communicator *communicator, solver *own)
{
    weft_halo_field field = WEFT_INIT(weft_halo_field);
    field.element_bytes = sizeof(double);
    weft_halo_options options = WEFT_INIT(weft_halo_options);
    options.grid.axes = 3;
    for (int axis = 0; axis < 3; axis++) {
        options.grid.periodic[axis] = true;
        options.global_extent[axis] = own->heat.cells;
        options.low_width[axis] = options.high_width[axis] = 1;
    }
    options.fields = &field;
    options.field_count = 1;
    options.memory = WEFT_MEMORY_DEVICE;
    heat_check(weft_halo_create(communicator, &options, &own->halo));
    heat_check(weft_halo_get_info(own->halo, &own->heat.part));
}

static void enqueue_two_steps(const solver *own)
{
    const heat_problem *heat = &own->heat;
    for (int step = 0; step < 2; step++) {
        heat_check(weft_halo_begin(own->halo, (void *[]){heat->arrays[step]}, heat->stream));
        heat_update_interior(heat, step, heat->stream);
        heat_check(weft_halo_end(own->halo, heat->stream));
        heat_update_boundary(heat, step, heat->stream);
    }
}

static void advance(void *argument, int steps)
{
    const solver *own = argument;
    for (int step = 0; step < steps; step += 2) {
        if (own->two_steps)
            heat_check(weft_recording_replay(own->two_steps, own->heat.stream));
        else
            enqueue_two_steps(own);
    }
}

int main(int argc, char **argv)
{
    bool live = argc > 1 && !strcmp(argv[1], "--live");
    solver own = {.heat = heat_open(argc - live, argv + live, MPI_THREAD_MULTIPLE)};
    heat_problem *heat = &own.heat;
    weft_communicator *communicator = NULL;
    heat_check(
        weft_communicator_create(heat->context, heat->device, MPI_COMM_WORLD, NULL, &communicator));
    plan_halo(communicator, &own);
    heat_allocate(heat);
    if (heat->part.recordable && !live) {
        heat_check(weft_recording_begin(heat->stream));
        enqueue_two_steps(&own);
        heat_check(weft_recording_end(heat->stream, &own.two_steps));
    }

    heat_solve(heat, advance, &own);

    weft_recording_destroy(own.two_steps);
    weft_halo_destroy(own.halo);
    weft_communicator_destroy(communicator);
    heat_close(heat);
    return 0;
}
