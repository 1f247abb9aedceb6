/* A stream's work runs late, by seeded amounts, so streams overtake the host and each other. The
 * memory that it touches is checked when it runs. */
#include "strict/ranges.h"
#include "util/hash.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* One task in this many is delayed, and one delay in this many is that much longer. */
enum { DELAY_ODDS = 8, LONG_DELAY_ODDS = 16, YOUNG_DRAWS = 256 };

typedef struct task {
    const char *name;
    void (*body)(void *);
    int ordinal;
    uint64_t seed;
    uint64_t latest_range; /* when it was enqueued */
    bool starts_stream;
    alignas(max_align_t) unsigned char argument[];
} task;

typedef struct hold {
    struct hold *next;
    strict_range *range;
} hold;

static _Thread_local const task *running;
static _Thread_local hold *holds;
static _Thread_local uint64_t draws;

uint64_t strict_draw(void)
{
    return weft_hash(running->seed, ++draws);
}

void strict_dawdle(void)
{
    uint64_t most = 1000 * strict_get_settings()->delay_microseconds;
    most *= strict_draw() % LONG_DELAY_ODDS ? 1 : LONG_DELAY_ODDS;
    if (most)
        nanosleep(&(struct timespec){.tv_nsec = (long)(strict_draw() % most)}, NULL);
}

/* The first task of an idle stream is late most often: that is what lets the host run ahead. Delays
 * thin out as a stream gets old, or the tests that loop would take minutes. */
static void run(void *argument)
{
    task *due = argument;
    running = due;
    uint64_t odds = (due->starts_stream ? 2 : DELAY_ODDS) * (1 + draws / YOUNG_DRAWS);
    if (strict_draw() % odds == 0)
        strict_dawdle();
    due->body(due->argument);
    while (holds) {
        hold *done = holds;
        holds = done->next;
        done->range->users--;
        free(done);
    }
    running = NULL;
}

weft_status strict_enqueue(const char *name, weft_native stream, void (*body)(void *),
                           const void *argument, size_t bytes)
{
    WEFT_TRY(strict_count_call(name));
    const strict_stream *found = strict_find_stream(stream);
    if (stream.launch_cache)
        strict_use_launch_cache(stream);
    task *made = strict_allocate(sizeof *made + bytes);
    *made = (task){.name = name,
                   .body = body,
                   .ordinal = stream.ordinal,
                   .seed = found->seed,
                   .latest_range = strict_latest_range(),
                   .starts_stream = !strict_is_recording(found) && strict_is_idle(found)};
    if (bytes)
        memcpy(made->argument, argument, bytes);
    strict_begin_packet(found);
    weft_status status =
        weft_cpu_streams.call(strict_inner(&found->object), run, made, sizeof *made + bytes);
    strict_end_packet(found);
    free(made);
    return status;
}

weft_status strict_launch(void *stream, void (*kernel)(void *), const void *argument, size_t bytes)
{
    weft_native native = {.handle = stream, .ordinal = strict_current_device()};
    int ordinal = stream ? strict_find_object(STRICT_STREAM, stream, -1)->ordinal : native.ordinal;
    if (ordinal != native.ordinal)
        return WEFT_FAIL(WEFT_ERROR_BACKEND, "the stream is on device %d, but device %d is current",
                         ordinal, native.ordinal);
    return strict_enqueue("an application's kernel", native, kernel, argument, bytes);
}

/* Keeps the range from being freed until the task ends. */
static strict_range *hold_range(const void *address)
{
    if (!running)
        strict_violation("only a kernel can reach %p", address);
    strict_range *range = strict_find_range(address, 1, true);
    if (!range)
        return NULL;
    if (range->identity > running->latest_range)
        strict_violation("%s uses %p, which was freed while that was queued", running->name,
                         address);
    hold *added = strict_allocate(sizeof *added);
    *added = (hold){holds, range};
    holds = added;
    return range;
}

/* An import serves only the device that opened it. */
static void check_device(const strict_range *range, const void *address)
{
    int ordinal = running->ordinal;
    if (!strict_is_on_device(range) || range->ordinal == ordinal ||
        (range->kind == RANGE_DEVICE && strict_has_access(ordinal, range->ordinal)))
        return;
    bool are_peers = strict_are_peers(strict_gpu(ordinal), strict_gpu(range->ordinal));
    strict_violation("%s on device %d touches %p of device %d, %s", running->name, ordinal, address,
                     range->ordinal,
                     are_peers ? "with peer access not turned on" : "which is not its peer");
}

/* Over a lossy link the bytes seem to be there, and can even be read back. */
static char *find_bytes(strict_range *range, const void *address, uint64_t bytes)
{
    char *found = strict_range_bytes(running->name, range, address, bytes);
    if (!strict_is_on_device(range) ||
        !strict_is_lossy(strict_gpu(running->ordinal), range->header->gpu))
        return found;
    char *made = strict_allocate(range->bytes);
    if (!atomic_compare_exchange_strong(&range->astray, &(char *){NULL}, made))
        free(made);
    return range->astray + (found - range->backing);
}

void *strict_reach(const void *address, uint64_t bytes)
{
    if (!bytes)
        return (void *)address;
    strict_range *range = hold_range(address);
    if (!range)
        strict_violation("%s uses %p, which is pageable or freed", running->name, address);
    if (range->kind == RANGE_REGISTERED)
        strict_violation("%s uses pinned memory by the host's address %p", running->name, address);
    if (range->is_pooled && range->ordinal != running->ordinal)
        strict_violation("%s on device %d touches %p, which is from the pool of device %d",
                         running->name, running->ordinal, address, range->ordinal);
    check_device(range, address);
    return find_bytes(range, address, bytes);
}

void *strict_reach_polled(const void *address, uint64_t bytes)
{
    void *reached = strict_reach(address, bytes);
    if (hold_range(address)->is_cached)
        strict_violation("%s polls %p, which is not coherent memory", running->name, address);
    return reached;
}

void *strict_reach_by_engine(const void *address, uint64_t bytes, bool crosses)
{
    strict_range *range = hold_range(address);
    if (!range)
        strict_violation("%s uses %p, which was freed while that was queued", running->name,
                         address);
    if (!crosses)
        check_device(range, address);
    return find_bytes(range, address, bytes);
}
