/* A rank's place among the others. */
#ifndef WEFT_HALO_GRID_H
#define WEFT_HALO_GRID_H

#include "halo/geometry.h"

typedef struct weft_grid_request {
    const weft_grid *grid;
    const int *neighbours;
    weft_order rank_order;
    const uint64_t *global_extent; /* may be NULL */
} weft_grid_request;

/* Completes the grid that the application asked for, and fills in the info's grid, coordinate and
 * neighbours. Folds what must be the same on every rank into `hash`. */
weft_status weft_grid_resolve(const weft_communicator *communicator, weft_grid_request asked,
                              weft_halo_info *info, uint64_t *hash);

/* How far a rank has to look. */
typedef struct weft_reach {
    int64_t cells[WEFT_HALO_MAX_AXES];
    bool is_diagonal;
    bool needs_full_grid; /* the named neighbours may leave no holes */
} weft_reach;

/* neighbours.c. Collective: fills in `near` and `known` of a domain that has the rest, and checks
 * that the neighbours agree. Free `near` even on failure. A failure may be this rank's alone. */
weft_status weft_domain_discover(weft_communicator *communicator, const int neighbours[],
                                 const weft_reach *reach, weft_domain *domain);

#endif
