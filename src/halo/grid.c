#include "halo/grid.h"

#include "transport/transport.h"
#include "util/hash.h"

#include <math.h>

static weft_status read_topology(MPI_Comm comm, const weft_grid *asked, weft_grid *grid)
{
    int periods[WEFT_HALO_MAX_AXES];
    int coordinates[WEFT_HALO_MAX_AXES];
    WEFT_TRY(weft_mpi_result(MPI_Cartdim_get(comm, &grid->axes), "reading the topology"));
    if (grid->axes < 1 || grid->axes > WEFT_HALO_MAX_AXES)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the communicator has %d axes: the limit is 1 to %d",
                         grid->axes, WEFT_HALO_MAX_AXES);
    WEFT_TRY(weft_mpi_result(MPI_Cart_get(comm, grid->axes, grid->ranks, periods, coordinates),
                             "reading the topology"));
    bool agrees = !asked->axes || asked->axes == grid->axes;
    for (int axis = 0; axis < grid->axes; axis++) {
        grid->periodic[axis] = periods[axis];
        agrees = agrees && (!asked->ranks[axis] || asked->ranks[axis] == grid->ranks[axis]) &&
                 (!asked->periodic[axis] || periods[axis]);
    }
    if (!agrees)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "grid differs from the communicator's Cartesian topology");
    return WEFT_SUCCESS;
}

typedef struct fitting {
    const weft_grid *asked;
    const uint64_t *cells;
    weft_grid trial, best;
    double least_cost;
} fitting;

/* Tries every way to put `left` ranks on the free axes from `axis` on. The cost is the surface of a
 * share over its volume, and far more for an axis that leaves ranks without cells. */
static void try_factors(fitting *state, int axis, int left, double cost)
{
    while (axis < state->trial.axes && state->asked->ranks[axis])
        axis++;
    if (axis == state->trial.axes && left == 1 && cost < state->least_cost) {
        state->best = state->trial;
        state->least_cost = cost;
    }
    if (axis == state->trial.axes || cost >= state->least_cost)
        return;
    for (int divisor = 1; divisor <= left / divisor; divisor++)
        for (int i = 0; i < 2 && left % divisor == 0; i++) {
            int ranks = state->trial.ranks[axis] = i ? left / divisor : divisor;
            double surface = ranks / (double)state->cells[axis];
            try_factors(state, axis + 1, left / ranks, cost + (surface > 1 ? 1e3 : 1) * surface);
        }
}

/* MPI_Dims_create knows nothing of the cells, and may leave ranks without any. */
static void fit_to_cells(const weft_grid *asked, const uint64_t cells[], weft_grid *grid)
{
    bool leaves_empty = false;
    int free_ranks = 1;
    for (int axis = 0; axis < grid->axes; axis++) {
        if (asked->ranks[axis])
            continue;
        if (!cells[axis])
            return;
        leaves_empty |= cells[axis] < (uint64_t)grid->ranks[axis];
        free_ranks *= grid->ranks[axis];
    }
    fitting state = {asked, cells, *grid, *grid, (double)INFINITY};
    if (leaves_empty)
        try_factors(&state, 0, free_ranks, 0);
    *grid = state.best;
}

static weft_status check_axes(int axes)
{
    if (axes < 1 || axes > WEFT_HALO_MAX_AXES)
        return WEFT_FAIL(
            WEFT_ERROR_INVALID,
            "grid.axes is %d: give 1 to %d, or a Cartesian communicator and no neighbours", axes,
            WEFT_HALO_MAX_AXES);
    return WEFT_SUCCESS;
}

