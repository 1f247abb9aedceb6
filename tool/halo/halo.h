/* weft halo has two workloads: the faces of a lattice, and the ghosts of a strided field. */
#ifndef TOOL_HALO_H
#define TOOL_HALO_H

#include "harness/parse.h"
#include "traffic/traffic.h"

#include <weft/halo.h>

enum { AXES = WEFT_HALO_MAX_AXES, LATTICE_AXES = 4 };

/* One value for each axis; `count` is 0 if the option was not given. */
typedef struct axis_list {
    int count;
    uint64_t values[AXES];
} axis_list;

typedef struct halo_settings {
    traffic_settings traffic;
    axis_list ranks, cells, widths, periodic;
    range lengths;
    bool has_lengths, has_fill, corners, indexed;
    double fill;
    const char *input, *dump;
} halo_settings;

/* Each runs its workload on host and then on device memory, as far as the settings ask. */
weft_status lattice_run(traffic *traffic, const halo_settings *settings);
weft_status field_run(traffic *traffic, const halo_settings *settings);

/* ---- library.c: what the two share ---- */

/* The grid of ranks from --mpi, or the one that weft balances, and this rank's place in it. */
typedef struct rank_grid {
    weft_grid grid;
    int coordinate[AXES];
    char name[12 * AXES]; /* "2x2x1" */
} rank_grid;

/* Collective. `cells` is the global extent along each axis, or NULL. */
weft_status rank_grid_make(const traffic *traffic, const axis_list *asked, int axes,
                           const uint64_t *cells, rank_grid *made);

/* The rank that lies `step` away, or MPI_PROC_NULL. */
int rank_grid_neighbour(const rank_grid *ranks, const int step[]);

/* TRAFFIC_METHODS, with `mpi-tuned` inserted after `mpi`. */
extern const job_method HALO_METHODS[];

/* As traffic_omitted, for HALO_METHODS. */
uint32_t halo_omitted(const traffic *traffic);

/* What a method of either workload has. */
typedef struct exchanger {
    const traffic *traffic;
    int method; /* a traffic_method */
    bool tuned; /* `nccl`, and `mpi-tuned`, whose `method` is TRAFFIC_MPI */
    traffic_timer timer;
    weft_halo *plan; /* for the library's methods */
    void *buffers[4 * LATTICE_AXES];
} exchanger;

/* For the method at `index` in HALO_METHODS. */
exchanger exchanger_make(const traffic *traffic, int index);

/* Sets up the timer, once `plan` is made. `operate` serves the methods that have no plan. */
weft_status exchanger_start(exchanger *exchanger,
                            weft_status (*operate)(void *instance, int index));

void exchanger_close(exchanger *exchanger);

/* As method_calls, for an instance that starts with an exchanger. */
weft_status exchanger_run(void *instance, sample *sample);
void exchanger_describe(void *instance, json_t *row);

#endif
