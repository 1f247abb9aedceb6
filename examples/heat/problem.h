/* The heat equation on a periodic cube of n^3 cells, starting from a product of sine waves, which
 * decays exponentially. Everything here but the exchange of ghosts. */
#ifndef HEAT_PROBLEM_H
#define HEAT_PROBLEM_H

#include "update.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct heat_problem {
    uint64_t cells; /* along each axis of the whole cube */
    int steps;
    weft_context *context;
    int device;
    weft_stream *stream;
    heat_launcher *launch; /* NULL where the update runs as a host function */
    weft_halo_info part;   /* this rank's place, and its boxes */
    double *arrays[2];     /* on the device, with one layer of ghosts; step s reads arrays[s % 2] */
} heat_problem;

/* Ends the job if `status` is a failure. */
void heat_check(weft_status status);

/* Starts MPI and weft, and reads the arguments: CELLS STEPS. */
heat_problem heat_open(int argc, char **argv, int thread_level);

/* Makes the arrays, once `part` is set. */
void heat_allocate(heat_problem *heat);

/* Enqueues step `step` for the interior, or for the cells that need ghosts. */
void heat_update_interior(const heat_problem *heat, int step, weft_stream *stream);
void heat_update_boundary(const heat_problem *heat, int step, weft_stream *stream);

/* Calls `advance` to enqueue steps, in even numbers, and then prints the time of one, the host's
 * share of that, the error against the analytic solution, and a checksum that does not depend on
 * the split. */
void heat_solve(const heat_problem *heat, void (*advance)(void *solver, int steps), void *solver);

void heat_close(heat_problem *heat);

#ifdef __cplusplus
}
#endif
#endif
