/* The form of halo whose fields are boxes on a grid. */
#include "halo/grid.h"
#include "halo/plan.h"
#include "util/hash.h"

static weft_status split_axis(weft_halo *halo, const weft_halo_options *options, int axis)
{
    uint64_t global = options->global_extent[axis];
    uint64_t extent = options->extent[axis];
    if (global && extent)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "axis %d needs either an extent or a global_extent",
                         axis);
    if (global) {
        uint64_t ranks = (uint64_t)halo->info.grid.ranks[axis];
        uint64_t at = (uint64_t)halo->info.coordinate[axis];
        uint64_t larger = global % ranks;
        extent = global / ranks + (at < larger);
        halo->info.global_start[axis] = at * (global / ranks) + (at < larger ? at : larger);
    }
    if (extent > WEFT_MAX_EXTENT)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "axis %d has an extent past 2^48", axis);
    halo->domain.own.cells.end[axis] = (int64_t)extent;
    return WEFT_SUCCESS;
}

static weft_status read_options(weft_halo *halo, const void *given, void *room,
                                weft_halo_settings *settings)
{
    weft_halo_options *options = room;
    WEFT_TRY(weft_struct_read(options, sizeof *options, given, "weft_halo_options"));
    *settings = (weft_halo_settings){options->memory, options->path, options->recordable, NULL,
                                     (uint64_t)options->order << 1 | options->corners};
    if ((unsigned)options->order > WEFT_ORDER_FORTRAN)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "unknown order %d", (int)options->order);
    weft_grid_request asked = {&options->grid, options->neighbours, options->rank_order,
                               options->global_extent};
    WEFT_TRY(weft_grid_resolve(halo->communicator, asked, &halo->info, &settings->hash));
    halo->domain.axes = halo->info.grid.axes;
    halo->domain.corners = options->corners;
    halo->domain.own.rank = weft_communicator_facts(halo->communicator)->rank;
    for (int axis = 0; axis < halo->domain.axes; axis++) {
        WEFT_TRY(split_axis(halo, options, axis));
        settings->hash = weft_hash(settings->hash, options->global_extent[axis]);
    }
    return weft_halo_read_fields(halo, options->fields, options->field_count, options,
                                 &settings->hash);
}

/* A staggered field's last point lies in the next cell, and is shared with diagonal neighbours. */
static weft_reach find_reach(weft_halo *halo)
{
    weft_reach reach = {.is_diagonal = halo->domain.corners || halo->staggered_fields,
                        .needs_full_grid = halo->staggered_fields};
    for (size_t i = 0; i < halo->field_count; i++) {
        const weft_shape *shape = &halo->fields[i].shape;
        reach.needs_full_grid |= shape->ends_at_walls;
        for (int axis = 0; axis < halo->domain.axes; axis++) {
            int64_t width =
                shape->low[axis] > shape->high[axis] ? shape->low[axis] : shape->high[axis];
            if (width + shape->staggered[axis] > reach.cells[axis])
                reach.cells[axis] = width + shape->staggered[axis];
            if (width > halo->deepest)
                halo->deepest = width;
        }
    }
    return reach;
}

static weft_status discover(weft_halo *halo, const void *read)
{
    const weft_halo_options *options = read;
    weft_domain *domain = &halo->domain;
    uint64_t longest[WEFT_HALO_MAX_AXES];
    for (int axis = 0; axis < WEFT_HALO_MAX_AXES; axis++)
        longest[axis] = (uint64_t)domain->own.cells.end[axis];
    WEFT_TRY(weft_agree_on_greatest(halo->communicator, WEFT_SUCCESS, longest, WEFT_HALO_MAX_AXES));
    for (int axis = 0; axis < domain->axes; axis++)
        if (!longest[axis])
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "axis %d needs either an extent or a global_extent", axis);
    weft_reach reach = find_reach(halo);
    WEFT_TRY(weft_domain_discover(halo->communicator, halo->info.neighbours, &reach, domain));
    for (size_t i = 0; i < halo->field_count; i++) {
        weft_region array = weft_shape_array(&halo->fields[i].shape, domain);
        WEFT_TRY(weft_halo_place_field(halo, i, domain->axes, options->order, &array));
    }
    return WEFT_SUCCESS;
}

static weft_status schedule(const weft_halo *halo, const weft_halo_call_options *call,
                            weft_halo_schedule *made)
{
    return weft_schedule_boxes(&halo->domain, halo->fields, call, made);
}

weft_status weft_halo_create(weft_communicator *communicator, const weft_halo_options *options,
                             weft_halo **halo)
{
    static const weft_halo_form form = {"the halo's grid, global extents, widths, order or fields",
                                        read_options, discover, schedule};
    WEFT_REQUIRE(communicator);
    return weft_halo_create_form(communicator, &form, options, &(weft_halo_options){0}, halo);
}
