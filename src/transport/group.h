/* The steps that a group of links runs in. turns.c puts them in order. A step that fails leaves the
 * two ends out of step for good, so it raises the error of every link. */
#ifndef WEFT_TRANSPORT_GROUP_H
#define WEFT_TRANSPORT_GROUP_H

#include "transport/transport.h"

/* Each step takes an empty one. */
typedef struct weft_group {
    size_t count;
    const weft_operation *operations;
} weft_group;

/* Raises every link's error if `status` is one, and returns it. */
weft_status weft_group_fail(weft_group group, weft_status status);

bool weft_group_gives_mpi_device_memory(weft_group group);

/* Runs the group in the stream's order. */
weft_status weft_group_enqueue(weft_group group, weft_stream *stream);

/* Starting a group takes both of these: the host's part, and the part on a borrowed stream. With
 * `blocks`, the caller waits for it next. */
weft_status weft_group_queue(weft_group group);
weft_status weft_group_launch(weft_group group, bool blocks);

typedef enum weft_goal {
    WEFT_GOAL_POSTED,   /* MPI has the receives, and every send */
    WEFT_GOAL_ONE_LOOK, /* a test */
    WEFT_GOAL_DONE
} weft_goal;

/* Advances a started group, and returns any link's error. `*done` says that it has completed. */
weft_status weft_group_await(weft_group group, weft_goal goal, bool *done);

/* Waits for all of the link's work, and cancels none. False if a stream is stuck. */
bool weft_link_finish(weft_link *link);

#endif
