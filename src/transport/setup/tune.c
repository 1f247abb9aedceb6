/* Autotuning: a short ping-pong on each path, with scratch memory of the same sort as the link's.
 */
#include "transport/bootstrap.h"
#include "transport/group.h"
#include "transport/setup/setup.h"
#include "util/hash.h"
#include "util/log.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Larger messages are bound by bandwidth, and rank the paths as this size does. */
#define MOST_BYTES ((uint64_t)8 << 20)
#define BATCH_BYTES ((uint64_t)2 << 20)

enum { BATCHES = 4, MOST_TRIPS = 16 };

typedef struct trial {
    weft_link *link;
    uint64_t bytes;
    void *scratch;
    weft_stream *stream;    /* for device memory */
    weft_operation ways[2]; /* there, as the link itself goes, and back */
} trial;

static weft_status make_scratch(trial *test)
{
    weft_context *context = test->link->communicator->context;
    int device = test->link->communicator->info.device;
    bool on_device = test->link->request.on_device;
    WEFT_TRY(weft_memory_allocate(context, on_device ? WEFT_MEMORY_DEVICE : WEFT_MEMORY_HOST,
                                  device, test->bytes, &test->scratch));
    if (!on_device)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_stream_create(context, device, &test->stream));
    WEFT_TRY(weft_memory_set(test->scratch, 1, test->bytes, test->stream));
    return weft_stream_drain(test->stream);
}

static weft_status connect_ways(trial *test, weft_status prepared, const weft_path_type *path)
{
    for (int back = 0; back < 2; back++) {
        weft_link_request request = test->link->request;
        request.path = path->id;
        request.bytes = test->bytes;
        request.sending = request.sending != back;
        request.packs = request.splits = false;
        request.length = NULL;
        bool registers = !request.sending && test->link->ends.receiver.registered;
        request.buffer = registers ? test->scratch : NULL;
        weft_link *way = NULL;
        WEFT_TRY(weft_link_introduce(prepared, &request, &way));
        weft_status status = weft_link_open(way, path);
        if (status != WEFT_SUCCESS) {
            free(way);
            return status;
        }
        test->ways[back] = (weft_operation){way, test->scratch, test->bytes, false};
    }
    return WEFT_SUCCESS;
}

/* The best batch, as a first one warms up and any may be disturbed. */
static weft_status time_ways(trial *test, double *seconds)
{
    uint64_t trips = BATCH_BYTES / (test->bytes + 1) + 1;
    trips = trips < MOST_TRIPS ? trips : MOST_TRIPS;
    for (int batch = 0; batch < BATCHES; batch++) {
        double started = weft_clock();
        for (uint64_t leg = 0; leg < 2 * trips; leg++)
            WEFT_TRY(weft_links_run(1, &test->ways[leg % 2], test->stream));
        if (test->stream)
            WEFT_TRY(weft_stream_drain(test->stream));
        *seconds = fmin(*seconds, (weft_clock() - started) / (double)(2 * trips));
    }
    return weft_async_error_check(test->link->error);
}

/* A path that does not open takes for ever. */
static weft_status time_path(trial *test, weft_status prepared, const weft_path_type *path,
                             double *seconds)
{
    weft_link *link = test->link;
    double mine = (double)INFINITY;
    double theirs = (double)INFINITY;
    weft_failure failure = {0};
    if (connect_ways(test, prepared, path) == WEFT_SUCCESS)
        weft_failure_keep(&failure, time_ways(test, &mine));
    else
        weft_link_note(link, "%s: %s", path->name, weft_error_message());
    weft_link_update_access(link);
    /* A link that is stuck stays in the plan's set, which is torn down after the failure. */
    for (int back = 1; back >= 0; back--) {
        if (test->ways[back].link && weft_link_finish(test->ways[back].link))
            weft_link_close(test->ways[back].link);
        test->ways[back].link = NULL;
    }
    WEFT_TRY(weft_bootstrap_swap(link->communicator, link->request.peer,
                                 weft_failure_raise(&failure), &mine, &theirs, sizeof mine));
    *seconds = (mine + theirs) / 2;
    weft_log(WEFT_LOG_DEBUG, "rank %d timed %s with rank %d: %.1f us for %" PRIu64 " bytes",
             link->communicator->info.rank, path->name, link->request.peer, 1e6 * *seconds,
             test->bytes);
    return WEFT_SUCCESS;
}

static weft_status time_paths(weft_link *link, uint64_t bytes, weft_path_mask candidates,
                              weft_tuning_result *result)
{
    trial test = {.link = link, .bytes = bytes};
    weft_failure prepared = {0};
    weft_failure_keep(&prepared, make_scratch(&test));
    weft_status status = WEFT_SUCCESS;
    for (size_t row = 0; row < WEFT_MAX_PATHS; row++) {
        result->seconds[row] = (double)INFINITY;
        /* An earlier path's failure may have ruled this one out. */
        if (status == WEFT_SUCCESS && candidates >> row & 1 &&
            !weft_select_objection(weft_path_at(row), &link->ends))
            status = time_path(&test, weft_failure_raise(&prepared), weft_path_at(row),
                               &result->seconds[row]);
    }
    weft_stream_drop(test.stream);
    weft_memory_free(link->communicator->context, test.scratch);
    return status;
}

static uint64_t key_of(const weft_link *link, uint64_t bytes, weft_path_mask candidates)
{
    const weft_end *own = weft_own_end(&link->ends);
    const weft_end *other = weft_other_end(&link->ends);
    uint64_t size_class = (uint64_t)__builtin_clzll(bytes | 1);
    const uint64_t traits[] = {(uint64_t)link->request.peer,
                               size_class,
                               candidates,
                               own->on_device,
                               other->on_device,
                               own->polls,
                               other->polls,
                               link->ends.receiver.registered};
    uint64_t key = 0;
    for (size_t i = 0; i < sizeof traits / sizeof *traits; i++)
        key = weft_hash(key, traits[i]);
    return key;
}

/* Each end remembers only so many results, so one counts only if both still have it. */
weft_status weft_link_tune(weft_link *link, weft_path_mask candidates, weft_tuning_result *result)
{
    weft_communicator *communicator = link->communicator;
    uint64_t bytes = link->request.bytes < MOST_BYTES ? link->request.bytes : MOST_BYTES;
    *result = (weft_tuning_result){.key = key_of(link, bytes, candidates)};
    weft_tuning_result *kept = NULL;
    for (size_t i = 0; i < WEFT_TUNING_RESULTS; i++)
        if (communicator->tuning_results[i].key == result->key)
            kept = &communicator->tuning_results[i];
    bool mine = kept;
    bool theirs = false;
    WEFT_TRY(weft_bootstrap_swap(communicator, link->request.peer, WEFT_SUCCESS, &mine, &theirs,
                                 sizeof mine));
    if (mine && theirs) {
        *result = *kept;
        for (size_t row = 0; candidates >> row; row++)
            if (candidates >> row & 1 && !isfinite(result->seconds[row]))
                weft_link_note(link, "%s: it did not open for an earlier link",
                               weft_path_at(row)->name);
        return WEFT_SUCCESS;
    }
    WEFT_TRY(time_paths(link, bytes, candidates, result));
    if (!kept)
        kept = &communicator->tuning_results[communicator->tunings++ % WEFT_TUNING_RESULTS];
    *kept = *result;
    return WEFT_SUCCESS;
}
