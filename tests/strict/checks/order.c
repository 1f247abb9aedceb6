/* Work is as late as stream order allows, and no later. */
#include "strict/checks/scene.h"

#include <stdatomic.h>
#include <unistd.h>

enum { ROUNDS = 60 };

/* Delays this long dwarf those of the machine, and so does the head start that a test gives. */
#define SLOW "WEFT_STRICT_DELAY=20000"
enum { HEAD_START_MICROSECONDS = 2000 };

static atomic_int written, overtakings;

static void write_round(void *round)
{
    written = *(int *)round;
}

static void read_round(void *round)
{
    overtakings += written != *(int *)round;
}

static void race_two_streams(bool waits)
{
    weft_native writer = new_stream(0);
    weft_native reader = new_stream(1);
    weft_native event = new_event(0);
    for (int round = 1; round <= ROUNDS; round++) {
        assert_done(streams->call(writer, write_round, &round, sizeof round));
        assert_done(events->record(event, writer));
        usleep(HEAD_START_MICROSECONDS);
        if (waits)
            assert_done(streams->wait(reader, event));
        assert_done(streams->call(reader, read_round, &round, sizeof round));
        finish(writer);
        finish(reader);
    }
}

static void later_work_of_another_stream_overtakes(void)
{
    race_two_streams(false);
    assert_in_range(overtakings, ROUNDS / 10, ROUNDS - 1);
}

static void work_that_waits_never_overtakes(void)
{
    race_two_streams(true);
    assert_int_equal(overtakings, 0);
}

static atomic_bool copy_returned;

/* It can't wait for ever, as the copy may be one that blocks. */
static void write_late(void *cell)
{
    for (int naps = 0; naps < 500 && !copy_returned; naps++)
        usleep(1000);
    *(char *)cell = 1;
}

/* A bit for each of eight copies that read its pageable source before the work that writes it. */
static unsigned find_early_reads(void)
{
    char *seen = new_memory(WEFT_MEMORY_PINNED, 0);
    weft_native stream = new_stream(0);
    unsigned early = 0;
    for (int i = 0; i < 8; i++) {
        char source = 0;
        copy_returned = false;
        assert_done(streams->call(stream, write_late, &source, 0));
        assert_done(memory->copy(seen, &source, 1, stream));
        copy_returned = true;
        finish(stream);
        early |= (unsigned)!*seen << i;
    }
    return early;
}

/* The seed decides which they are. A busy machine can hide one, but never adds any. */
static void some_pageable_sources_are_read_at_once(void)
{
    const char *seed = getenv("WEFT_STRICT_SEED");
    unsigned chosen = seed && !strcmp(seed, "1") ? 0xe3 : 0x02;
    unsigned early = find_early_reads();
    assert_true(early != 0 && (early & ~chosen) == 0);
}

static void write_one(void *argument)
{
    (void)argument;
    written = 1;
}

static void freeing_waits_for_the_device_and_destroying_a_stream_does_not(void)
{
    weft_native stream = new_stream(0);
    char *memory = new_memory(WEFT_MEMORY_DEVICE, 0);
    stall(stream);
    assert_done(streams->call(stream, write_one, NULL, 0));
    backend->streams->destroy(stream);
    assert_int_equal(written, 0);
    backend->memory->release(WEFT_MEMORY_DEVICE, 0, memory);
    assert_int_equal(written, 1);
}

const scene ORDER_SCENES[] = {
    SCENE(later_work_of_another_stream_overtakes, SLOW, NULL),
    SCENE(work_that_waits_never_overtakes, SLOW, NULL),
    SCENE(some_pageable_sources_are_read_at_once, "WEFT_STRICT_SEED=1", NULL),
    SCENE(some_pageable_sources_are_read_at_once, "WEFT_STRICT_SEED=1000", NULL),
    SCENE(freeing_waits_for_the_device_and_destroying_a_stream_does_not, NULL, NULL),
    {NULL, NULL, NULL, NULL},
};
