#include "core/alarm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RAISED_BY_HOST UINT32_MAX

struct weft_alarm {
    weft_context *context;
    weft_alarm *next;
    const char *waiting_for;
    uint32_t *word;
    bool orphaned;
    weft_alarm_watch *watches;
    int (*find_culprit)(void *argument, int rank);
    void *find_argument;

    /* Guarded by the context's lock. */
    weft_failure failure;
    int suspect; /* whose wait has failed, until that has been looked into; else -1 */
};

weft_status weft_alarm_create(weft_context *context, int device, const char *waiting_for,
                              weft_alarm **alarm)
{
    weft_alarm *made = calloc(1, sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    void *word = NULL;
    weft_status status =
        weft_memory_allocate(context, WEFT_MEMORY_PINNED, device, sizeof *made->word, &word);
    if (status != WEFT_SUCCESS) {
        free(made);
        return status;
    }
    *made =
        (weft_alarm){.context = context, .waiting_for = waiting_for, .word = word, .suspect = -1};
    *made->word = 0;

    pthread_mutex_lock(&context->lock);
    made->next = context->alarms;
    context->alarms = made;
    pthread_mutex_unlock(&context->lock);
    *alarm = made;
    return WEFT_SUCCESS;
}

void weft_alarm_destroy(weft_alarm *alarm)
{
    if (!alarm)
        return;
    weft_context *context = alarm->context;
    pthread_mutex_lock(&context->reporting);
    pthread_mutex_lock(&context->lock);
    weft_alarm **place = &context->alarms;
    while (*place != alarm)
        place = &(*place)->next;
    *place = alarm->next;
    if (alarm->orphaned) {
        alarm->next = context->orphans;
        context->orphans = alarm;
    }
    pthread_mutex_unlock(&context->lock);
    pthread_mutex_unlock(&context->reporting);
    if (alarm->orphaned)
        return;
    weft_memory_free(context, alarm->word);
    free(alarm);
}

void weft_alarm_free_orphans(weft_context *context)
{
    while (context->orphans) {
        weft_alarm *alarm = context->orphans;
        context->orphans = alarm->next;
        free(alarm);
    }
}

uint32_t *weft_alarm_word(const weft_alarm *alarm)
{
    return alarm->word;
}

void weft_alarm_add_watch(weft_alarm *alarm, weft_alarm_watch *watch)
{
    pthread_mutex_lock(&alarm->context->lock);
    watch->next = alarm->watches;
    alarm->watches = watch;
    pthread_mutex_unlock(&alarm->context->lock);
}

void weft_alarm_remove_watch(weft_alarm *alarm, weft_alarm_watch *watch)
{
    pthread_mutex_lock(&alarm->context->lock);
    weft_alarm_watch **place = &alarm->watches;
    while (*place && *place != watch)
        place = &(*place)->next;
    if (*place)
        *place = watch->next;
    pthread_mutex_unlock(&alarm->context->lock);
}

void weft_alarm_set_inquest(weft_alarm *alarm, int (*find)(void *, int), void *argument)
{
    pthread_mutex_lock(&alarm->context->lock);
    alarm->find_culprit = find;
    alarm->find_argument = argument;
    pthread_mutex_unlock(&alarm->context->lock);
}

static void raise_locked(weft_alarm *alarm, weft_status status, int suspect)
{
    if (__atomic_load_n(alarm->word, __ATOMIC_ACQUIRE))
        return;
    alarm->suspect = suspect;
    weft_failure_keep(&alarm->failure, status);
    __atomic_store_n(alarm->word, RAISED_BY_HOST, __ATOMIC_RELEASE);
}

static weft_status given_up(int rank)
{
    return WEFT_FAIL(WEFT_ERROR_TIMEOUT, "rank %d has given up on this connection", rank);
}

static const weft_alarm_watch *find_failed_watch(const weft_alarm *alarm)
{
    const weft_alarm_watch *watch = alarm->watches;
    while (watch && !__atomic_load_n(watch->theirs, __ATOMIC_ACQUIRE))
        watch = watch->next;
    return watch;
}

static weft_status check_locked(weft_alarm *alarm)
{
    const weft_alarm_watch *watch = find_failed_watch(alarm);
    if (watch)
        raise_locked(alarm, given_up(watch->rank), watch->rank);
    uint32_t word = __atomic_load_n(alarm->word, __ATOMIC_ACQUIRE);
    if (!word)
        return WEFT_SUCCESS;
    for (watch = alarm->watches; watch; watch = watch->next)
        __atomic_store_n(watch->ours, 1, __ATOMIC_SEQ_CST);
    if (alarm->failure.status == WEFT_SUCCESS)
        alarm->suspect = (int)(word - 1);
    weft_failure_keep(&alarm->failure,
                      WEFT_FAIL(WEFT_ERROR_TIMEOUT, "timed out after %g s: %s %u",
                                alarm->context->timeout, alarm->waiting_for, word - 1));
    return weft_failure_raise(&alarm->failure);
}

static weft_status raise_alarm(weft_alarm *alarm, weft_status status, int suspect)
{
    pthread_mutex_lock(&alarm->context->lock);
    weft_failure cause = {0};
    weft_failure_keep(&cause, status);
    raise_locked(alarm, status, suspect);
    check_locked(alarm);
    pthread_mutex_unlock(&alarm->context->lock);
    return weft_failure_raise(&cause);
}

weft_status weft_alarm_raise(weft_alarm *alarm, weft_status status)
{
    return status == WEFT_SUCCESS ? status : raise_alarm(alarm, status, -1);
}

weft_status weft_alarm_raise_given_up(weft_alarm *alarm, int rank)
{
    return raise_alarm(alarm, given_up(rank), rank);
}

weft_status weft_alarm_peek(weft_alarm *alarm)
{
    if (!__atomic_load_n(alarm->word, __ATOMIC_ACQUIRE) && !find_failed_watch(alarm))
        return WEFT_SUCCESS;
    pthread_mutex_lock(&alarm->context->lock);
    weft_status status = check_locked(alarm);
    pthread_mutex_unlock(&alarm->context->lock);
    return status;
}

/* The error of an alarm that has gone off. The caller holds the context's `reporting` lock. */
static weft_status report(weft_alarm *alarm)
{
    pthread_mutex_lock(&alarm->context->lock);
    int suspect = alarm->find_culprit ? alarm->suspect : -1;
    alarm->suspect = -1;
    pthread_mutex_unlock(&alarm->context->lock);
    int culprit = suspect < 0 ? -1 : alarm->find_culprit(alarm->find_argument, suspect);

    pthread_mutex_lock(&alarm->context->lock);
    char *message = alarm->failure.message;
    size_t used = strlen(message);
    if (culprit >= 0 && culprit != suspect)
        snprintf(message + used, WEFT_MESSAGE_BYTES - used, WEFT_SILENT_RANK, culprit);
    weft_status status = weft_failure_raise(&alarm->failure);
    pthread_mutex_unlock(&alarm->context->lock);
    return status;
}

weft_status weft_alarm_check(weft_alarm *alarm)
{
    if (weft_alarm_peek(alarm) == WEFT_SUCCESS)
        return WEFT_SUCCESS;
    pthread_mutex_lock(&alarm->context->reporting);
    weft_status status = report(alarm);
    pthread_mutex_unlock(&alarm->context->reporting);
    return status;
}

weft_status weft_alarm_check_all(weft_context *context)
{
    pthread_mutex_lock(&context->reporting);
    pthread_mutex_lock(&context->lock);
    weft_alarm *raised = NULL;
    for (weft_alarm *alarm = context->alarms; alarm; alarm = alarm->next)
        if (check_locked(alarm) != WEFT_SUCCESS && !raised)
            raised = alarm;
    pthread_mutex_unlock(&context->lock);
    weft_status status = raised ? report(raised) : WEFT_SUCCESS;
    pthread_mutex_unlock(&context->reporting);
    return status;
}

void weft_alarm_orphan(weft_alarm *alarm)
{
    if (alarm)
        alarm->orphaned = true;
}

bool weft_alarm_is_orphaned(const weft_alarm *alarm)
{
    return alarm && alarm->orphaned;
}

/* Work that is late is stopped before the second wait. One failed query must not make the peers
 * give up on work that is going well. */
static bool finishes(weft_alarm *alarm, weft_stream **last)
{
    weft_status status = weft_stream_finish(last);
    if (status == WEFT_ERROR_TIMEOUT)
        weft_alarm_raise(alarm, status);
    return status == WEFT_SUCCESS ||
           weft_alarm_raise(alarm, weft_stream_finish(last)) == WEFT_SUCCESS;
}

void weft_alarm_finish_stream(weft_alarm *alarm, weft_stream **last)
{
    if (!alarm)
        return;
    alarm->orphaned = alarm->orphaned || !finishes(alarm, last);
    weft_stream_forget(last);
    weft_alarm_check(alarm); /* tells the peers, if a kernel has raised it */
}
