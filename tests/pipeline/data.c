/* Whatever the shape of a pass, its outputs are those of one kernel over the whole arrays. */
#include "pipeline/trial.h"

#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>

static void run_pinned_and_pageable(trial given, weft_context *context)
{
    trial_run(given, context);
    given.pageable = ALL_PAGEABLE;
    trial_run(given, context);
}

static void every_length_is_processed_and_nothing_past_it(void **state)
{
    (void)state;
    weft_context *context = test_context(1);
    const uint64_t lengths[] = {0, 1, 99, 100, 101, 1234};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        trial given = {.input_bytes = {4}, .output_bytes = {4}, .elements = lengths[i]};
        given.options.chunk_elements = 100;
        run_pinned_and_pageable(given, context);
    }
    weft_context_destroy(context);
}

static void chosen_chunks_cover_small_and_large_arrays(void **state)
{
    (void)state;
    weft_context *context = test_context(1);
    const uint64_t lengths[] = {0, 1, 3000017};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++)
        run_pinned_and_pageable(
            (trial){.input_bytes = {4}, .output_bytes = {4}, .elements = lengths[i]}, context);
    weft_context_destroy(context);
}

static void a_pipeline_may_lack_inputs_or_outputs(void **state)
{
    (void)state;
    weft_context *context = test_context(2);
    weft_pipeline_options options = {.chunk_elements = 64};
    run_pinned_and_pageable((trial){.output_bytes = {8}, .elements = 5000, .options = options},
                            context);
    run_pinned_and_pageable((trial){.input_bytes = {8}, .elements = 5000, .options = options},
                            context);
    weft_context_destroy(context);
}

/* Device 0 falls behind, so the others would overwrite what it has yet to read if they could. */
static void overlapping_chunks_in_place_see_the_old_values(void **state)
{
    (void)state;
    for (int devices = 1; devices <= 3; devices++) {
        weft_context *context = test_context(devices);
        trial given = {.input_bytes = {4}, .output_bytes = {4}, .elements = 1000, .in_place = true};
        given.options = (weft_pipeline_options){
            .overlap_before = 50, .overlap_after = 7, .chunk_elements = 50, .depth = 2};
        given.delay = 1e-3;
        run_pinned_and_pageable(given, context);
        weft_context_destroy(context);
    }
}

static trial random_trial(uint64_t *random)
{
    trial made = {.elements = test_random(random) % 4000};
    made.pageable = test_random(random) % (ALL_PAGEABLE + 1);
    uint64_t inputs = 1 + test_random(random) % MAX_ARRAYS;
    uint64_t outputs = 1 + test_random(random) % MAX_ARRAYS;
    made.in_place = test_random(random) % 2;
    made.options.shares_buffers = test_random(random) % 4 == 0;
    for (size_t i = 0; i < inputs; i++)
        made.input_bytes[i] = 1 + test_random(random) % 13;
    for (size_t i = 0; i < outputs; i++) {
        bool same = i < inputs && (made.options.shares_buffers || (made.in_place && i == 0));
        made.output_bytes[i] = same ? made.input_bytes[i] : 1 + test_random(random) % 13;
    }
    made.options.overlap_before = made.options.shares_buffers ? 0 : test_random(random) % 40;
    made.options.overlap_after = made.options.shares_buffers ? 0 : test_random(random) % 40;
    made.options.concurrent_chunks = test_random(random) % 2;
    made.options.depth = 2 + (int)(test_random(random) % 4);
    made.options.threads = 1 + (int)(test_random(random) % 5);
    made.options.edge_elements = test_random(random) % 30;
    if (test_random(random) % 2)
        made.options.chunk_elements = 40 + test_random(random) % 300;
    else
        made.options.workspace_limit_bytes = 50000 + test_random(random) % 50000;
    return made;
}

static void random_shapes_give_the_reference(void **state)
{
    (void)state;
    uint64_t random = 7;
    for (int devices = 1; devices <= 3; devices++) {
        weft_context *context = test_context(devices);
        for (int i = 0; i < 25; i++)
            trial_run(random_trial(&random), context);
        weft_context_destroy(context);
    }
}

static void only_the_listed_devices_take_chunks(void **state)
{
    (void)state;
    weft_context *context = test_context(4);
    const int devices[] = {3, 1};
    trial given = {.input_bytes = {2}, .output_bytes = {8}, .elements = 999};
    given.options =
        (weft_pipeline_options){.devices = devices, .device_count = 2, .chunk_elements = 10};
    trial_start(&given, context);
    assert_ok(weft_pipeline_run(given.pipeline, &given.pass));
    trial_check(&given, given.elements);
    assert_int_equal(given.devices_used, 1 << 3 | 1 << 1);
    assert_false(trial_info(&given).staged);
    assert_int_equal(trial_info(&given).pinned_bytes, 0);
    trial_end(&given);
    weft_context_destroy(context);
}

