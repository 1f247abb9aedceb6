/* The baselines for a field: pack, MPI_Irecv and MPI_Isend, unpack. `mpi` and `naive-staged` have a
 * launch and a message for each box. `mpi-tuned` packs all boxes in one launch, and has one message
 * for each distinct neighbouring rank. `nccl` does the same with one NCCL group. With --indexed,
 * all have those messages, and receive them in place. */
#include "halo/field.h"
#include "kernels/kernels.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* One side, edge or corner. Direction n is opposite to direction 3^axes - 1 - n. */
typedef struct neighbour {
    int rank;
    int direction, opposite;
    int step[AXES];
    box_copy border, ghost;
} neighbour;

static uint64_t box_bytes(const box_copy *box)
{
    return box->words * box->word_bytes;
}

/* The ghosts on side `step`, or the cells next to them. */
static box_copy box_at(const field *field, const int step[], bool ghost)
{
    uint64_t element_bytes = field->global.element_bytes;
    box_copy copy = {.box = field->cells.data,
                     .axes = field->ranks.grid.axes,
                     .word_bytes = element_bytes < 8 ? (uint32_t)element_bytes : 8,
                     .packs = !ghost,
                     .words = 1};
    uint64_t stride = element_bytes / copy.word_bytes;
    for (int axis = copy.axes - 1; axis >= 0; axis--) {
        uint64_t width = field->width[axis];
        uint64_t padding = field->ids ? 0 : width;
        uint64_t start = padding;
        if (step[axis] > 0)
            start = padding + field->extent[axis] - (ghost ? 0 : width);
        else if (step[axis] < 0 && ghost)
            start = 0;
        bool is_row = axis == copy.axes - 1;
        if (copy.box)
            copy.box += start * stride * copy.word_bytes;
        copy.extent[axis] = (step[axis] ? width : field->extent[axis]) * (is_row ? stride : 1);
        copy.stride[axis] = is_row ? 1 : stride;
        copy.words *= copy.extent[axis];
        stride *= field->extent[axis] + 2 * padding;
    }
    return copy;
}

/* Returns how many there are. */
static int list_neighbours(const field *field, neighbour neighbours[MAX_NEIGHBOURS])
{
    int directions = 1;
    for (int axis = 0; axis < field->ranks.grid.axes; axis++)
        directions *= 3;
    int count = 0;
    for (int direction = 0; direction < directions; direction++) {
        int step[AXES] = {0};
        int sides = 0;
        for (int axis = 0, rest = direction; axis < field->ranks.grid.axes; axis++, rest /= 3)
            sides += (step[axis] = rest % 3 - 1) != 0;
        neighbour next = {rank_grid_neighbour(&field->ranks, step),
                          direction,
                          directions - 1 - direction,
                          {0},
                          box_at(field, step, false),
                          box_at(field, step, true)};
        memcpy(next.step, step, sizeof step);
        if (next.rank != MPI_PROC_NULL && next.ghost.words && sides &&
            (sides == 1 || field->corners))
            neighbours[count++] = next;
    }
    return count;
}

static int compare_rank_then_direction(const void *left, const void *right)
{
    const neighbour *a = left;
    const neighbour *b = right;
    return a->rank != b->rank ? a->rank - b->rank : a->direction - b->direction;
}

weft_status packing_list_arrivals(const field *field, int steps[][AXES], int *count)
{
    neighbour *neighbours = calloc(MAX_NEIGHBOURS, sizeof *neighbours);
    if (!neighbours)
        return FAIL_MEMORY();
    *count = list_neighbours(field, neighbours);
    qsort(neighbours, (size_t)*count, sizeof *neighbours, compare_rank_then_direction);
    for (int first = 0, end = 0; first < *count; first = end) {
        while (end < *count && neighbours[end].rank == neighbours[first].rank)
            end++;
        for (int i = first; i < end; i++)
            memcpy(steps[i], neighbours[first + end - 1 - i].step, sizeof *steps);
    }
    free(neighbours);
    return WEFT_SUCCESS;
}