/* MPI_Dims_create aborts on bad input by default, so the input is checked first. */
static weft_status balance(int rank_count, const weft_grid *asked, weft_grid *grid)
{
    WEFT_TRY(check_axes(asked->axes));
    grid->axes = asked->axes;
    int left = rank_count;
    bool fits = true;
    bool has_free_axis = false;
    for (int axis = 0; axis < grid->axes && fits; axis++) {
        int ranks = grid->ranks[axis] = asked->ranks[axis];
        grid->periodic[axis] = asked->periodic[axis];
        has_free_axis = has_free_axis || !ranks;
        fits = !ranks || (ranks > 0 && left % ranks == 0);
        left /= ranks > 0 ? ranks : 1;
    }
    if (!fits || (left > 1 && !has_free_axis))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "grid.ranks does not make up the %d ranks",
                         rank_count);
    return weft_mpi_result(MPI_Dims_create(rank_count, grid->axes, grid->ranks), "picking a grid");
}

static void find_place(int rank, weft_order rank_order, weft_halo_info *info)
{
    const weft_grid *grid = &info->grid;
    for (int i = 0, distance = 1; i < grid->axes; i++) {
        int axis = rank_order == WEFT_ORDER_FORTRAN ? i : grid->axes - 1 - i;
        int last = grid->ranks[axis] - 1;
        int at = info->coordinate[axis] = rank / distance % grid->ranks[axis];
        if (at > 0 || grid->periodic[axis])
            info->neighbours[2 * axis] = rank + (at > 0 ? -1 : last) * distance;
        if (at < last || grid->periodic[axis])
            info->neighbours[2 * axis + 1] = rank + (at < last ? 1 : -last) * distance;
        distance *= grid->ranks[axis];
    }
}

static weft_status read_neighbours(int rank_count, weft_grid_request asked, weft_halo_info *info)
{
    WEFT_TRY(check_axes(asked.grid->axes));
    info->grid.axes = asked.grid->axes;
    for (int side = 0; side < 2 * info->grid.axes; side++) {
        int peer = info->neighbours[side] = asked.neighbours[side];
        if (peer != MPI_PROC_NULL && (peer < 0 || peer >= rank_count))
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "neighbours[%d] is %d: give one of the %d ranks, or MPI_PROC_NULL",
                             side, peer, rank_count);
        if (asked.global_extent && asked.global_extent[side / 2])
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "with named neighbours, give each rank's extent and no global_extent");
    }
    return WEFT_SUCCESS;
}

static weft_status resolve_numbered(const weft_communicator *communicator, weft_grid_request asked,
                                    weft_halo_info *info)
{
    const weft_communicator_info *facts = weft_communicator_facts(communicator);
    int topology = MPI_UNDEFINED;
    MPI_Comm comm = MPI_COMM_NULL;
    WEFT_TRY(weft_communicator_get_mpi(communicator, &comm));
    WEFT_TRY(weft_mpi_result(MPI_Topo_test(comm, &topology), "reading the topology"));
    if (topology == MPI_CART && asked.rank_order != WEFT_ORDER_C)
        return WEFT_FAIL(
            WEFT_ERROR_INVALID,
            "rank_order is set, but a Cartesian communicator has its own, which is C's");
    WEFT_TRY(topology == MPI_CART ? read_topology(comm, asked.grid, &info->grid)
                                  : balance(facts->rank_count, asked.grid, &info->grid));
    if (topology != MPI_CART && asked.global_extent)
        fit_to_cells(asked.grid, asked.global_extent, &info->grid);
    find_place(facts->rank, asked.rank_order, info);
    return WEFT_SUCCESS;
}

weft_status weft_grid_resolve(const weft_communicator *communicator, weft_grid_request asked,
                              weft_halo_info *info, uint64_t *hash)
{
    if ((unsigned)asked.rank_order > WEFT_ORDER_FORTRAN)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown rank_order %d", (int)asked.rank_order);
    int rank_count = weft_communicator_facts(communicator)->rank_count;
    WEFT_TRY(asked.neighbours ? read_neighbours(rank_count, asked, info)
                              : resolve_numbered(communicator, asked, info));
    *hash = weft_hash(*hash, asked.rank_order);
    for (int axis = 0; axis < info->grid.axes; axis++)
        *hash = weft_hash(weft_hash(*hash, (uint64_t)info->grid.ranks[axis]),
                          info->grid.periodic[axis]);
    return WEFT_SUCCESS;
}
