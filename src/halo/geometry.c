#include "halo/geometry.h"

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

bool weft_regions_intersect(const weft_region *a, const weft_region *b, int axes,
                            weft_region *common)
{
    for (int axis = 0; axis < axes; axis++) {
        common->begin[axis] = greatest(a->begin[axis], b->begin[axis]);
        common->end[axis] = least(a->end[axis], b->end[axis]);
        if (common->begin[axis] >= common->end[axis])
            return false;
    }
    return true;
}

static bool is_empty(const weft_region *region, int axes)
{
    return !weft_regions_intersect(region, region, axes, &(weft_region){0});
}

bool weft_shape_is_staggered(const weft_shape *shape)
{
    bool any = false;
    for (int axis = 0; axis < WEFT_HALO_MAX_AXES; axis++)
        any |= shape->staggered[axis];
    return any;
}

/* With both ends of each staggered axis. */
static weft_region points_of(const weft_shape *shape, weft_region cells)
{
    for (int axis = 0; axis < WEFT_HALO_MAX_AXES; axis++)
        cells.end[axis] += shape->staggered[axis];
    return cells;
}

static weft_region add_ghosts(const weft_shape *shape, weft_region points, int64_t depth)
{
    for (int axis = 0; axis < WEFT_HALO_MAX_AXES; axis++) {
        points.begin[axis] -= least(shape->low[axis], depth);
        points.end[axis] += least(shape->high[axis], depth);
    }
    return points;
}

weft_region weft_shape_array(const weft_shape *shape, const weft_domain *domain)
{
    weft_region array = add_ghosts(shape, points_of(shape, domain->own.cells), INT64_MAX);
    weft_region within_walls = points_of(shape, domain->known);
    for (int axis = 0; shape->ends_at_walls && axis < domain->axes; axis++) {
        array.begin[axis] = greatest(array.begin[axis], within_walls.begin[axis]);
        array.end[axis] = least(array.end[axis], within_walls.end[axis]);
    }
    return array;
}

static weft_halo_box box_of(const weft_region *region, const weft_region *array)
{
    weft_halo_box box;
    for (int axis = 0; axis < WEFT_HALO_MAX_AXES; axis++) {
        box.start[axis] = (uint64_t)(region->begin[axis] - array->begin[axis]);
        box.extent[axis] = (uint64_t)(region->end[axis] - region->begin[axis]);
    }
    return box;
}

/* The boundary boxes are slabs of the ghost width, cut from both sides of each axis in turn so that
 * they don't overlap. What is left is the interior. */
void weft_shape_describe(const weft_shape *shape, const weft_domain *domain, weft_halo_info *info)
{
    weft_region array = weft_shape_array(shape, domain);
    weft_region left = points_of(shape, domain->own.cells);
    info->owned = box_of(&left, &array);
    info->boundary_count = 0;
    for (int axis = 0; axis < domain->axes; axis++) {
        info->array_extent[axis] = (uint64_t)(array.end[axis] - array.begin[axis]);
        weft_region low = left;
        left.begin[axis] = low.end[axis] =
            least(left.begin[axis] + shape->low[axis] + shape->staggered[axis], left.end[axis]);
        weft_region high = left;
        left.end[axis] = high.begin[axis] =
            greatest(left.end[axis] - shape->high[axis] - shape->staggered[axis], left.begin[axis]);
        if (!is_empty(&low, domain->axes))
            info->boundary[info->boundary_count++] = box_of(&low, &array);
        if (!is_empty(&high, domain->axes))
            info->boundary[info->boundary_count++] = box_of(&high, &array);
    }
    info->interior = box_of(&left, &array);
}

size_t weft_shape_held(const weft_shape *shape, const weft_domain *domain, const weft_region *cells,
                       int64_t depth, weft_region held[WEFT_MAX_HELD])
{
    weft_region points = points_of(shape, *cells);
    weft_region all = add_ghosts(shape, points, depth);
    size_t count = 0;
    held[count++] = domain->corners ? all : points;
    for (int axis = 0; !domain->corners && axis < domain->axes; axis++) {
        weft_region low = points;
        weft_region high = points;
        low.begin[axis] = all.begin[axis];
        low.end[axis] = points.begin[axis];
        high.begin[axis] = points.end[axis];
        high.end[axis] = all.end[axis];
        held[count++] = low;
        held[count++] = high;
    }
    return count;
}

size_t weft_shape_supplied(const weft_shape *shape, const weft_domain *domain,
                           const weft_region *cells, bool sums,
                           weft_region supplied[WEFT_MAX_SUPPLIED])
{
    if (is_empty(cells, domain->axes))
        return 0;
    size_t count = 1;
    supplied[0] = *cells;
    for (int axis = 0; axis < domain->axes; axis++) {
        if (!shape->staggered[axis])
            continue;
        if (!sums) {
            supplied[0].end[axis] += cells->end[axis] == domain->known.end[axis];
            continue;
        }
        /* The first point gets a bit of the index, as the rank below has a term for it too. */
        int64_t split = cells->begin[axis] + (cells->begin[axis] != domain->known.begin[axis]);
        for (size_t i = 0; i < count; i++) {
            supplied[count + i] = supplied[i];
            supplied[count + i].end[axis] = supplied[i].begin[axis] = split;
            supplied[i].end[axis]++;
        }
        count *= 2;
    }
    return count;
}