/* Makes the messages, and gives each box its place in one. With `merges`, consecutive boxes for one
 * rank share a message. That rank lists the same boxes by their opposite directions, and so in
 * reverse: ghosts are placed from the message's end. */
static void lay_out_messages(packing *hand, const neighbour *neighbours, bool merges)
{
    int offset = 0;
    for (int first = 0, end = 0; first < hand->box_count; first = end) {
        const neighbour *head = &neighbours[first];
        int bytes = 0;
        do
            bytes += (int)box_bytes(&neighbours[end++].ghost);
        while (merges && end < hand->box_count && neighbours[end].rank == head->rank);
        hand->messages[hand->message_count++] = (message_pair){
            head->rank, head->direction, neighbours[end - 1].opposite, offset, bytes};

        char *packed = (char *)hand->packed.data + offset;
        char *arrived = (char *)hand->arrived.data + offset + bytes;
        for (int i = first; i < end; i++) {
            box_copy *border = &hand->boxes[i];
            box_copy *ghost = &hand->boxes[hand->box_count + i];
            *border = neighbours[i].border;
            *ghost = neighbours[i].ghost;
            arrived -= box_bytes(ghost);
            border->packed = packed;
            ghost->packed = arrived;
            packed += box_bytes(border);
        }
        offset += bytes;
    }
}

static weft_status plan_exchange(packing *hand, const exchanger *method, neighbour *neighbours)
{
    const traffic *traffic = method->traffic;
    hand->box_count = list_neighbours(hand->field, neighbours);
    uint64_t bytes = 0;
    for (int i = 0; i < hand->box_count; i++)
        bytes += box_bytes(&neighbours[i].ghost);
    if (bytes > INT_MAX)
        return FAIL(WEFT_ERROR_UNSUPPORTED, "the ghosts are more bytes than MPI counts");
    TRY(traffic_allocate(traffic, bytes, &hand->packed));
    if (hand->receives_in_place)
        hand->arrived = region_part(hand->field->cells, hand->field->bytes - bytes, bytes);
    else
        TRY(traffic_allocate(traffic, bytes, &hand->arrived));
    if (method->method == TRAFFIC_NAIVE_STAGED) {
        TRY(traffic_allocate_staging(traffic, bytes, &hand->staged_packed));
        TRY(traffic_allocate_staging(traffic, bytes, &hand->staged_arrived));
    }
    bool merges = method->tuned || hand->receives_in_place;
    if (merges)
        qsort(neighbours, (size_t)hand->box_count, sizeof *neighbours, compare_rank_then_direction);
    lay_out_messages(hand, neighbours, merges);
    if (!method->tuned || !hand->box_count)
        return WEFT_SUCCESS;
    region boxes = {hand->boxes, 2 * (uint64_t)hand->box_count * sizeof(box_copy), WEFT_MEMORY_HOST,
                    NULL};
    TRY(traffic_allocate(traffic, boxes.bytes, &hand->box_table));
    return traffic_copy(traffic, hand->box_table, boxes, true);
}

weft_status packing_open(packing *hand, const field *field, const exchanger *method)
{
    const void *kernels = &HALO_HOST_KERNELS;
    if (field->traffic->on_device)
        TRY(kernels_find(field->traffic->session->context, "halo_gpu_kernels", kernels, &kernels));
    *hand = (packing){.field = field,
                      .kernels = kernels,
                      .uses_nccl = method->method == TRAFFIC_NCCL,
                      .receives_in_place = field->ids && method->method != TRAFFIC_LIMIT,
                      .boxes = calloc(MAX_NEIGHBOURS, 2 * sizeof(box_copy)),
                      .messages = calloc(MAX_NEIGHBOURS, sizeof(message_pair))};
    neighbour *neighbours = calloc(MAX_NEIGHBOURS, sizeof *neighbours);
    weft_status status = hand->boxes && hand->messages && neighbours
                             ? plan_exchange(hand, method, neighbours)
                             : FAIL_MEMORY();
    free(neighbours);
    return status;
}

