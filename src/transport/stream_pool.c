#include "transport/stream_pool.h"

#include "core/memory.h"
#include "core/own_stream.h"

#include <stdlib.h>
#include <string.h>

/* Only a GPU has hardware queues. */
weft_status weft_stream_pool_open(weft_stream_pool *pool, int device)
{
    pool->device = device;
    if (!pool->context->devices[device].is_gpu || !pool->context->backend->transfer->launch)
        return WEFT_SUCCESS;
    size_t bytes = WEFT_MAX_MOVES * sizeof *pool->words;
    WEFT_TRY(weft_memory_allocate_private(pool->context, WEFT_MEMORY_PINNED, device, bytes,
                                          (void **)&pool->words));
    memset(pool->words, 0, bytes);
    return weft_launch_cache_create(pool->context, device, &pool->launch_cache);
}

static void destroy(weft_pooled_stream *pooled)
{
    weft_stream_drop(pooled->stream);
    weft_event_destroy(pooled->event);
    free(pooled);
}

/* A transfer must not queue behind the blocks of a long kernel, so the stream is urgent. */
static weft_status create(weft_stream_pool *pool, weft_pooled_stream **pooled)
{
    weft_pooled_stream *made = calloc(1, sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    weft_status status = weft_stream_create_urgent(pool->context, pool->device, &made->stream);
    if (status == WEFT_SUCCESS)
        status = weft_event_create(pool->context, pool->device, WEFT_EVENT_ORDERING, &made->event);
    if (status != WEFT_SUCCESS) {
        destroy(made);
        return status;
    }
    pthread_mutex_lock(&pool->lock);
    if (pool->words && pool->made < WEFT_MAX_MOVES)
        made->words = &pool->words[pool->made];
    pool->made++;
    pthread_mutex_unlock(&pool->lock);
    *pooled = made;
    return WEFT_SUCCESS;
}

weft_status weft_stream_pool_reserve(weft_stream_pool *pool, size_t keeping, size_t sharing)
{
    size_t count =
        keeping + (sharing < WEFT_MAX_STARTED_KERNELS ? sharing : WEFT_MAX_STARTED_KERNELS);
    pthread_mutex_lock(&pool->lock);
    size_t made = pool->made;
    pthread_mutex_unlock(&pool->lock);
    for (; made < count; made++) {
        weft_pooled_stream *added = NULL;
        WEFT_TRY(create(pool, &added));
        weft_stream_pool_return(pool, &added);
    }
    return WEFT_SUCCESS;
}

weft_status weft_stream_pool_borrow(weft_stream_pool *pool, weft_pooled_stream **borrowed)
{
    if (*borrowed)
        return WEFT_SUCCESS;
    pthread_mutex_lock(&pool->lock);
    weft_pooled_stream **idle = &pool->idle[pool->idle[true] != NULL];
    *borrowed = *idle;
    if (*idle)
        *idle = (*idle)->next;
    pthread_mutex_unlock(&pool->lock);
    return *borrowed ? WEFT_SUCCESS : create(pool, borrowed);
}

void weft_stream_pool_return(weft_stream_pool *pool, weft_pooled_stream **borrowed)
{
    if (!*borrowed)
        return;
    pthread_mutex_lock(&pool->lock);
    weft_pooled_stream **idle = &pool->idle[(*borrowed)->words != NULL];
    (*borrowed)->next = *idle;
    *idle = *borrowed;
    pthread_mutex_unlock(&pool->lock);
    *borrowed = NULL;
}

void weft_stream_pool_release(weft_stream_pool *pool)
{
    for (int has_words = 0; has_words < 2; has_words++)
        for (weft_pooled_stream *pooled; (pooled = pool->idle[has_words]);) {
            pool->idle[has_words] = pooled->next;
            destroy(pooled);
        }
    weft_launch_cache_destroy(pool->context, pool->launch_cache);
    weft_memory_free(pool->context, pool->words);
}
