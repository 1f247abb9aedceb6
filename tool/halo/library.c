#include "halo/halo.h"

#include <string.h>

/* With the default 20 samples, a method makes at least 100 exchanges. */
enum { FEWEST_EXCHANGES = 5, MOST_EXCHANGES = 100 };

enum { TUNED_INDEX = TRAFFIC_MPI + 1 };

const job_method HALO_METHODS[] = {
    TRAFFIC_MPI_ENTRY,
    {"mpi-tuned", ROLE_BASELINE, "MPI with all messages posted at once, and fused packing"},
    TRAFFIC_OTHER_ENTRIES,
    {0}};

/* Neither MPI baseline is ever omitted, so every bit that is set moves up by one. */
uint32_t halo_omitted(const traffic *traffic)
{
    return traffic_omitted(traffic) << 1;
}

static void name_grid(rank_grid *ranks)
{
    for (int axis = 0; axis < ranks->grid.axes; axis++) {
        size_t used = strlen(ranks->name);
        snprintf(ranks->name + used, sizeof ranks->name - used, "%s%d", axis ? "x" : "",
                 ranks->grid.ranks[axis]);
    }
}

/* A plan without ghosts has no links, and still says how it would split the cells. */
static weft_status balance(const traffic *traffic, const uint64_t *cells, weft_grid *grid)
{
    if (!cells)
        return ranks_result(MPI_Dims_create(traffic->info.rank_count, grid->axes, grid->ranks));
    weft_halo_field field = {.size = sizeof field, .element_bytes = 1};
    weft_halo_options options = {
        .size = sizeof options, .grid = *grid, .fields = &field, .field_count = 1};
    memcpy(options.global_extent, cells, (size_t)grid->axes * sizeof *cells);
    weft_halo *plan = NULL;
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    TRY(weft_halo_create(traffic->communicator, &options, &plan));
    weft_status status = weft_halo_get_info(plan, &info);
    weft_halo_destroy(plan);
    *grid = info.grid;
    return status;
}

weft_status rank_grid_make(const traffic *traffic, const axis_list *asked, int axes,
                           const uint64_t *cells, rank_grid *made)
{
    int rank_count = traffic->info.rank_count;
    *made = (rank_grid){.grid.axes = axes};
    if (asked->count && asked->count != axes)
        return FAIL_USAGE("--mpi has %d numbers, but the workload has %d axes", asked->count, axes);
    double product = 1;
    for (int axis = 0; axis < asked->count; axis++)
        product *= made->grid.ranks[axis] = (int)asked->values[axis];
    if (!asked->count)
        TRY(balance(traffic, cells, &made->grid));
    name_grid(made);
    if (asked->count && product != rank_count)
        return FAIL_USAGE("--mpi: the grid %s needs %.0f ranks, but %d %s running", made->name,
                          product, rank_count, rank_count == 1 ? "is" : "are");
    for (int axis = axes - 1, rank = traffic->info.rank; axis >= 0; axis--) {
        made->coordinate[axis] = rank % made->grid.ranks[axis];
        rank /= made->grid.ranks[axis];
    }
    return WEFT_SUCCESS;
}

int rank_grid_neighbour(const rank_grid *ranks, const int step[])
{
    int rank = 0;
    for (int axis = 0; axis < ranks->grid.axes; axis++) {
        int count = ranks->grid.ranks[axis];
        int unwrapped = ranks->coordinate[axis] + step[axis];
        int wrapped = (unwrapped + count) % count;
        if (wrapped != unwrapped && !ranks->grid.periodic[axis])
            return MPI_PROC_NULL;
        rank = rank * count + wrapped;
    }
    return rank;
}

static weft_status exchange(void *instance, int index)
{
    (void)index;
    exchanger *exchanger = instance;
    return weft_halo_exchange(exchanger->plan, exchanger->buffers,
                              traffic_stream(exchanger->traffic));
}

exchanger exchanger_make(const traffic *traffic, int index)
{
    return (exchanger){.traffic = traffic,
                       .method = index < TUNED_INDEX ? index : index - 1,
                       .tuned = index == TUNED_INDEX || index - 1 == TRAFFIC_NCCL};
}

/* The slowest kind that this rank uses. */
static weft_route find_worst_route(const exchanger *exchanger, const weft_halo_info *info)
{
    weft_route worst = {0};
    for (size_t i = 0; i < info->route_count; i++) {
        weft_route route = WEFT_INIT(weft_route);
        if (weft_halo_get_route(exchanger->plan, i, &route) == WEFT_SUCCESS &&
            route.path > worst.path)
            worst = route;
    }
    return worst;
}

weft_status exchanger_start(exchanger *exchanger, weft_status (*operate)(void *instance, int index))
{
    const traffic *traffic = exchanger->traffic;
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    if (exchanger->plan)
        TRY(weft_halo_get_info(exchanger->plan, &info));
    bool calls_nccl = exchanger->method == TRAFFIC_NCCL;
    exchanger->timer = (traffic_timer){
        .traffic = traffic,
        .operate = exchanger->plan ? exchange : operate,
        .instance = exchanger,
        .gated = traffic_can_gate(traffic, exchanger->method, info.recordable || calls_nccl),
        .fewest = FEWEST_EXCHANGES,
        .most = MOST_EXCHANGES,
        .first = 2};
    traffic_fit_nccl(&exchanger->timer,
                     calls_nccl || find_worst_route(exchanger, &info).path == WEFT_PATH_NCCL, 2);
    /* NCCL connects at its first calls, which are best kept out of a recording. */
    if (calls_nccl)
        TRY(operate(exchanger, 0));
    return calls_nccl ? traffic_settle(traffic) : WEFT_SUCCESS;
}

void exchanger_close(exchanger *exchanger)
{
    traffic_timer_close(&exchanger->timer);
    weft_halo_destroy(exchanger->plan);
}

weft_status exchanger_run(void *instance, sample *sample)
{
    return traffic_time(&((exchanger *)instance)->timer, sample);
}

void exchanger_describe(void *instance, json_t *row)
{
    const exchanger *exchanger = instance;
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    if (exchanger->plan && weft_halo_get_info(exchanger->plan, &info) == WEFT_SUCCESS)
        json_object_set_new(row, "buffer_bytes", json_integer((json_int_t)info.buffer_bytes));
    weft_route worst = find_worst_route(exchanger, &info);
    traffic_describe(exchanger->traffic, exchanger->method, worst.size ? &worst : NULL, row);
}
