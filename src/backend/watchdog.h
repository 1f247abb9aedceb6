/* What a context's watchdog thread shares with kernels, and with the other ranks on the node. */
#ifndef WEFT_BACKEND_WATCHDOG_H
#define WEFT_BACKEND_WATCHDOG_H

#include <stdint.h>

/* A wait has expired when the clock has advanced by more than this. */
#define WEFT_CLOCK_PER_TIMEOUT ((uint64_t)1 << 40)

/* A kernel's error word is 1 + what it waited for. With one of these, it did not time out. */
#define WEFT_WORD_GAVE_UP ((uint32_t)1 << 30)      /* the rank has failed */
#define WEFT_WORD_OUT_OF_ORDER ((uint32_t)1 << 29) /* it sent a message of another link's */
#define WEFT_WORD_OTHER_CALL ((uint32_t)1 << 28)   /* or of an exchange with other options */
#define WEFT_WORD_TOO_LONG ((uint32_t)1 << 27)     /* a message to it is past the capacity */

/* Each field has a cache line of its own. */
typedef struct weft_watchdog_page {
    /* Counts time in fractions of the timeout. It stands still while the process is stopped, and
     * changes its pace with the timeout, which a kernel could learn in no other way. */
    uint64_t clock;
    uint64_t clock_padding[15];
    /* Set by whatever gets a plan's work further, and cleared by a thread that waits for a stream.
     */
    uint32_t progressed;
    uint32_t progressed_padding[31];
    /* Set after any plan's error word, so that a synchronize reads one word and not all. */
    uint32_t failed;
} weft_watchdog_page;

#endif
