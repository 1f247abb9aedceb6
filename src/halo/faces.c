/* The lattice form of halo: one message for each face, which the application packs itself. */
#include "halo/grid.h"
#include "halo/plan.h"

#include <stdlib.h>

static weft_status read_options(weft_halo *halo, const void *given, void *room,
                                weft_halo_settings *settings)
{
    weft_halo_faces_options *options = room;
    WEFT_TRY(weft_struct_read(options, sizeof *options, given, "weft_halo_faces_options"));
    *settings = (weft_halo_settings){options->memory, options->path, options->recordable,
                                     options->buffers, 0};
    weft_grid_request asked = {&options->grid, options->neighbours, options->rank_order, NULL};
    WEFT_TRY(weft_grid_resolve(halo->communicator, asked, &halo->info, &settings->hash));
    int rank = weft_communicator_facts(halo->communicator)->rank;
    halo->buffer_count = 4 * (size_t)halo->info.grid.axes;
    halo->all_fields = ((uint64_t)1 << halo->buffer_count) - 1;
    for (int axis = 0; axis < halo->info.grid.axes; axis++) {
        uint64_t bytes = halo->face_bytes[axis] = options->face_bytes[axis];
        if (bytes > WEFT_MAX_MESSAGE_BYTES)
            return WEFT_FAIL(WEFT_ERROR_INVALID, "face_bytes[%d] is past the limit of 2^48", axis);
        /* Only faces that are copied within this rank need a rule. The links check the others. */
        for (int role = 0; role < 4 && halo->info.neighbours[2 * axis] == rank; role++)
            halo->rules[4 * axis + role] = (weft_buffer_rule){.bytes = bytes, .alignment = 1};
    }
    return WEFT_SUCCESS;
}

/* Named neighbours must name each other, or a rank would wait for one that never comes. */
static weft_status check_neighbours(weft_halo *halo, const void *read)
{
    if (!((const weft_halo_faces_options *)read)->neighbours)
        return WEFT_SUCCESS;
    weft_domain domain = {.axes = halo->info.grid.axes,
                          .own.rank = weft_communicator_facts(halo->communicator)->rank};
    weft_reach reach = {0};
    for (int axis = 0; axis < domain.axes; axis++)
        domain.own.cells.end[axis] = reach.cells[axis] = 1;
    weft_status status =
        weft_domain_discover(halo->communicator, halo->info.neighbours, &reach, &domain);
    free(domain.near);
    return status;
}

/* Adds a send to the neighbour on one side, and a receive from the opposite one. If the neighbour
 * is this rank, it is a local copy. */
static weft_status add_shift(const weft_halo *halo, int side, weft_halo_schedule *schedule)
{
    uint64_t bytes = halo->face_bytes[side / 2];
    uint32_t first = 4 * (uint32_t)(side / 2);
    uint32_t sent = first + (side % 2 ? WEFT_FACE_TO_HIGH : WEFT_FACE_TO_LOW);
    uint32_t received = first + (side % 2 ? WEFT_FACE_FROM_LOW : WEFT_FACE_FROM_HIGH);
    int to = halo->info.neighbours[side];
    int from = halo->info.neighbours[side ^ 1];
    if (to == weft_communicator_facts(halo->communicator)->rank) {
        weft_box_segment copy = {.kind = WEFT_SEGMENT_MIRROR,
                                 .field = received,
                                 .other_field = sent,
                                 .bytes = bytes,
                                 .row_bytes = bytes};
        return weft_schedule_add_segment(schedule, copy, to, 0, WEFT_SUM_NONE);
    }
    if (to != MPI_PROC_NULL)
        WEFT_TRY(
            weft_schedule_add_message(schedule, (weft_halo_message){to, true, bytes, sent, sent}));
    if (from == MPI_PROC_NULL)
        return WEFT_SUCCESS;
    schedule->received_bytes += bytes;
    return weft_schedule_add_message(schedule,
                                     (weft_halo_message){from, false, bytes, sent, received});
}

static weft_status schedule(const weft_halo *halo, const weft_halo_call_options *call,
                            weft_halo_schedule *made)
{
    (void)call;
    for (int side = 0; side < 2 * halo->info.grid.axes; side++)
        if (halo->face_bytes[side / 2])
            WEFT_TRY(add_shift(halo, side, made));
    return WEFT_SUCCESS;
}

weft_status weft_halo_create_faces(weft_communicator *communicator,
                                   const weft_halo_faces_options *options, weft_halo **halo)
{
    static const weft_halo_form form = {"the halo's grid", read_options, check_neighbours,
                                        schedule};
    WEFT_REQUIRE(communicator);
    return weft_halo_create_form(communicator, &form, options, &(weft_halo_faces_options){0}, halo);
}
