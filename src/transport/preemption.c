#include "transport/preemption.h"

#include <stdlib.h>
#include <string.h>

/* A stream may stall this long for each launch that would have to be enqueued again. */
static const double SLICE_SECONDS = 250e-6;

/* One launch in this many reports its start, so that a stream that is never idle forgets too. */
enum { REPORT_PERIOD = 64 };

/* With more pending, old and new launches could fill the driver's queue, and block the caller. */
enum { MOST_PENDING = 512 };

/* The launches on one stream that are not known to have finished. They are its latest. */
typedef struct weft_preemptible {
    struct weft_preemptible *next;
    pthread_mutex_t lock; /* guards the rest, and the stream */
    weft_pooled_stream *pooled;
    weft_batch_kind kind;
    size_t width; /* operations in a launch */
    size_t count, capacity;
    weft_operation *operations;
    uint64_t first_message;
    uint64_t reported; /* the stream's word, as last seen */
    double reported_at;
} weft_preemptible;

/* Communicators share the queues too, so there is one list. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static weft_preemptible *list;
static double last_look;
static atomic_size_t pending; /* launches, on all streams */

static weft_status add_to_list(weft_link *borrower, const weft_batch *batch)
{
    weft_preemptible *made = malloc(sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    *made = (weft_preemptible){
        .pooled = borrower->borrowed, .kind = batch->kind, .width = batch->count};
    for (size_t i = 0; i < batch->count; i++)
        if (made->first_message <= batch->operations[i].link->message)
            made->first_message = batch->operations[i].link->message + 1;
    pthread_mutex_init(&made->lock, NULL);
    pthread_mutex_lock(&list_lock);
    made->next = list;
    list = borrower->preemptible = made;
    weft_set_wait_hook(weft_preempt_stalled);
    pthread_mutex_unlock(&list_lock);
    return WEFT_SUCCESS;
}

static void remove_from_list(weft_link *borrower)
{
    weft_preemptible *own = borrower->preemptible;
    pthread_mutex_lock(&list_lock);
    weft_preemptible **place = &list;
    while (*place != own)
        place = &(*place)->next;
    *place = own->next;
    pthread_mutex_unlock(&list_lock);
    pthread_mutex_destroy(&own->lock);
    free(own->operations);
    free(own);
    borrower->preemptible = NULL;
}

static void forget(weft_preemptible *own, size_t finished)
{
    own->count -= finished;
    pending -= finished;
    own->first_message += finished;
    if (own->count)
        memmove(own->operations, own->operations + finished * own->width,
                own->count * own->width * sizeof *own->operations);
}

/* Forgets the launches before the latest that has reported. Returns whether the first has. */
static bool catch_up(weft_preemptible *own)
{
    uint64_t reported = __atomic_load_n(&own->pooled->words->reported, __ATOMIC_RELAXED);
    uint64_t first = own->pooled->launches - own->count + 1;
    if (reported < first || reported > own->pooled->launches)
        return false;
    if (reported != own->reported) {
        forget(own, reported - first);
        own->reported = reported;
        own->reported_at = weft_clock();
    }
    return true;
}

static weft_status launch(weft_preemptible *own, size_t index)
{
    uint64_t number = own->pooled->launches + 1;
    WEFT_TRY(weft_executors_enqueue(
        &(weft_batch){own->width,
                      own->operations + index * own->width,
                      own->kind,
                      own->pooled->stream,
                      {own->pooled->words, number, own->first_message + index, index > 0,
                       index > 0 && number % REPORT_PERIOD == 0}}));
    own->pooled->launches = number;
    return WEFT_SUCCESS;
}

static weft_status append(weft_preemptible *own, const weft_batch *batch)
{
    size_t bytes = own->width * sizeof *own->operations;
    catch_up(own);
    if (own->count == own->capacity) {
        weft_operation *grown = realloc(own->operations, (2 * own->capacity + 1) * bytes);
        if (!grown)
            return WEFT_FAIL_MEMORY();
        own->operations = grown;
        own->capacity = 2 * own->capacity + 1;
    }
    memcpy(own->operations + own->count * own->width, batch->operations, bytes);
    for (size_t i = 0; i < batch->count; i++)
        batch->operations[i].link->message = own->first_message + own->count;
    WEFT_TRY(launch(own, own->count));
    own->count++;
    pending++;
    return WEFT_SUCCESS;
}

static bool has_several_threads(void)
{
    static atomic_int threads;
    static _Thread_local bool is_counted;
    if (!is_counted)
        threads++;
    is_counted = true;
    return threads > 1;
}

/* Taking turns adds about a tenth to a short blocking call, so one that is alone does without. */
weft_status weft_preemption_enqueue(weft_link *borrower, const weft_batch *batch, bool blocks)
{
    if (!has_several_threads() && blocks && !pending) {
        weft_batch alone = *batch;
        alone.kind = WEFT_BATCH_ALONE;
        return weft_executors_enqueue(&alone);
    }
    if (!borrower->borrowed->words)
        return weft_executors_enqueue(batch);
    if (!borrower->preemptible)
        WEFT_TRY(add_to_list(borrower, batch));
    weft_preemptible *own = borrower->preemptible;
    WEFT_ASSERT(own->width == batch->count);
    pthread_mutex_lock(&own->lock);
    weft_status status = append(own, batch);
    pthread_mutex_unlock(&own->lock);
    return status;
}

static weft_status query(weft_preemptible *own, bool *idle)
{
    const weft_stream *stream = own->pooled->stream;
    WEFT_TRY(WEFT_BACKEND(stream->context, streams->query(stream->native, idle)));
    if (*idle)
        forget(own, own->count);
    return WEFT_SUCCESS;
}

weft_status weft_preemption_query(weft_link *link, const weft_stream *stream, bool *idle)
{
    weft_preemptible *own = link->preemptible;
    if (!own)
        return WEFT_BACKEND(stream->context, streams->query(stream->native, idle));
    pthread_mutex_lock(&own->lock);
    weft_status status = query(own, idle);
    pthread_mutex_unlock(&own->lock);
    if (status == WEFT_SUCCESS && *idle)
        remove_from_list(link);
    return status;
}

void weft_preemption_stop(weft_link *link)
{
    weft_preemptible *own = link->preemptible;
    if (!own)
        return;
    pthread_mutex_lock(&own->lock);
    forget(own, own->count);
    pthread_mutex_unlock(&own->lock);
}

/* The thread may be recording other work. A failure is left for the stream's own waiter to find. */
static bool is_busy(weft_preemptible *own)
{
    const weft_context *context = own->pooled->stream->context;
    bool idle = false;
    weft_relax_recording(context, true);
    weft_status status = query(own, &idle);
    weft_relax_recording(context, false);
    return status == WEFT_SUCCESS && !idle;
}

/* After a failure the old launches stay, to find the error and withdraw their clear-to-send. */
static void launch_again(weft_preemptible *own)
{
    uint64_t last_old = own->pooled->launches;
    weft_status status = WEFT_SUCCESS;
    for (size_t i = 0; i < own->count && status == WEFT_SUCCESS; i++)
        status = launch(own, i);
    if (status == WEFT_SUCCESS) {
        __atomic_store_n(&own->pooled->words->superseded, last_old, __ATOMIC_RELAXED);
        return;
    }
    for (size_t i = 0; i < own->width; i++)
        weft_async_error_raise(own->operations[i].link->error, status);
    forget(own, own->count);
}

static void give_turn(weft_preemptible *own, double now)
{
    bool has_stalled = catch_up(own) && now - own->reported_at > SLICE_SECONDS * (double)own->count;
    /* Asking also forgets the launches of a stream that has finished them. */
    bool asks = has_stalled || (own->count && pending > MOST_PENDING);
    if (asks && is_busy(own) && has_stalled && pending <= MOST_PENDING)
        launch_again(own);
}

void weft_preempt_stalled(void)
{
    if (!pending || pthread_mutex_trylock(&list_lock))
        return;
    double now = weft_clock();
    if (now - last_look > SLICE_SECONDS / 4) {
        for (weft_preemptible *own = list; own; own = own->next)
            if (pthread_mutex_trylock(&own->lock) == 0) {
                give_turn(own, now);
                pthread_mutex_unlock(&own->lock);
            }
        last_look = weft_clock();
    }
    pthread_mutex_unlock(&list_lock);
}
