/* Finding the ranks that a rank's ghosts reach, and their cells.
 *
 * A rank knows only those beside it. So each subdomain spreads from rank to rank, a step a round
 * and always away from where it began, for as long as ghosts could reach back to it. */
#include "halo/grid.h"
#include "transport/transport.h"
#include "util/array.h"
#include "util/compare.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_SUBDOMAINS = 4096, MAX_STEPS = 1024 };

/* A side is an index into the neighbours: twice the axis, plus 1 for the high one. */
typedef struct report {
    int peer;
    int side;       /* of the sender's that it leaves by */
    unsigned walls; /* a bit for each of the sender's sides */
    weft_subdomain subdomain;
} report;

typedef struct search {
    const int *neighbours;
    const weft_reach *reach;
    weft_domain *domain;
    unsigned walls;
} search;

static int compare_steps(const void *left, const void *right)
{
    const weft_subdomain *a = left;
    const weft_subdomain *b = right;
    for (int axis = WEFT_HALO_MAX_AXES - 1; axis >= 0; axis--)
        if (a->step[axis] != b->step[axis])
            return WEFT_COMPARE(a->step[axis], b->step[axis]);
    return 0;
}

static int compare_ranks(const void *left, const void *right)
{
    int order =
        WEFT_COMPARE(((const weft_subdomain *)left)->rank, ((const weft_subdomain *)right)->rank);
    return order ? order : compare_steps(left, right);
}

static void shift(weft_region *cells, int axis, int64_t by)
{
    cells->begin[axis] += by;
    cells->end[axis] += by;
}

static bool is_of_use(const search *state, const weft_subdomain *subdomain, int side)
{
    int axis = side / 2;
    bool is_high = side % 2;
    for (int other = 0; !state->reach->is_diagonal && other < state->domain->axes; other++)
        if (other != axis && subdomain->step[other])
            return false;
    int64_t cells_between = is_high
                                ? state->domain->own.cells.end[axis] - subdomain->cells.end[axis]
                                : subdomain->cells.begin[axis];
    return state->neighbours[side] != MPI_PROC_NULL &&
           (is_high ? subdomain->step[axis] <= 0 : subdomain->step[axis] >= 0) &&
           cells_between < state->reach->cells[axis];
}

/* Reports the subdomains from `first` on. Going from one rank's coordinates to the next takes the
 * extent of the lower of the two, so that one shifts the cells. */
static weft_status write_reports(const search *state, size_t first, report **reports, size_t *count)
{
    const weft_domain *domain = state->domain;
    for (size_t i = first; i < domain->near_count; i++)
        for (int side = 0; side < 2 * domain->axes; side++) {
            if (!is_of_use(state, &domain->near[i], side))
                continue;
            int axis = side / 2;
            report next = {state->neighbours[side], side, state->walls, domain->near[i]};
            next.subdomain.step[axis] += side % 2 ? -1 : 1;
            if (side % 2)
                shift(&next.subdomain.cells, axis, -domain->own.cells.end[axis]);
            if (abs(next.subdomain.step[axis]) > MAX_STEPS)
                return WEFT_FAIL(WEFT_ERROR_INVALID,
                                 "along axis %d, ghosts reach past the limit of %d ranks", axis,
                                 MAX_STEPS);
            WEFT_APPEND(*reports, *count, next);
        }
    return WEFT_SUCCESS;
}

/* For what a neighbour reports of itself. */
static weft_status check_neighbour(const search *state, const report *got)
{
    const weft_subdomain *own = &state->domain->own;
    int along = got->side / 2;
    if (state->neighbours[got->side ^ 1] != got->peer)
        return WEFT_FAIL(WEFT_ERROR_MISMATCH,
                         "rank %d has rank %d as neighbours[%d], which does not have it as "
                         "neighbours[%d]",
                         got->peer, own->rank, got->side, got->side ^ 1);
    for (int axis = 0; axis < state->domain->axes; axis++)
        if (axis != along && got->subdomain.cells.end[axis] != own->cells.end[axis])
            return WEFT_FAIL(WEFT_ERROR_MISMATCH,
                             "ranks %d and %d are neighbours along axis %d, but have %" PRId64
                             " and %" PRId64 " cells along axis %d",
                             got->peer, own->rank, along, got->subdomain.cells.end[axis],
                             own->cells.end[axis], axis);
    if (state->reach->needs_full_grid && (got->walls ^ state->walls) & ~(3U << 2 * along))
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                         "the grid has a hole beside ranks %d and %d, so no field can be staggered "
                         "or end at walls",
                         got->peer, own->rank);
    return WEFT_SUCCESS;
}

