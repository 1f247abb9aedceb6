/* Violations, and calls that fail on request. */
#include "strict/strict.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t calls_left;
static bool is_polling; /* the last call was a query, of work that was not done */
static const char *failed_call;

void strict_violation(const char *format, ...)
{
    char text[WEFT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "strict: %s\n", text);
    abort();
}

const char *strict_fail_call(uint64_t nth)
{
    pthread_mutex_lock(&lock);
    const char *failed = failed_call;
    calls_left = nth;
    is_polling = false;
    failed_call = NULL;
    pthread_mutex_unlock(&lock);
    return failed;
}

/* How often a wait polls depends on timing, which would give each run other numbers. */
static weft_status count(const char *name, bool is_query, bool is_done)
{
    pthread_mutex_lock(&lock);
    bool is_due = !(is_query && is_polling) && calls_left && !--calls_left;
    is_polling = is_query && !is_done && !is_due;
    if (is_due)
        failed_call = name;
    pthread_mutex_unlock(&lock);
    return is_due ? WEFT_FAIL(WEFT_ERROR_BACKEND, "%s: " STRICT_PLANTED, name) : WEFT_SUCCESS;
}

weft_status strict_count_call(const char *name)
{
    return count(name, false, false);
}

weft_status strict_query(const char *name, weft_status (*query)(weft_native, bool *),
                         const strict_object *object, bool *done)
{
    bool is_done = false;
    WEFT_TRY(strict_refuse_if_thread_records(name));
    WEFT_TRY(query(strict_inner(object), &is_done));
    WEFT_TRY(count(name, true, is_done));
    *done = is_done;
    return WEFT_SUCCESS;
}
