#include "core/async_error.h"

#include "core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RAISED_BY_HOST UINT32_MAX

struct weft_async_error {
    weft_context *context;
    const char *waiting_for;
    uint32_t *word, host_word;
    atomic_bool has_run;

    /* Guarded by the context's `diagnosis_lock`. */
    int (*diagnose)(void *argument, int rank);
    void *diagnose_argument;

    /* Guarded by the context's `lock`. */
    weft_async_error *next, **place;
    weft_peer_watch *watches;
    weft_failure failure;
    int suspect; /* the rank that was waited for, until that has been diagnosed; else -1 */
    bool reported, detached;
};

weft_status weft_async_error_create(weft_context *context, int device, const char *waiting_for,
                                    weft_async_error **error)
{
    weft_async_error *made = calloc(1, sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    void *word = &made->host_word;
    weft_status status = waiting_for ? weft_memory_allocate(context, WEFT_MEMORY_PINNED, device,
                                                            sizeof *made->word, &word)
                                     : WEFT_SUCCESS;
    if (status != WEFT_SUCCESS) {
        free(made);
        return status;
    }
    made->context = weft_context_hold(context);
    made->waiting_for = waiting_for;
    made->word = word;
    made->suspect = -1;
    *made->word = 0;

    pthread_mutex_lock(&context->lock);
    made->next = context->errors;
    made->place = &context->errors;
    if (made->next)
        made->next->place = &made->next;
    context->errors = made;
    pthread_mutex_unlock(&context->lock);
    *error = made;
    return WEFT_SUCCESS;
}

uint32_t *weft_async_error_word(const weft_async_error *error)
{
    return error->word;
}

static bool is_set(const uint32_t *word)
{
    return __atomic_load_n(word, __ATOMIC_SEQ_CST) != 0;
}

static void set_failed(weft_context *context)
{
    __atomic_store_n(&context->watchdog.page->failed, 1, __ATOMIC_SEQ_CST);
}

/* `failed` is read first, as a thread that resets it has set `has_errors` before. */
static bool may_have_errors(const weft_context *context)
{
    return is_set(&context->watchdog.page->failed) || context->has_errors;
}

static void raise_locked(weft_async_error *error, weft_status status, int suspect)
{
    if (is_set(error->word))
        return;
    error->suspect = suspect;
    weft_failure_keep(&error->failure, status);
    __atomic_store_n(error->word, RAISED_BY_HOST, __ATOMIC_RELEASE);
    set_failed(error->context);
}

static weft_status describe_peer(int rank)
{
    return WEFT_FAIL(WEFT_ERROR_TIMEOUT, "rank %d has given up on this connection", rank);
}

/* Turns a kernel's error word into the failure. */
static void explain_locked(weft_async_error *error, uint32_t word)
{
    int awaited = (int)(word % WEFT_WORD_TOO_LONG) - 1;
    weft_status status = WEFT_SUCCESS;
    if (word & WEFT_WORD_OUT_OF_ORDER)
        status = WEFT_FAIL(WEFT_ERROR_MISMATCH,
                           "rank %d sent another message than this rank expected next: on NCCL, "
                           "two ranks must send and receive in the same order",
                           awaited);
    else if (word & WEFT_WORD_OTHER_CALL)
        status = WEFT_FAIL(WEFT_ERROR_MISMATCH,
                           "rank %d gave this halo exchange other fields, another depth or another "
                           "operation",
                           awaited);
    else if (word & WEFT_WORD_TOO_LONG)
        status =
            WEFT_FAIL(WEFT_ERROR_INVALID,
                      "the length of a message to rank %d is past the channel's capacity", awaited);
    else if (word & WEFT_WORD_GAVE_UP)
        status = describe_peer(awaited);
    else
        status = WEFT_FAIL(WEFT_ERROR_TIMEOUT, "timed out after %g s: %s %d",
                           (double)error->context->watchdog.timeout, error->waiting_for, awaited);
    error->suspect = status == WEFT_ERROR_TIMEOUT ? awaited : -1;
    weft_failure_keep(&error->failure, status);
}

/* Takes in what kernels and peers have stored, and passes an error on to the peers. */
static bool update_locked(weft_async_error *error)
{
    for (const weft_peer_watch *watch = error->watches; watch; watch = watch->next)
        if (is_set(watch->theirs) && !is_set(error->word))
            raise_locked(error, describe_peer(watch->rank), watch->rank);
    uint32_t word = __atomic_load_n(error->word, __ATOMIC_ACQUIRE);
    if (!word)
        return false;
    for (const weft_peer_watch *watch = error->watches; watch; watch = watch->next)
        if (!__atomic_exchange_n(watch->ours, 1, __ATOMIC_SEQ_CST))
            __atomic_store_n(watch->their_failed, 1, __ATOMIC_SEQ_CST);
    if (error->failure.status == WEFT_SUCCESS)
        explain_locked(error, word);
    return true;
}

/* Whether the application must be given the error, if it is raised. */
static bool is_due(const weft_async_error *error)
{
    return !error->detached || (error->has_run && !error->reported);
}

void weft_async_error_detach(weft_async_error *error)
{
    pthread_mutex_lock(&error->context->lock);
    error->detached = true;
    pthread_mutex_unlock(&error->context->lock);
}

void weft_async_error_destroy(weft_async_error *error)
{
    weft_context *context = error->context;
    pthread_mutex_lock(&context->diagnosis_lock);
    pthread_mutex_lock(&context->lock);
    if (update_locked(error) && is_due(error) && context->unreported.status == WEFT_SUCCESS) {
        context->unreported = error->failure;
        context->has_errors = true;
    }
    *error->place = error->next;
    if (error->next)
        error->next->place = error->place;
    pthread_mutex_unlock(&context->lock);
    pthread_mutex_unlock(&context->diagnosis_lock);
    if (error->waiting_for)
        weft_memory_free(context, error->word);
    free(error);
    weft_context_drop(context);
}

void weft_async_error_add_watch(weft_async_error *error, weft_peer_watch *watch)
{
    pthread_mutex_lock(&error->context->lock);
    watch->next = error->watches;
    error->watches = watch;
    /* The peer's store to `failed` may have been reset before there was a watch to explain it. */
    if (is_set(watch->theirs))
        set_failed(error->context);
    pthread_mutex_unlock(&error->context->lock);
}

void weft_async_error_remove_watch(weft_async_error *error, weft_peer_watch *watch)
{
    pthread_mutex_lock(&error->context->lock);
    if (may_have_errors(error->context))
        update_locked(error);
    weft_peer_watch **place = &error->watches;
    while (*place && *place != watch)
        place = &(*place)->next;
    if (*place)
        *place = watch->next;
    pthread_mutex_unlock(&error->context->lock);
}

void weft_async_error_set_diagnosis(weft_async_error *error, int (*diagnose)(void *, int),
                                    void *argument)
{
    pthread_mutex_lock(&error->context->diagnosis_lock);
    error->diagnose = diagnose;
    error->diagnose_argument = argument;
    pthread_mutex_unlock(&error->context->diagnosis_lock);
}

static weft_status raise_error(weft_async_error *error, weft_status status, int suspect,
                               bool is_reported)
{
    if (status == WEFT_SUCCESS)
        return status;
    weft_failure cause = {0};
    weft_failure_keep(&cause, status);
    pthread_mutex_lock(&error->context->lock);
    raise_locked(error, status, suspect);
    update_locked(error);
    error->reported |= is_reported;
    pthread_mutex_unlock(&error->context->lock);
    return weft_failure_raise(&cause);
}

weft_status weft_async_error_raise(weft_async_error *error, weft_status status)
{
    return raise_error(error, status, -1, false);
}

weft_status weft_async_error_raise_from_peer(weft_async_error *error, int rank)
{
    return raise_error(error, describe_peer(rank), rank, false);
}

weft_status weft_async_error_fail(weft_async_error *error, weft_status status)
{
    return raise_error(error, status, -1, true);
}

weft_status weft_async_error_peek(weft_async_error *error)
{
    if (!is_set(error->word) && !may_have_errors(error->context))
        return WEFT_SUCCESS;
    pthread_mutex_lock(&error->context->lock);
    weft_status status = update_locked(error) ? weft_failure_raise(&error->failure) : WEFT_SUCCESS;
    pthread_mutex_unlock(&error->context->lock);
    return status;
}

/* Adds the silent rank to the message of an error that is raised, and returns the error. The caller
 * holds the context's `diagnosis_lock`. */
static weft_status diagnose(weft_async_error *error, bool is_reported)
{
    pthread_mutex_lock(&error->context->lock);
    int suspect = error->diagnose ? error->suspect : -1;
    error->suspect = -1;
    pthread_mutex_unlock(&error->context->lock);
    int silent = suspect < 0 ? -1 : error->diagnose(error->diagnose_argument, suspect);

    pthread_mutex_lock(&error->context->lock);
    char *message = error->failure.message;
    size_t used = strlen(message);
    if (silent >= 0 && silent != suspect)
        snprintf(message + used, WEFT_MESSAGE_BYTES - used, WEFT_SILENT_RANK, silent);
    error->reported |= is_reported;
    weft_status status = weft_failure_raise(&error->failure);
    pthread_mutex_unlock(&error->context->lock);
    return status;
}

static weft_status examine(weft_async_error *error, bool is_reported)
{
    if (weft_async_error_peek(error) == WEFT_SUCCESS)
        return WEFT_SUCCESS;
    pthread_mutex_lock(&error->context->diagnosis_lock);
    weft_status status = diagnose(error, is_reported);
    pthread_mutex_unlock(&error->context->diagnosis_lock);
    return status;
}

weft_status weft_async_error_check(weft_async_error *error)
{
    return examine(error, true);
}

weft_status weft_async_error_admit(weft_async_error *error)
{
    weft_watchdog_note_use(&error->context->watchdog);
    atomic_store_explicit(&error->has_run, true, memory_order_relaxed);
    return examine(error, true);
}

void weft_async_error_notice(weft_async_error *error)
{
    examine(error, false);
}

/* One error tells the application not to trust its data, and so stands for all that there are. */
static weft_status examine_all(weft_context *context, bool is_reported)
{
    if (!may_have_errors(context) && !context->has_unannounced_errors)
        return WEFT_SUCCESS;
    pthread_mutex_lock(&context->diagnosis_lock);
    pthread_mutex_lock(&context->lock);
    context->has_errors = true;
    __atomic_store_n(&context->watchdog.page->failed, 0, __ATOMIC_SEQ_CST);
    weft_async_error *first = NULL;
    bool any_raised = false;
    for (weft_async_error *error = context->errors; error; error = error->next) {
        if (!update_locked(error))
            continue;
        any_raised = true;
        if (!first && is_due(error))
            first = error;
        error->reported |= is_reported;
    }
    weft_failure unreported = context->unreported;
    if (is_reported)
        context->unreported.status = WEFT_SUCCESS;
    context->has_errors = any_raised || context->unreported.status != WEFT_SUCCESS;
    pthread_mutex_unlock(&context->lock);
    weft_status status = first ? diagnose(first, is_reported) : WEFT_SUCCESS;
    pthread_mutex_unlock(&context->diagnosis_lock);
    return unreported.status != WEFT_SUCCESS ? weft_failure_raise(&unreported) : status;
}

weft_status weft_async_error_check_all(weft_context *context)
{
    return examine_all(context, true);
}

void weft_async_error_notice_all(weft_context *context)
{
    examine_all(context, false);
}
