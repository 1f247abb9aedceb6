/* The shapes of fields on a grid of ranks. Pure code, whose cost follows the number of neighbours.
 *
 * Coordinates count cells from this rank's first, so ghosts on the low side have negative ones. */
#ifndef WEFT_HALO_GEOMETRY_H
#define WEFT_HALO_GEOMETRY_H

#include <weft/halo.h>

/* Keeps sums of extents and widths far from overflow. */
#define WEFT_MAX_EXTENT ((uint64_t)1 << 48)

/* The points from `begin` up to but without `end`. */
typedef struct weft_region {
    int64_t begin[WEFT_HALO_MAX_AXES], end[WEFT_HALO_MAX_AXES];
} weft_region;

/* False if the regions have no point in common. */
bool weft_regions_intersect(const weft_region *a, const weft_region *b, int axes,
                            weft_region *common);

/* One rank's cells. Along a periodic axis a rank may be met several times, in different places. */
typedef struct weft_subdomain {
    int rank;
    int step[WEFT_HALO_MAX_AXES]; /* from this rank, in ranks */
    weft_region cells;
} weft_subdomain;

/* What a rank knows of the grid. */
typedef struct weft_domain {
    int axes;
    bool corners;
    weft_subdomain own;
    /* All that the ghosts reach, and `own`: by rank, and then by step, from the last axis down. */
    weft_subdomain *near;
    size_t near_count;
    weft_region known; /* spans them, so ghosts leave it only at a wall */
} weft_domain;

/* How a field lies on any rank's cells. */
typedef struct weft_shape {
    int64_t low[WEFT_HALO_MAX_AXES], high[WEFT_HALO_MAX_AXES];
    bool staggered[WEFT_HALO_MAX_AXES];
    bool ends_at_walls;
} weft_shape;

bool weft_shape_is_staggered(const weft_shape *shape);

/* The points of this rank's array. */
weft_region weft_shape_array(const weft_shape *shape, const weft_domain *domain);

/* Fills in the array's extents, and its owned, interior and boundary boxes. */
void weft_shape_describe(const weft_shape *shape, const weft_domain *domain, weft_halo_info *info);

enum { WEFT_MAX_HELD = 2 * WEFT_HALO_MAX_AXES + 1, WEFT_MAX_SUPPLIED = 1 << WEFT_HALO_MAX_AXES };

/* The disjoint regions that an exchange leaves right on the rank that has `cells`: its own points,
 * and up to `depth` layers of ghosts. Returns how many. */
size_t weft_shape_held(const weft_shape *shape, const weft_domain *domain, const weft_region *cells,
                       int64_t depth, weft_region held[WEFT_MAX_HELD]);

/* The disjoint regions whose values come from the rank that has `cells`. Returns how many.
 *
 * Without `sums` that is one at most: the points that it owns. With it, they are all of its points.
 * The ranks that share a point then list it under different indices, one of them 0, and every rank
 * adds the terms in the order of those. */
size_t weft_shape_supplied(const weft_shape *shape, const weft_domain *domain,
                           const weft_region *cells, bool sums,
                           weft_region supplied[WEFT_MAX_SUPPLIED]);

#endif
