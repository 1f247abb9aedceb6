/* The library's pipeline. */
#include "overlap/overlap.h"

weft_status library_open(overlap_runner *runner)
{
    const uint64_t element_bytes = sizeof(float);
    weft_pipeline_options options = runner->given->tuning;
    options.size = sizeof options;
    options.input_element_bytes = options.output_element_bytes = &element_bytes;
    options.input_count = options.output_count = 1;
    options.shares_buffers = true;
    options.concurrent_chunks = true;
    return weft_pipeline_create(runner->given->session->context, &options, &runner->pipeline);
}

static int work(const weft_chunk *chunk, void *user)
{
    const overlap_case *given = ((const overlap_runner *)user)->given;
    fma_task task = {chunk->outputs[0], chunk->inputs[0], chunk->count, given->iterations};
    return (int)given->kernels->fma(task, chunk->stream);
}

static void add_span(const weft_pipeline_span *span, void *user)
{
    trace_add(((const overlap_runner *)user)->timeline, span, -1);
}

weft_status library_pass(const overlap_runner *runner)
{
    weft_pipeline_pass pass = WEFT_INIT(weft_pipeline_pass);
    pass.elements = runner->data->count;
    pass.inputs = (const void *[]){runner->data->input};
    pass.outputs = (void *[]){runner->data->output};
    pass.work = work;
    pass.trace = runner->timeline ? add_span : NULL;
    pass.user = (void *)runner;
    return weft_pipeline_run(runner->pipeline, &pass);
}

static void set_count(json_t *row, const char *key, uint64_t value)
{
    json_object_set_new(row, key, json_integer((json_int_t)value));
}

void library_describe(const overlap_runner *runner, json_t *row)
{
    weft_pipeline_info info = WEFT_INIT(weft_pipeline_info);
    if (weft_pipeline_get_info(runner->pipeline, &info) != WEFT_SUCCESS)
        return;
    set_count(row, "chunks", info.chunks);
    set_count(row, "chunk_bytes", info.chunk_elements * sizeof(float));
    set_count(row, "depth", (uint64_t)info.depth);
    set_count(row, "workspace_bytes", info.workspace_bytes);
    if (info.staged)
        set_count(row, "threads", (uint64_t)info.threads);
}
