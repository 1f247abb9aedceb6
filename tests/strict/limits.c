/* Barriers and pipelines that are too large are refused within a second, and before the back end
 * is asked for anything. */
#include "conformance/cmocka_all.h"
#include "strict/control.h"

#include <time.h>
#include <weft/barrier.h>
#include <weft/pipeline.h>

#define GIB ((uint64_t)1 << 30)

static weft_context *context;
static clock_t started; /* processor time, which a busy machine does not stretch */

/* Devices 1 and 2 are one GPU, of 8 GiB. */
static int set_up(void **state)
{
    (void)state;
    weft_context_options options = WEFT_INIT(weft_context_options);
    options.backend = "strict";
    options.devices = (const int[]){0, 1, 1};
    options.device_count = 3;
    return weft_context_create(&options, &context) != WEFT_SUCCESS;
}

static int tear_down(void **state)
{
    (void)state;
    weft_context_destroy(context);
    return 0;
}

static void start_watching(void)
{
    strict_fail_call(1);
    started = clock();
}

static void assert_quick_and_quiet(void)
{
    assert_true(clock() - started < CLOCKS_PER_SEC);
    assert_null(strict_fail_call(0));
}

static void too_many_streams_are_refused(void **state)
{
    (void)state;
    static const size_t COUNTS[] = {WEFT_BARRIER_MAX_STREAMS + 1, SIZE_MAX / 8 + 2, SIZE_MAX};
    weft_stream *stream = NULL;
    weft_barrier *barrier = NULL;
    assert_ok(weft_stream_create(context, 0, &stream));
    start_watching();
    for (size_t i = 0; i < sizeof COUNTS / sizeof *COUNTS; i++)
        assert_fails(weft_barrier_create(&stream, COUNTS[i], NULL, &barrier), WEFT_ERROR_INVALID,
                     "1 to 4096");
    assert_quick_and_quiet();
    weft_stream_destroy(stream);
}

static void refuse(uint64_t element_bytes, weft_pipeline_options options, weft_status status,
                   const char *text)
{
    uint64_t sizes[WEFT_PIPELINE_MAX_ARRAYS];
    for (size_t i = 0; i < WEFT_PIPELINE_MAX_ARRAYS; i++)
        sizes[i] = element_bytes;
    options.size = sizeof options;
    options.input_element_bytes = options.output_element_bytes = sizes;
    options.input_count = options.input_count ? options.input_count : 1;
    weft_pipeline *pipeline = NULL;
    start_watching();
    assert_fails(weft_pipeline_create(context, &options, &pipeline), status, text);
    assert_quick_and_quiet();
}

#define REFUSE(element_bytes, status, text, ...)                                                   \
    refuse(element_bytes, (weft_pipeline_options){__VA_ARGS__}, status, text)

static void pipelines_that_overflow_are_refused(void **state)
{
    (void)state;
    const weft_status invalid = WEFT_ERROR_INVALID;
    REFUSE(UINT64_MAX, invalid, "16 TiB", .depth = 2);
    REFUSE(4 * GIB, invalid, "16 TiB", .chunk_elements = 4 * GIB);
    REFUSE(1, invalid, "16 TiB", .overlap_before = UINT64_MAX, .overlap_after = 1);
    REFUSE(1, invalid, "limit of 32", .input_count = SIZE_MAX);
    REFUSE(1, invalid, "depth", .depth = INT32_MAX);
    REFUSE(1, invalid, "twice", .devices = (int[]){0, 1, 2, 0}, .device_count = SIZE_MAX);
}

static void pipelines_that_cannot_fit_are_refused(void **state)
{
    (void)state;
    const uint64_t most = (uint64_t)1 << 44;
    REFUSE(1, WEFT_ERROR_MEMORY, "device 0 has", .input_count = WEFT_PIPELINE_MAX_ARRAYS,
           .output_count = WEFT_PIPELINE_MAX_ARRAYS, .overlap_before = most, .overlap_after = most,
           .depth = WEFT_PIPELINE_MAX_DEPTH);
    REFUSE(5 * GIB, WEFT_ERROR_MEMORY, "device 0 has", .depth = 2);
    REFUSE(3 * GIB, WEFT_ERROR_MEMORY, "device 1 has 4294967296 as its share", .depth = 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(too_many_streams_are_refused),
                                       cmocka_unit_test(pipelines_that_overflow_are_refused),
                                       cmocka_unit_test(pipelines_that_cannot_fit_are_refused)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
