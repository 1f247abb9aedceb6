/* The command's shared kernels, on every kind of memory. Every job's verdict rests on them. */
#include "kernels/kernels.h"
#include "conformance/conformance.h"
#include "harness/plant.h"
#include "kernels/gate.h"
#include "kernels/pattern.h"

#include <math.h>
#include <time.h>

enum { CAPACITY = 1 << 20, KINDS = WEFT_MEMORY_DEVICE + 1 };

static weft_context *context;
static weft_stream *stream;
static uint8_t *memory[KINDS];
static _Alignas(double) uint8_t seen[CAPACITY];

static int set_up(void **state)
{
    (void)state;
    context = test_context(1);
    stream = test_stream(context, 0);
    for (int kind = 0; kind < KINDS; kind++)
        memory[kind] = test_allocate(context, (weft_memory_kind)kind, 0, CAPACITY);
    return kernels_preload(context, 0) != WEFT_SUCCESS;
}

static int tear_down(void **state)
{
    (void)state;
    weft_stream_destroy(stream);
    weft_context_destroy(context);
    return 0;
}

static region part(int kind, uint64_t offset, uint64_t bytes)
{
    return (region){memory[kind] + offset, bytes, (weft_memory_kind)kind, stream};
}

/* The first bad offset, or -1. */
static int64_t first_fault(region found, pattern expected)
{
    verdict verdict = {0};
    assert_ok(pattern_check(found, expected, &verdict));
    return verdict.wrong ? (int64_t)verdict.offset : -1;
}

static void fill_one_stretch(int kind, uint64_t offset, uint64_t bytes)
{
    pattern with = {.seed = 7, .start = offset * 3};
    uint64_t around = offset + bytes + 16;
    assert_ok(pattern_poison(part(kind, 0, around)));
    assert_ok(pattern_fill(part(kind, offset, bytes), with));
    assert_ok(weft_stream_synchronize(stream)); /* a pageable source may be read at once */
    test_copy(seen, memory[kind], around, stream);
    for (uint64_t i = 0; i < around; i++)
        assert_int_equal(seen[i], i - offset < bytes ? pattern_byte(with, i - offset) : 0xff);
    assert_int_equal(first_fault(part(kind, offset, bytes), with), -1);
}

static void fills_any_length_and_alignment_and_no_more(void **state)
{
    (void)state;
    static const uint64_t lengths[] = {0, 1, 7, 8, 9, 14, 23, 100003};
    for (int kind = 0; kind < KINDS; kind++)
        for (uint64_t offset = 0; offset <= 8; offset++)
            for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++)
                fill_one_stretch(kind, offset, lengths[i]);
}

static void finds_the_first_bad_byte(void **state)
{
    (void)state;
    static const uint64_t places[] = {900004, 900000, 500001, 13, 5, 4, 0};
    const pattern with = {.seed = 3};
    for (int kind = 0; kind < KINDS; kind++) {
        region data = part(kind, 3, places[0] + 1);
        assert_ok(pattern_fill(data, with));
        for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
            uint8_t wrong = pattern_byte(with, places[i]) ^ 0x10;
            test_copy(memory[kind] + 3 + places[i], &wrong, 1, stream);
            assert_int_equal(first_fault(data, with), places[i]);
        }
    }
}

static void stale_or_shifted_data_does_not_pass(void **state)
{
    (void)state;
    for (int kind = 0; kind < KINDS; kind++) {
        region data = part(kind, 0, 8);
        assert_ok(pattern_fill(data, (pattern){.seed = 1}));
        assert_true(first_fault(data, (pattern){.seed = 2}) >= 0);
        assert_true(first_fault(data, (pattern){.seed = 1, .start = 8}) >= 0);
        assert_true(first_fault(data, (pattern){.seed = 1, .increments = 1}) >= 0);
    }
}

static void increments_are_exact(void **state)
{
    (void)state;
    for (int kind = 0; kind < KINDS; kind++) {
        region data = part(kind, 0, CAPACITY);
        assert_ok(pattern_fill(data, (pattern){.seed = 5}));
        for (int i = 0; i < 3; i++)
            assert_ok(pattern_increment(data));
        assert_int_equal(first_fault(data, (pattern){.seed = 5, .increments = 3}), -1);
    }
}

static void plants_what_it_says(void **state)
{
    (void)state;
    const double clean[] = {10, 20, 30, 40, 50};
    for (int kind = 0; kind < KINDS; kind++) {
        for (plant_kind fault = PLANT_NOTHING; fault <= PLANT_CANCEL; fault++) {
            double found[5];
            test_copy(memory[kind], clean, sizeof clean, stream);
            assert_ok(plant_fault(fault, part(kind, 0, sizeof clean), PLANT_DOUBLES));
            test_copy(found, memory[kind], sizeof found, stream);
            assert_true(found[0] == 10 && found[1] == 20 && found[4] == 50);
            assert_true(fault == PLANT_NAN ? isnan(found[2]) : found[2] == (fault ? 31 : 30));
            assert_true(found[3] == (fault == PLANT_CANCEL ? 39 : 40));
        }
    }
}

static void a_gate_holds_until_it_opens(void **state)
{
    (void)state;
    gate *gate = NULL;
    volatile uint8_t *flag = memory[WEFT_MEMORY_PINNED];
    assert_ok(weft_memory_set(memory[WEFT_MEMORY_DEVICE], 1, 1, stream));
    assert_ok(gate_create(context, 0, 30, &gate));
    for (int use = 0; use < 2; use++) {
        *flag = 0;
        assert_ok(gate_hold(gate, stream));
        assert_ok(
            weft_memory_copy(memory[WEFT_MEMORY_PINNED], memory[WEFT_MEMORY_DEVICE], 1, stream));
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
        assert_int_equal(*flag, 0);
        gate_open(gate);
        assert_ok(weft_stream_synchronize(stream));
        assert_int_equal(*flag, 1);
        assert_ok(gate_status(gate));
    }
    gate_destroy(gate);
}

static void a_gate_reports_its_deadline(void **state)
{
    (void)state;
    gate *gate = NULL;
    assert_ok(gate_create(context, 0, 0.05, &gate));
    assert_ok(gate_hold(gate, stream));
    assert_ok(weft_stream_synchronize(stream));
    assert_int_equal(gate_status(gate), WEFT_ERROR_TIMEOUT);
    assert_ok(gate_status(gate));
    gate_destroy(gate);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
CONFORMANCE_GROUP("command-kernels", GROUP_LOCAL, TEST(fills_any_length_and_alignment_and_no_more),
                  TEST(finds_the_first_bad_byte), TEST(stale_or_shifted_data_does_not_pass),
                  TEST(increments_are_exact), TEST(plants_what_it_says),
                  TEST(a_gate_holds_until_it_opens), TEST(a_gate_reports_its_deadline))
