/* A CUDA and MPI program adopts channels, on its own stream and memory. An array goes round a ring
 * of ranks, and each adds one to it. The host only enqueues, and MPI need not be GPU-aware. */
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>
#include <vector>
#include <weft/channel.h>

constexpr int COUNT = 1 << 20;
constexpr int STEPS = 10;

static void require(bool condition, const char *cause)
{
    if (!condition) {
        fprintf(stderr, "%s\n", cause);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void check(weft_status status)
{
    require(status == WEFT_SUCCESS, weft_error_message());
}

static void check(cudaError_t error)
{
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static __global__ void add_one(int *out, const int *in)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i] + 1;
}

static void run(int rank, int ranks, int device)
{
    cudaStream_t native = nullptr;
    int *out = nullptr;
    int *in = nullptr;
    check(cudaSetDevice(device));
    check(cudaStreamCreate(&native));
    check(cudaMalloc(&out, COUNT * sizeof *out));
    check(cudaMalloc(&in, COUNT * sizeof *in));
    check(cudaMemsetAsync(in, 0, COUNT * sizeof *in, native));

    /* Once: connect to both neighbours. */
    weft_context *context = nullptr;
    weft_communicator *communicator = nullptr;
    weft_stream *stream = nullptr;
    weft_channel *channels[2];
    weft_channel_options ends[2] = {WEFT_INIT(weft_channel_options),
                                    WEFT_INIT(weft_channel_options)};
    void *buffers[2] = {out, in};
    for (int i = 0; i < 2; i++) {
        ends[i].direction = i ? WEFT_DIRECTION_RECEIVE : WEFT_DIRECTION_SEND;
        ends[i].peer = (rank + (i ? ranks - 1 : 1)) % ranks;
        ends[i].bytes = COUNT * sizeof(int);
        ends[i].buffer = buffers[i];
    }
    check(weft_context_create(nullptr, &context));
    check(weft_communicator_create(context, device, MPI_COMM_WORLD, nullptr, &communicator));
    check(weft_stream_wrap(context, device, native, &stream));
    check(weft_channel_create(communicator, ends, 2, channels));

    for (int step = 0; step < STEPS; step++) {
        add_one<<<COUNT / 256, 256, 0, native>>>(out, in);
        check(weft_channel_group(channels, buffers, 2, stream));
    }
    check(weft_stream_synchronize(stream));

    std::vector<int> result(COUNT);
    check(cudaMemcpy(result.data(), in, COUNT * sizeof *in, cudaMemcpyDeviceToHost));
    require(result == std::vector<int>(COUNT, STEPS), "wrong data");
    weft_route route = WEFT_INIT(weft_route);
    check(weft_channel_get_route(channels[0], &route));
    printf("rank %d sent by %s (%s)\n", rank, weft_path_name(route.path), route.reason);

    weft_channel_destroy(channels[0]);
    weft_channel_destroy(channels[1]);
    weft_stream_destroy(stream);
    weft_communicator_destroy(communicator);
    weft_context_destroy(context);
    check(cudaFree(out));
    check(cudaFree(in));
    check(cudaStreamDestroy(native));
}

int main(int argc, char **argv)
{
    int devices = 0;
    if (cudaGetDeviceCount(&devices) != cudaSuccess) {
        puts("skipped: no CUDA device");
        return 77;
    }
    int provided = 0;
    int rank = 0;
    int ranks = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    run(rank, ranks, rank % devices);
    MPI_Finalize();
    return 0;
}
