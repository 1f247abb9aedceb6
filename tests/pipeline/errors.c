/* Bad plans and passes are refused before anything is touched, and a stuck chunk times out. */
#include "pipeline/trial.h"

static void assert_refused(weft_context *context, weft_pipeline_options options, const char *text)
{
    static const uint64_t four = 4;
    options.size = sizeof options;
    if (!options.input_count) {
        options.input_element_bytes = &four;
        options.input_count = 1;
    }
    weft_pipeline *pipeline = NULL;
    assert_fails(weft_pipeline_create(context, &options, &pipeline), WEFT_ERROR_INVALID, text);
    assert_null(pipeline);
}

#define ASSERT_REFUSED(text, ...)                                                                  \
    assert_refused(context, (weft_pipeline_options){__VA_ARGS__}, text)

static void bad_plans_are_refused(void **state)
{
    (void)state;
    weft_context *context = test_context(2);
    const uint64_t sizes[] = {8, 0};
    ASSERT_REFUSED("input_element_bytes is NULL", .input_count = 1);
    ASSERT_REFUSED("limit of 32", .output_element_bytes = sizes, .output_count = 33);
    ASSERT_REFUSED("output 1 have no bytes", .output_element_bytes = sizes, .output_count = 2);
    ASSERT_REFUSED("differ in element size", .output_element_bytes = sizes, .output_count = 1,
                   .shares_buffers = true);
    ASSERT_REFUSED("16 TiB", .chunk_elements = UINT64_MAX);
    ASSERT_REFUSED("16 TiB", .overlap_after = UINT64_MAX / 2);
    ASSERT_REFUSED("less than the overlap", .chunk_elements = 4, .overlap_before = 5);
    ASSERT_REFUSED("depth is 1", .depth = 1);
    ASSERT_REFUSED("depth is -4", .depth = -4);
    ASSERT_REFUSED("threads is 257", .threads = 257);
    ASSERT_REFUSED("need 512", .workspace_limit_bytes = 511);
    ASSERT_REFUSED("need 8192", .workspace_limit_bytes = 8000, .chunk_elements = 1024);
    ASSERT_REFUSED("unknown device 2", .devices = (int[]){2}, .device_count = 1);
    ASSERT_REFUSED("listed twice", .devices = (int[]){1, 1}, .device_count = 2);

    weft_pipeline_options options = WEFT_INIT(weft_pipeline_options);
    weft_pipeline *pipeline = NULL;
    assert_fails(weft_pipeline_create(context, &options, &pipeline), WEFT_ERROR_INVALID,
                 "an input or an output");
    options.input_element_bytes = sizes;
    options.input_count = 1;
    options.chunk_elements = (uint64_t)1 << 40;
    assert_fails(weft_pipeline_create(context, &options, &pipeline), WEFT_ERROR_MEMORY,
                 "device 0 has");
    weft_pipeline_destroy(NULL);
    weft_context_destroy(context);
}

static void assert_outputs_refused(const trial *run, void *first, void *second, const char *text)
{
    weft_pipeline_pass pass = run->pass;
    pass.outputs = (void *[]){first, second};
    assert_fails(weft_pipeline_run(run->pipeline, &pass), WEFT_ERROR_INVALID, text);
}

static void bad_passes_are_refused(void **state)
{
    (void)state;
    weft_context *context = test_context(1);
    trial run = {.input_bytes = {4}, .output_bytes = {4, 2}, .elements = 100};
    trial_start(&run, context);
    void *device = test_allocate(context, WEFT_MEMORY_DEVICE, 0, 400);
    assert_outputs_refused(&run, run.outputs[0], NULL, "output 1 is NULL");
    assert_outputs_refused(&run, device, run.outputs[1], "output 0 is device memory");
    assert_outputs_refused(&run, run.inputs[0] + 4, run.outputs[1], "not the same array");
    assert_outputs_refused(&run, run.outputs[0], run.inputs[0], "not the same array");
    assert_outputs_refused(&run, run.outputs[0], run.outputs[0] + 399, "outputs 0 and 1");
    weft_pipeline_pass pass = run.pass;
    pass.elements = UINT64_MAX / 4 + 2;
    assert_fails(weft_pipeline_run(run.pipeline, &pass), WEFT_ERROR_INVALID, "more than any");
    pass.work = NULL;
    assert_fails(weft_pipeline_run(run.pipeline, &pass), WEFT_ERROR_INVALID, "no work callback");
    trial_check(&run, 0);

    assert_ok(weft_pipeline_run(run.pipeline, &run.pass));
    trial_check(&run, run.elements);
    trial_end(&run);
    weft_context_destroy(context);
}

static void a_stuck_chunk_times_out_and_the_error_sticks(void **state)
{
    (void)state;
    weft_context *context = test_context_with_timeout(1, 0.1);
    trial run = {.input_bytes = {4}, .output_bytes = {4}, .elements = 100};
    run.pageable = ALL_PAGEABLE;
    run.delay = 0.5;
    trial_start(&run, context);
    const char *cause = "waited for chunk 0 on device 0";
    assert_fails(weft_pipeline_run(run.pipeline, &run.pass), WEFT_ERROR_TIMEOUT, cause);
    assert_fails(weft_pipeline_run(run.pipeline, &run.pass), WEFT_ERROR_TIMEOUT, cause);
    assert_int_equal(run.chunks, 1);
    trial_check(&run, 0);
    trial_end(&run);
    weft_context_destroy(context);
}

CONFORMANCE_GROUP("pipeline", GROUP_LOCAL, cmocka_unit_test(bad_plans_are_refused),
                  cmocka_unit_test(bad_passes_are_refused),
                  cmocka_unit_test(a_stuck_chunk_times_out_and_the_error_sticks))
