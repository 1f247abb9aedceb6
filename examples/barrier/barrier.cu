/* A CUDA program's own streams relax a ring of values, a value each, with a barrier between steps.
 * The host only enqueues. */
#include <weft/barrier.h>

#include <cstdio>
#include <cstdlib>

constexpr int STREAMS = 12;
constexpr int STEPS = 16;

static void check(weft_status status)
{
    if (status != WEFT_SUCCESS) {
        fprintf(stderr, "%s\n", weft_error_message());
        exit(status == WEFT_ERROR_BACKEND ? 77 : 1);
    }
}

static __global__ void relax(double *next, const double *last, int i)
{
    next[i] = (last[(i + STREAMS - 1) % STREAMS] + last[(i + 1) % STREAMS]) / 2;
}

int main()
{
    weft_context_options options = WEFT_INIT(weft_context_options);
    options.backend = "cuda";
    weft_context *context = nullptr;
    check(weft_context_create(&options, &context));

    cudaStream_t own[STREAMS];
    weft_stream *streams[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        cudaStreamCreate(&own[i]);
        check(weft_stream_wrap(context, 0, own[i], &streams[i]));
    }
    weft_barrier *barrier = nullptr;
    check(weft_barrier_create(streams, STREAMS, nullptr, &barrier));

    double values[2][STREAMS] = {{1}};
    double(*ring)[STREAMS] = nullptr;
    cudaMalloc(&ring, sizeof values);
    cudaMemcpyAsync(ring, values, sizeof values, cudaMemcpyDefault, own[0]);
    check(weft_barrier_fork(barrier, streams[0]));
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < STREAMS; i++)
            relax<<<1, 1, 0, own[i]>>>(ring[(step + 1) % 2], ring[step % 2], i);
        check(weft_barrier_enqueue(barrier));
    }
    cudaMemcpyAsync(values, ring, sizeof values, cudaMemcpyDefault, own[0]);
    check(weft_stream_synchronize(streams[0]));

    double sum = 0;
    for (double value : values[STEPS % 2])
        sum += value;
    printf("%s barrier: the first value is %g, and the sum is still %g\n",
           weft_barrier_algorithm(barrier), values[STEPS % 2][0], sum);

    weft_barrier_destroy(barrier);
    for (int i = 0; i < STREAMS; i++) {
        weft_stream_destroy(streams[i]);
        cudaStreamDestroy(own[i]);
    }
    cudaFree(ring);
    weft_context_destroy(context);
    return sum == 1 && values[STEPS % 2][0] < 1 ? 0 : 1;
}
