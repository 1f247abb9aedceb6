/* Streams that take steps, with a barrier between them. */
#ifndef WEFT_TESTS_BARRIER_RACE_H
#define WEFT_TESTS_BARRIER_RACE_H

#include "barrier/step.h"
#include "conformance/conformance.h"

#include <weft/barrier.h>

/* Of those that the back end has. */
#define LAST_METHOD (test_has(TEST_POLLING_BARRIER) ? WEFT_BARRIER_SW_KERNEL : WEFT_BARRIER_PER_GPU)
#define FOR_EACH_METHOD(method)                                                                    \
    for (weft_barrier_method method = WEFT_BARRIER_AUTO; (method) <= LAST_METHOD; (method)++)

#define NOBODY SIZE_MAX

typedef enum round_form { WHOLE, SPLIT } round_form;

typedef struct race {
    weft_context *context;
    weft_stream *streams[MAX_RUNNERS];
    size_t count;
    weft_barrier *barrier;
    tally *shared;
    double delay; /* of a slow step */
} race;

/* Deals `count` streams round-robin to the context's devices, so that a device's are not adjacent.
 * A stream that is set in `made` already is kept. */
void race_start(race *made, weft_context *context, size_t count, weft_barrier_method method);

/* Destroys all but the context. */
void race_end(race *ended);

void race_step(const race *running, size_t runner, double delay);
void race_meet(const race *running, round_form form);

/* A step on every stream, a slow one on stream `slow`, and the barrier. */
void race_round(const race *running, size_t slow, round_form form);

/* A round with each stream as the slow one, and one more, which shows up a fault in the last. */
void race_each_slow_in_turn(const race *running, round_form form);

/* Waits for the streams, each of which must have taken `steps`. Whether none was out of step. */
bool race_was_fair(const race *running, size_t steps);

#endif
