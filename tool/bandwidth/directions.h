/* Which copies each direction consists of. */
#ifndef TOOL_DIRECTIONS_H
#define TOOL_DIRECTIONS_H

#include "bandwidth/bandwidth.h"

enum { DIRECTION_COUNT = 10 };

typedef enum far_end { FAR_HOST, FAR_PEER, FAR_OTHER_DEVICES } far_end;

/* Copies between a near device and a far end. */
typedef struct direction {
    const char *name;
    far_end far;
    bool outward, inward; /* from and to the near device */
    bool all_near;        /* every device is a near one, at the same time */
    bool far_runs;        /* a device at the far end does the inward copy */
} direction;

extern const direction DIRECTIONS[DIRECTION_COUNT];

/* Fills the legs of `copies`. `near` and `peer` are ignored where the direction has none. */
void direction_lay_legs(const direction *direction, int near, int peer, copies *copies);

#endif
