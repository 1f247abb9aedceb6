/* The small kernel that runs before and after each group of NCCL calls, live or replayed.
 *
 * NCCL has no tags and no deadlines. So each message is followed by a *trailer*, which names its
 * link and its number, and the kernel tells the host when the stream enters and leaves the group.
 */
#ifndef WEFT_BACKEND_GUARD_H
#define WEFT_BACKEND_GUARD_H

#include "backend/port.h"
#include "backend/watchdog.h"

#define WEFT_MAX_GUARDS 64 /* in one launch */

/* The trailer of a sender whose plan has failed. No other has its top bit set. */
#define WEFT_TRAILER_GAVE_UP UINT64_MAX

/* In device memory. */
typedef struct weft_guard_state {
    uint64_t messages, trailer_out;
} weft_guard_state;

/* In pinned memory. */
typedef struct weft_guard_words {
    uint64_t steps; /* two for each message, so it is odd while the stream is in a group */
    uint64_t trailer_in;
} weft_guard_words;

typedef struct weft_guard {
    weft_guard_state *state;
    weft_guard_words *words;
    uint64_t *dead; /* these three as in weft_port */
    uint32_t *error;
    uint32_t peer;
    uint32_t link; /* from 1, among those from this sender to this receiver */
    bool sending;
} weft_guard;

typedef struct weft_guard_launch {
    const weft_guard *guards;
    uint32_t count;
    bool is_after;
    weft_watchdog_page *watchdog;
} weft_guard_launch;

/* For words that the host uses meanwhile. A GPU's atomic accesses would order more than is needed.
 */
#if defined(__CUDACC__) || defined(__HIPCC__)
#define WEFT_GUARD_LOAD(type, word) (*(volatile type *)(word))
#define WEFT_GUARD_STORE(word, value) (*(volatile uint64_t *)(word) = (value))
#else
#define WEFT_GUARD_LOAD(type, word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define WEFT_GUARD_STORE(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)
#endif

WEFT_ANYWHERE uint64_t weft_trailer(uint32_t link, uint64_t message)
{
    return (uint64_t)link << 32 | (uint32_t)message;
}

WEFT_ANYWHERE void weft_guard_enter(const weft_guard *guard)
{
    uint64_t message = guard->state->messages;
    if (guard->sending)
        guard->state->trailer_out = WEFT_GUARD_LOAD(uint32_t, guard->error)
                                        ? WEFT_TRAILER_GAVE_UP
                                        : weft_trailer(guard->link, message);
    WEFT_GUARD_STORE(&guard->words->steps, 2 * message + 1);
}

/* Returns the error word for a wrong trailer, or 0. */
WEFT_ANYWHERE uint32_t weft_guard_leave(const weft_guard *guard)
{
    uint64_t expected = weft_trailer(guard->link, guard->state->messages);
    uint64_t found =
        guard->sending ? expected : WEFT_GUARD_LOAD(uint64_t, &guard->words->trailer_in);
    WEFT_GUARD_STORE(&guard->words->steps, 2 * ++guard->state->messages);
    if (found == expected)
        return 0;
    *guard->dead = 1;
    return (guard->peer + 1) |
           (found == WEFT_TRAILER_GAVE_UP ? WEFT_WORD_GAVE_UP : WEFT_WORD_OUT_OF_ORDER);
}

#endif
