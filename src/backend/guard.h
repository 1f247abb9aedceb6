/* The kernel that runs before and after each group of NCCL calls, live or replayed.
 *
 * NCCL has no tags and no deadlines. So each message travels in an *envelope* in device memory,
 * behind a header that names its link and its number, and the kernel tells the host when the stream
 * enters and leaves the group. The header can't be a call of its own: NCCL runs a group's nth send
 * to a peer together with its nth receive, so a peer that receives first and then sends would
 * deadlock.
 */
#ifndef WEFT_BACKEND_GUARD_H
#define WEFT_BACKEND_GUARD_H

#include "backend/port.h"
#include "backend/watchdog.h"

#define WEFT_MAX_GUARDS 48 /* in one launch */

/* The start of an envelope. */
typedef struct weft_guard_header {
    uint32_t link;    /* 0 from a sender whose plan has failed */
    uint32_t message; /* the low bits of its number */
    uint64_t bytes;
} weft_guard_header;

typedef struct weft_guard {
    weft_guard_header *envelope;
    char *buffer;       /* the kernel copies between this and the envelope */
    uint64_t bytes;     /* so many, which is none if the plan packs into the envelope itself */
    uint64_t *messages; /* in device memory: those that the stream has begun */
    uint64_t *steps;    /* pinned: two for each message, so odd while the stream is in a group */
    uint64_t *dead;     /* these four as in weft_port */
    uint64_t *length;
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
#define WEFT_GUARD_LOAD(word) (*(volatile uint32_t *)(word))
#define WEFT_GUARD_STORE(word, value) (*(volatile uint64_t *)(word) = (value))
#else
#define WEFT_GUARD_LOAD(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define WEFT_GUARD_STORE(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)
#endif

/* After the group: whether a receiver has got the message that was due. */
WEFT_ANYWHERE bool weft_guard_is_due(const weft_guard *guard)
{
    return guard->envelope->link == guard->link &&
           guard->envelope->message == (uint32_t)*guard->messages;
}

/* How many bytes the launch copies: into the envelope before, or out of it after. */
WEFT_ANYWHERE uint64_t weft_guard_bytes(const weft_guard *guard, bool is_after)
{
    if (guard->sending == is_after || !guard->bytes || (is_after && !weft_guard_is_due(guard)))
        return 0;
    if (!guard->length)
        return guard->bytes;
    uint64_t bytes = guard->sending ? *guard->length : guard->envelope->bytes;
    return bytes <= guard->bytes ? bytes : 0;
}

/* One thread calls this for each guard. It returns the error word for a wrong header, or 0. */
WEFT_ANYWHERE uint32_t weft_guard_step(const weft_guard *guard, bool is_after)
{
    weft_guard_header *header = guard->envelope;
    if (!is_after) {
        uint64_t message = ++*guard->messages;
        WEFT_GUARD_STORE(guard->steps, 2 * message - 1);
        if (!guard->sending)
            return 0;
        header->message = (uint32_t)message;
        header->bytes = guard->length ? *guard->length : 0;
        bool is_too_long = header->bytes > guard->bytes;
        header->link = is_too_long || WEFT_GUARD_LOAD(guard->error) ? 0 : guard->link;
        return is_too_long ? (guard->peer + 1) | WEFT_WORD_TOO_LONG : 0;
    }
    WEFT_GUARD_STORE(guard->steps, 2 * *guard->messages);
    if (guard->sending)
        return 0;
    if (weft_guard_is_due(guard)) {
        if (guard->length)
            *guard->length = header->bytes;
        return 0;
    }
    *guard->dead = 1;
    return (guard->peer + 1) | (header->link ? WEFT_WORD_OUT_OF_ORDER : WEFT_WORD_GAVE_UP);
}

#endif
