/* Smooths 200 MB of ordinary host memory in place, with a three-point filter, through 32 MiB of
 * device memory. */
#include <weft/pipeline.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

static void check(weft_status status)
{
    if (status != WEFT_SUCCESS) {
        fprintf(stderr, "%s\n", weft_error_message());
        exit(status == WEFT_ERROR_BACKEND ? 77 : 1);
    }
}

/* `in` may be read from `lowest` to `highest`. Past those lie the ends of the whole array. */
static __global__ void smooth(float *out, const float *in, int count, int lowest, int highest)
{
    int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (i < count)
        out[i] = (in[max(i - 1, lowest)] + 2 * in[i] + in[min(i + 1, highest)]) / 4;
}

static int work(const weft_chunk *chunk, void *)
{
    auto stream = static_cast<cudaStream_t>(weft_stream_native(chunk->stream));
    int count = static_cast<int>(chunk->count);
    smooth<<<static_cast<unsigned>(count + 255) / 256, 256, 0, stream>>>(
        static_cast<float *>(chunk->outputs[0]), static_cast<const float *>(chunk->inputs[0]),
        count, -static_cast<int>(chunk->before), count - 1 + static_cast<int>(chunk->after));
    return cudaGetLastError();
}

int main()
{
    weft_context_options cuda = WEFT_INIT(weft_context_options);
    cuda.backend = "cuda";
    weft_context *context = nullptr;
    check(weft_context_create(&cuda, &context));

    const uint64_t element_bytes = sizeof(float);
    weft_pipeline_options options = WEFT_INIT(weft_pipeline_options);
    options.input_element_bytes = options.output_element_bytes = &element_bytes;
    options.input_count = options.output_count = 1;
    options.overlap_before = options.overlap_after = 1;
    options.workspace_limit_bytes = 32 << 20;
    weft_pipeline *pipeline = nullptr;
    check(weft_pipeline_create(context, &options, &pipeline));

    std::vector<float> signal(50000000);
    for (size_t i = 0; i < signal.size(); i += 2)
        signal[i] = 2;
    void *array = signal.data();
    weft_pipeline_pass pass = WEFT_INIT(weft_pipeline_pass);
    pass.elements = signal.size();
    pass.inputs = pass.outputs = &array;
    pass.work = work;
    check(weft_pipeline_run(pipeline, &pass));

    size_t rough = 0;
    for (size_t i = 1; i + 1 < signal.size(); i++)
        rough += signal[i] != 1;
    printf("2, 0, 2, 0, ... became 1, 1, 1, 1, ... with %zu exceptions\n", rough);

    weft_pipeline_destroy(pipeline);
    weft_context_destroy(context);
    return rough ? 1 : 0;
}
