/* A plan's sticky error. Once raised, by the host or by a kernel, it is returned by every later
 * call on the plan and by the context's synchronisation, until the plan is destroyed. If nobody has
 * been given it by then, it stays on the context for the next synchronize. */
#ifndef WEFT_CORE_ASYNC_ERROR_H
#define WEFT_CORE_ASYNC_ERROR_H

#include "core/context.h"

typedef struct weft_async_error weft_async_error;

/* A kernel whose wait expires stores 1 + the index of what it waited for in the error's word. The
 * message is then "<waiting_for> <index>", as in "a channel waited for rank" and 3. `waiting_for`
 * must outlive the error. It is NULL for a plan that has no such kernel, and needs no pinned word.
 *
 * The error holds a reference to the context on behalf of its plan. */
WEFT_PRIVATE weft_status weft_async_error_create(weft_context *context, int device,
                                                 const char *waiting_for, weft_async_error **error);

/* The application has destroyed the plan, whose work may still run and fail. */
void weft_async_error_detach(weft_async_error *error);
void weft_async_error_destroy(weft_async_error *error);

/* The word is also non-zero once the host has raised the error, so that a polling kernel that looks
 * at it now and then stops early. Whoever sets it sets the watchdog's `failed` next. */
WEFT_PRIVATE uint32_t *weft_async_error_word(const weft_async_error *error);

/* Ties the error to that of another rank's plan, through memory that both have mapped. It is raised
 * when `theirs` is set, and sets `ours` and then `their_failed` once the host has seen it raised.
 */
typedef struct weft_peer_watch {
    struct weft_peer_watch *next;
    const uint32_t *theirs;
    uint32_t *ours, *their_failed;
    int rank;
} weft_peer_watch;

WEFT_PRIVATE void weft_async_error_add_watch(weft_async_error *error, weft_peer_watch *watch);
WEFT_PRIVATE void weft_async_error_remove_watch(weft_async_error *error, weft_peer_watch *watch);

/* The first check after a wait for a rank has failed asks `diagnose` which rank is behind it (-1 if
 * it can't tell), and adds that to the message. `diagnose` may be NULL. */
WEFT_PRIVATE void weft_async_error_set_diagnosis(weft_async_error *error,
                                                 int (*diagnose)(void *argument, int rank),
                                                 void *argument);

#define WEFT_SILENT_RANK ", and rank %d does not answer"

/* ---- For any thread. These never wait, and the error still has to be reported afterwards. ---- */

/* Raises the error with this thread's message if `status` is one. Returns `status`. */
WEFT_PRIVATE weft_status weft_async_error_raise(weft_async_error *error, weft_status status);

/* Raises the error because `rank` has raised its own. Returns it. */
WEFT_PRIVATE weft_status weft_async_error_raise_from_peer(weft_async_error *error, int rank);

/* The error, if raised. Costs three loads if not. */
WEFT_PRIVATE weft_status weft_async_error_peek(weft_async_error *error);

/* ---- For a call that returns the result to the application, which then has been given it. ---- */

/* As raising and peeking. */
WEFT_PRIVATE weft_status weft_async_error_fail(weft_async_error *error, weft_status status);
WEFT_PRIVATE weft_status weft_async_error_check(weft_async_error *error);

/* The check before running a plan. One that has never run loses nothing when a peer gives up, and
 * leaves no error behind. */
WEFT_PRIVATE weft_status weft_async_error_admit(weft_async_error *error);

/* Any error of the context. While there is none, the cost does not depend on the number of plans,
 * unless it `has_unannounced_errors`. */
weft_status weft_async_error_check_all(weft_context *context);

/* ---- For a thread that is waiting, and returns nothing yet. ---- */

/* Peers hear of an error that a kernel has raised only once the host has looked, and their timeout
 * diagnosis needs this rank to take part while they hold it. */
void weft_async_error_notice(weft_async_error *error);
void weft_async_error_notice_all(weft_context *context);

#endif
