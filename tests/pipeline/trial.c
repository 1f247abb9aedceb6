#include "pipeline/trial.h"

#include "kernels/table.h"

enum { GUARD = 67 };

static blend describe(const trial *running, const weft_chunk *chunk)
{
    blend task = {.reach_before = (int64_t)running->options.overlap_before,
                  .reach_after = (int64_t)running->options.overlap_after,
                  .first = (int64_t)chunk->first,
                  .count = (int64_t)chunk->count,
                  .before = (int64_t)chunk->before,
                  .after = (int64_t)chunk->after};
    for (size_t i = 0; i < running->options.input_count; i++) {
        task.inputs[i] = chunk->inputs[i];
        task.input_bytes[i] = (int64_t)running->input_bytes[i];
    }
    for (size_t i = 0; i < running->options.output_count; i++) {
        task.outputs[i] = chunk->outputs[i];
        task.output_bytes[i] = (int64_t)running->output_bytes[i];
    }
    return task;
}

static void check_chunk(const trial *running, const weft_chunk *chunk, const blend *task)
{
    assert_int_equal(chunk->index, running->chunks);
    assert_int_equal(chunk->first, running->covered);
    assert_in_range(chunk->count, 1, running->pass.elements - chunk->first);
    for (size_t i = 0; i < MAX_ARRAYS; i++)
        assert_int_equal(((uintptr_t)task->inputs[i] | (uintptr_t)task->outputs[i]) % 256, 0);
}

static int work(const weft_chunk *chunk, void *user)
{
    trial *running = user;
    blend task = describe(running, chunk);
    check_chunk(running, chunk, &task);
    if (++running->chunks == running->failing_chunk)
        return 7;
    running->covered += chunk->count;
    running->longest = chunk->count > running->longest ? chunk->count : running->longest;
    running->devices_used |= (uint64_t)1 << weft_stream_device(chunk->stream);
    if (running->delay > 0 && weft_stream_device(chunk->stream) == 0)
        test_delay(chunk->stream, running->delay);
    return !backend_kernels()->launch_blend(&task, chunk->stream);
}

static size_t guarded_bytes(const trial *running, uint64_t element_bytes)
{
    return running->elements * element_bytes + 2 * (size_t)GUARD;
}

static uint8_t *allocate(const trial *made, uint64_t element_bytes, size_t bit)
{
    weft_memory_kind kind = made->pageable >> bit & 1 ? WEFT_MEMORY_HOST : WEFT_MEMORY_PINNED;
    return (uint8_t *)test_allocate(made->context, kind, 0, guarded_bytes(made, element_bytes)) +
           GUARD;
}

static void allocate_arrays(trial *made)
{
    weft_pipeline_options *options = &made->options;
    for (size_t i = 0; i < MAX_ARRAYS && made->input_bytes[i]; i++) {
        made->inputs[i] = allocate(made, made->input_bytes[i], i);
        options->input_count = i + 1;
    }
    for (size_t i = 0; i < MAX_ARRAYS && made->output_bytes[i]; i++) {
        uint64_t bytes = made->output_bytes[i];
        made->outputs[i] =
            made->in_place && i == 0 ? made->inputs[0] : allocate(made, bytes, MAX_ARRAYS + i);
        made->expected[i] = malloc(guarded_bytes(made, bytes));
        made->untouched[i] = malloc(guarded_bytes(made, bytes));
        options->output_count = i + 1;
    }
}

void trial_start(trial *made, weft_context *context)
{
    made->context = context;
    allocate_arrays(made);
    made->options.size = sizeof made->options;
    made->options.input_element_bytes = made->input_bytes;
    made->options.output_element_bytes = made->output_bytes;
    assert_ok(weft_pipeline_create(context, &made->options, &made->pipeline));
    made->pass = (weft_pipeline_pass){.size = sizeof made->pass,
                                      .elements = made->elements,
                                      .inputs = (const void *const *)made->inputs,
                                      .outputs = (void *const *)made->outputs,
                                      .work = work,
                                      .user = made};
    trial_refill(made);
}

void trial_end(trial *ended)
{
    weft_pipeline_destroy(ended->pipeline);
    for (size_t i = 0; i < ended->options.input_count; i++)
        assert_ok(weft_memory_free(ended->context, ended->inputs[i] - GUARD));
    for (size_t i = 0; i < ended->options.output_count; i++) {
        if (ended->outputs[i] != ended->inputs[0])
            assert_ok(weft_memory_free(ended->context, ended->outputs[i] - GUARD));
        free(ended->expected[i]);
        free(ended->untouched[i]);
    }
}

static void scramble(uint8_t *bytes, size_t count)
{
    static uint64_t state = 1;
    for (size_t i = 0; i < count; i += sizeof state) {
        uint64_t word = test_random(&state);
        memcpy(bytes + i, &word, count - i < sizeof word ? count - i : sizeof word);
    }
}

/* The reference is the kernel on the whole of the arrays at once. */
void trial_refill(trial *running)
{
    for (size_t i = 0; i < running->options.input_count; i++)
        scramble(running->inputs[i] - GUARD, guarded_bytes(running, running->input_bytes[i]));
    for (size_t i = 0; i < running->options.output_count; i++) {
        size_t bytes = guarded_bytes(running, running->output_bytes[i]);
        scramble(running->outputs[i] - GUARD, bytes);
        memcpy(running->untouched[i], running->outputs[i] - GUARD, bytes);
    }
    weft_chunk whole = {.count = running->pass.elements,
                        .inputs = (void *const *)running->inputs,
                        .outputs = (void *const *)running->expected};
    blend task = describe(running, &whole);
    for (int64_t i = 0; i < task.count; i++)
        blend_element(&task, i);
    running->chunks = running->covered = running->longest = running->devices_used = 0;
}

void trial_check(const trial *running, uint64_t done)
{
    for (size_t i = 0; i < running->options.output_count; i++) {
        const uint8_t *found = running->outputs[i];
        size_t written = done * running->output_bytes[i];
        size_t rest = guarded_bytes(running, running->output_bytes[i]) - GUARD - written;
        assert_true(!memcmp(found - GUARD, running->untouched[i], GUARD));
        assert_true(!memcmp(found, running->expected[i], written));
        assert_true(!memcmp(found + written, running->untouched[i] + GUARD + written, rest));
    }
}

void trial_run(trial given, weft_context *context)
{
    trial_start(&given, context);
    assert_ok(weft_pipeline_run(given.pipeline, &given.pass));
    trial_check(&given, given.elements);
    assert_int_equal(given.covered, given.elements);
    weft_pipeline_info info = trial_info(&given);
    assert_int_equal(info.chunks, given.chunks);
    assert_true(given.longest <= info.chunk_elements);
    assert_true(info.chunk_elements <= info.max_chunk_elements);
    trial_end(&given);
}

weft_pipeline_info trial_info(const trial *running)
{
    weft_pipeline_info info = WEFT_INIT(weft_pipeline_info);
    assert_ok(weft_pipeline_get_info(running->pipeline, &info));
    return info;
}