static weft_status copy_boxes(const packing *hand, bool ghosts)
{
    weft_stream *stream = hand->field->cells.stream;
    int first = ghosts ? hand->box_count : 0;
    if (ghosts && hand->receives_in_place)
        return WEFT_SUCCESS;
    if (hand->box_table.data) {
        uint32_t word_bytes = hand->boxes->word_bytes;
        box_list list = {.boxes = (const box_copy *)hand->box_table.data + first,
                         .count = (uint32_t)hand->box_count,
                         .word_bytes = word_bytes,
                         .mean_words = hand->packed.bytes / word_bytes / (uint64_t)hand->box_count};
        return hand->kernels->copy_boxes(list, stream);
    }
    for (int i = first; i < first + hand->box_count; i++)
        TRY(hand->kernels->copy_box(&hand->boxes[i], stream));
    return WEFT_SUCCESS;
}

static weft_status trade(const packing *hand, char *packed, char *arrived)
{
    MPI_Comm ranks = hand->field->traffic->ranks;
    MPI_Request requests[2 * MAX_NEIGHBOURS];
    const message_pair *end = hand->messages + hand->message_count;
    int posted = 0;
    for (const message_pair *next = hand->messages; next < end; next++)
        TRY(ranks_result(MPI_Irecv(arrived + next->offset, next->bytes, MPI_BYTE, next->rank,
                                   next->receive_tag, ranks, &requests[posted++])));
    for (const message_pair *next = hand->messages; next < end; next++)
        TRY(ranks_result(MPI_Isend(packed + next->offset, next->bytes, MPI_BYTE, next->rank,
                                   next->send_tag, ranks, &requests[posted++])));
    return ranks_wait(posted, requests);
}

static weft_status exchange_by_nccl(const packing *hand)
{
    const traffic *traffic = hand->field->traffic;
    nccl_message messages[2 * MAX_NEIGHBOURS];
    int count = 0;
    for (int i = 0; i < hand->message_count; i++) {
        const message_pair *next = &hand->messages[i];
        for (int sending = 0; sending < 2; sending++)
            messages[count++] =
                (nccl_message){region_part(sending ? hand->packed : hand->arrived,
                                           (uint64_t)next->offset, (uint64_t)next->bytes),
                               next->rank, sending};
    }
    TRY(traffic_nccl_run(traffic, messages, count, false));
    TRY(copy_boxes(hand, true));
    return traffic_stream(traffic) ? WEFT_SUCCESS : traffic_settle(traffic);
}

/* The wait after packing also covers the previous exchange's unpack, so `arrived` is free to
 * receive into. */
weft_status packing_exchange(const packing *hand)
{
    const traffic *traffic = hand->field->traffic;
    TRY(copy_boxes(hand, false));
    if (hand->uses_nccl)
        return exchange_by_nccl(hand);
    if (hand->staged_packed.data) {
        TRY(traffic_copy(traffic, hand->staged_packed, hand->packed, true));
        TRY(trade(hand, hand->staged_packed.data, hand->staged_arrived.data));
        TRY(traffic_copy(traffic, hand->arrived, hand->staged_arrived, false));
    } else {
        if (traffic->on_device)
            TRY(traffic_settle(traffic));
        TRY(trade(hand, hand->packed.data, hand->arrived.data));
    }
    return copy_boxes(hand, true);
}

void packing_close(packing *hand)
{
    if (!hand->field)
        return;
    if (hand->receives_in_place)
        hand->arrived = (region){0};
    region *regions[] = {&hand->packed, &hand->arrived, &hand->staged_packed, &hand->staged_arrived,
                         &hand->box_table};
    for (size_t i = 0; i < sizeof regions / sizeof *regions; i++)
        traffic_free(hand->field->traffic, regions[i]);
    free(hand->boxes);
    free(hand->messages);
}
