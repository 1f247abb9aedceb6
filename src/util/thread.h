/* The library's own background threads. */
#ifndef WEFT_UTIL_THREAD_H
#define WEFT_UTIL_THREAD_H

#include "util/error.h"

#include <pthread.h>

/* The thread blocks every signal, so that the application's go to the application's threads. `name`
 * is for the message, and for debuggers. */
WEFT_PRIVATE weft_status weft_thread_start(const char *name, void *(*function)(void *),
                                           void *argument, pthread_t *thread);

/* pthread_cond_wait for at most that long on the monotonic clock. False if the time ran out. */
WEFT_PRIVATE bool weft_condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock,
                                      double seconds);

#endif
