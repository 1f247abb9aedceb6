/* Which ranks share a device or a node, and so which pairs of them are alike. */
#ifndef TOOL_SEATING_H
#define TOOL_SEATING_H

#include <jansson.h>

/* The lowest rank on a rank's node, and on its device. */
typedef struct seat {
    int node, device;
} seat;

typedef enum relation { SAME_DEVICE, SAME_NODE, OTHER_NODE } relation;

extern const char *const RELATION_NAMES[];

/* Fills a seat for each of the machine's "ranks". */
void seating_read(const json_t *ranks, seat *seats);

relation seating_relation(seat first, seat second);

/* The number of pairs that ranks `from` < `to` stand for. Up to 16 ranks, each pair stands for
 * itself. Among more, one stands for all those between two devices of a node, one for all those
 * from a node to later ones, and the rest for none. */
json_int_t seating_pairs_stood_for(const seat *seats, int count, int from, int to);

#endif