/* Appends the subdomains that have come. Each comes in one round only, but perhaps by several ways.
 */
static weft_status read_reports(const search *state, report *reports, size_t count, bool is_first)
{
    weft_domain *domain = state->domain;
    size_t known = domain->near_count;
    for (size_t i = 0; i < count; i++) {
        int axis = reports[i].side / 2;
        if (is_first)
            WEFT_TRY(check_neighbour(state, &reports[i]));
        if (reports[i].side % 2 == 0)
            shift(&reports[i].subdomain.cells, axis, domain->own.cells.end[axis]);
        WEFT_APPEND(domain->near, domain->near_count, reports[i].subdomain);
    }
    qsort(domain->near + known, count, sizeof *domain->near, compare_steps);
    domain->near_count = known;
    for (size_t i = known; i < known + count; i++) {
        const weft_subdomain *last = &domain->near[domain->near_count - 1];
        const weft_subdomain *next = &domain->near[i];
        if (compare_steps(last, next))
            domain->near[domain->near_count++] = *next;
        else if (last->rank != next->rank ||
                 memcmp(&last->cells, &next->cells, sizeof next->cells) != 0)
            return WEFT_FAIL(WEFT_ERROR_MISMATCH,
                             "the neighbours form no grid: two ways to one place lead to ranks %d "
                             "and %d",
                             last->rank, next->rank);
    }
    if (domain->near_count > MAX_SUBDOMAINS)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "ghosts reach past the limit of %d subdomains",
                         MAX_SUBDOMAINS);
    return WEFT_SUCCESS;
}

static weft_status begin_search(search *state)
{
    weft_domain *domain = state->domain;
    for (int side = 0; side < 2 * domain->axes; side++)
        state->walls |= (unsigned)(state->neighbours[side] == MPI_PROC_NULL) << side;
    WEFT_APPEND(domain->near, domain->near_count, domain->own);
    return WEFT_SUCCESS;
}

static void end_search(weft_domain *domain)
{
    qsort(domain->near, domain->near_count, sizeof *domain->near, compare_ranks);
    weft_region *known = &domain->known;
    for (size_t i = 0; i < domain->near_count; i++)
        for (int axis = 0; axis < domain->axes; axis++) {
            const weft_region *cells = &domain->near[i].cells;
            if (cells->begin[axis] < known->begin[axis])
                known->begin[axis] = cells->begin[axis];
            if (cells->end[axis] > known->end[axis])
                known->end[axis] = cells->end[axis];
        }
}

weft_status weft_domain_discover(weft_communicator *communicator, const int neighbours[],
                                 const weft_reach *reach, weft_domain *domain)
{
    search state = {neighbours, reach, domain, 0};
    weft_status status = begin_search(&state);
    for (size_t reported = 0, round = 0;; round++) {
        report *reports = NULL;
        size_t count = 0;
        if (status == WEFT_SUCCESS)
            status = write_reports(&state, reported, &reports, &count);
        reported = domain->near_count;
        uint64_t any = count;
        weft_status agreed = weft_agree_on_greatest(communicator, status, &any, 1);
        if (agreed != WEFT_SUCCESS || !any) {
            free(reports);
            if (agreed == WEFT_SUCCESS && status == WEFT_SUCCESS)
                end_search(domain);
            return agreed;
        }
        weft_records arrived;
        status = weft_sparse_exchange(communicator, status, sizeof *reports,
                                      (weft_records){reports, count}, &arrived);
        if (status == WEFT_SUCCESS)
            status = read_reports(&state, arrived.data, arrived.count, round == 0);
        free(reports);
        free(arrived.data);
    }
}
