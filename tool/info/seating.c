#include "info/seating.h"

#include "output/table.h"

enum { MOST_RANKS_IN_FULL = 16 };

const char *const RELATION_NAMES[] = {"same device", "same node", "other node"};

static int first_with(json_t *firsts, const char *key, int rank)
{
    if (!json_object_get(firsts, key))
        json_object_set_new_nocheck(firsts, key, json_integer(rank));
    return (int)json_integer_value(json_object_get(firsts, key));
}

void seating_read(const json_t *ranks, seat *seats)
{
    json_t *nodes = json_object();
    json_t *devices = json_object();
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        const json_t *rank = json_array_get(ranks, i);
        const char *uuid = row_text(rank, "uuid");
        char device[CELL_BYTES];
        seats[i].node = first_with(nodes, row_text(rank, "host"), (int)i);
        /* Ranks that each see one GPU all call it 0. */
        snprintf(device, sizeof device, "%d %s %g", seats[i].node, uuid,
                 *uuid ? 0 : row_number(rank, "ordinal"));
        seats[i].device = first_with(devices, device, (int)i);
    }
    json_decref(nodes);
    json_decref(devices);
}

relation seating_relation(seat first, seat second)
{
    if (first.node != second.node)
        return OTHER_NODE;
    return first.device == second.device ? SAME_DEVICE : SAME_NODE;
}

static json_int_t count_on_device(const seat *seats, int count, int device)
{
    json_int_t found = 0;
    for (int rank = 0; rank < count; rank++)
        found += seats[rank].device == device;
    return found;
}

static json_int_t count_on_nodes(const seat *seats, int count, int lowest, int highest)
{
    json_int_t found = 0;
    for (int rank = 0; rank < count; rank++)
        found += seats[rank].node >= lowest && seats[rank].node <= highest;
    return found;
}

json_int_t seating_pairs_stood_for(const seat *seats, int count, int from, int to)
{
    if (count <= MOST_RANKS_IN_FULL)
        return 1;
    relation between = seating_relation(seats[from], seats[to]);
    if (between == OTHER_NODE) {
        if (seats[from].node != from || seats[to].node != to ||
            count_on_nodes(seats, to, from + 1, to - 1))
            return 0;
        return count_on_nodes(seats, count, from, from) * count_on_nodes(seats, count, to, count);
    }
    json_int_t sharers = count_on_device(seats, count, from);
    if (between == SAME_NODE)
        return sharers * count_on_device(seats, count, to);
    return count_on_device(seats, to, from) == 1 ? sharers * (sharers - 1) / 2 : 0;
}