static void a_read_only_mapped_file_is_staged(void **state)
{
    (void)state;
    weft_context *context = test_context(1);
    trial given = {.input_bytes = {4}, .output_bytes = {4}, .elements = 700001};
    trial_start(&given, context);
    size_t bytes = 4 * given.elements;
    FILE *file = tmpfile();
    assert_int_equal(fwrite(given.inputs[0], 1, bytes, file), bytes);
    assert_int_equal(fflush(file), 0);
    void *mapped = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    assert_ptr_not_equal(mapped, MAP_FAILED);
    given.pass.inputs = (const void *[]){mapped};
    assert_ok(weft_pipeline_run(given.pipeline, &given.pass));
    trial_check(&given, given.elements);
    assert_true(trial_info(&given).staged);
    munmap(mapped, bytes);
    assert_int_equal(fclose(file), 0);
    trial_end(&given);
    weft_context_destroy(context);
}

static void device_memory_stays_within_the_budget_at_any_size(void **state)
{
    (void)state;
    weft_context *context = test_context(1);
    trial given = {.input_bytes = {4, 1}, .output_bytes = {2}, .elements = 1000000};
    given.options.workspace_limit_bytes = 100000;
    trial_start(&given, context);
    uint64_t held = trial_info(&given).workspace_bytes;
    assert_in_range(held, 90000, 100000);
    for (given.pass.elements = 10000; given.pass.elements <= 1000000; given.pass.elements *= 10) {
        trial_refill(&given);
        assert_ok(weft_pipeline_run(given.pipeline, &given.pass));
        trial_check(&given, given.pass.elements);
        assert_int_equal(trial_info(&given).workspace_bytes, held);
    }
    trial_end(&given);
    weft_context_destroy(context);
}

static int threads_used(weft_context *context, int asked)
{
    trial given = {.input_bytes = {4}, .output_bytes = {4}, .elements = 400000};
    given.pageable = ALL_PAGEABLE;
    given.options.threads = asked;
    trial_start(&given, context);
    assert_ok(weft_pipeline_run(given.pipeline, &given.pass));
    trial_check(&given, given.elements);
    int threads = trial_info(&given).threads;
    trial_end(&given);
    return threads;
}

static void threads_are_as_many_as_the_cores_allow(void **state)
{
    (void)state;
    weft_context *context = test_context(2);
    cpu_set_t all;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_in_range(threads_used(context, 0), CPU_COUNT(&all) > 1 ? 2 : 1, CPU_COUNT(&all));
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(threads_used(context, 0), 1);
    assert_int_equal(threads_used(context, 6), 6);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    weft_context_destroy(context);
}

static int leave_alone(const weft_chunk *chunk, void *user)
{
    (void)chunk;
    (void)user;
    return 0;
}

/* More than the threads' queue holds, so the caller has to copy while it hands out the rest. */
static void a_pageable_chunk_may_be_hundreds_of_megabytes(void **state)
{
    (void)state;
    weft_context *context = test_context(1);
    const uint64_t bytes = ((uint64_t)257 << 20) + 8;
    weft_pipeline_options options = WEFT_INIT(weft_pipeline_options);
    options.input_element_bytes = options.output_element_bytes = &bytes;
    options.input_count = options.output_count = 1;
    options.shares_buffers = true;
    options.depth = 2;
    weft_pipeline *pipeline = NULL;
    assert_ok(weft_pipeline_create(context, &options, &pipeline));

    uint64_t *input = test_allocate(context, WEFT_MEMORY_HOST, 0, bytes);
    void *output = test_allocate(context, WEFT_MEMORY_HOST, 0, bytes);
    for (uint64_t i = 0; i < bytes / sizeof *input; i++)
        input[i] = i + 1;
    weft_pipeline_pass pass = {sizeof pass, 1, (const void *[]){input}, &output,
                               .work = leave_alone};
    assert_ok(weft_pipeline_run(pipeline, &pass));
    assert_true(!memcmp(input, output, bytes));
    weft_pipeline_destroy(pipeline);
    weft_context_destroy(context);
}

CONFORMANCE_GROUP("pipeline", GROUP_LOCAL, cmocka_unit_test(threads_are_as_many_as_the_cores_allow),
                  cmocka_unit_test(a_pageable_chunk_may_be_hundreds_of_megabytes),
                  cmocka_unit_test(every_length_is_processed_and_nothing_past_it),
                  cmocka_unit_test(chosen_chunks_cover_small_and_large_arrays),
                  cmocka_unit_test(a_pipeline_may_lack_inputs_or_outputs),
                  cmocka_unit_test(overlapping_chunks_in_place_see_the_old_values),
                  cmocka_unit_test(random_shapes_give_the_reference),
                  cmocka_unit_test(only_the_listed_devices_take_chunks),
                  cmocka_unit_test(a_read_only_mapped_file_is_staged),
                  cmocka_unit_test(device_memory_stays_within_the_budget_at_any_size))
