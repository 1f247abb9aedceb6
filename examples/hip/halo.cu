/* A HIP and MPI program adopts the halo exchange, on its own stream and memory:
 *     mpirun -n 4 example-hip
 * Each step moves a periodic picture one cell down and one to the right, so a rank needs the ghosts
 * of its edges and corners. The host only enqueues, and MPI need not be GPU-aware. */
#include <cstdio>
#include <hip/hip_runtime.h>
#include <vector>
#include <weft/halo.h>

constexpr unsigned SIDE = 64;        /* a rank's cells along each axis */
constexpr unsigned PITCH = SIDE + 2; /* with a ghost at both ends */
constexpr size_t CELLS = size_t{PITCH} * PITCH;
constexpr unsigned STEPS = 100;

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

static void check(hipError_t error)
{
    require(error == hipSuccess, hipGetErrorString(error));
}

static __global__ void shift(unsigned *next, const unsigned *now)
{
    next[(blockIdx.x + 1) * PITCH + threadIdx.x + 1] = now[blockIdx.x * PITCH + threadIdx.x];
}

/* This rank's part of the picture after some steps. Each cell starts as its global number. */
static std::vector<unsigned> picture(const weft_halo_info &part, unsigned steps)
{
    auto origin = [&](int axis, unsigned index) {
        unsigned length = SIDE * static_cast<unsigned>(part.grid.ranks[axis]);
        unsigned global = SIDE * static_cast<unsigned>(part.coordinate[axis]) + index;
        return (global + length - steps % length) % length;
    };
    std::vector<unsigned> cells(CELLS);
    for (unsigned row = 0; row < SIDE; row++)
        for (unsigned column = 0; column < SIDE; column++)
            cells[(row + 1) * PITCH + column + 1] = origin(0, row) << 16 | origin(1, column);
    return cells;
}

static weft_halo *plan_halo(weft_communicator *communicator)
{
    weft_halo_field field = WEFT_INIT(weft_halo_field);
    field.element_bytes = sizeof(unsigned);
    weft_halo_options options = WEFT_INIT(weft_halo_options);
    options.grid.axes = 2;
    for (int axis = 0; axis < 2; axis++) {
        options.grid.periodic[axis] = true;
        options.extent[axis] = SIDE;
        options.low_width[axis] = options.high_width[axis] = 1;
    }
    options.corners = true;
    options.fields = &field;
    options.field_count = 1;
    options.memory = WEFT_MEMORY_DEVICE;
    weft_halo *halo = nullptr;
    check(weft_halo_create(communicator, &options, &halo));
    return halo;
}

static void solve(weft_halo *halo, weft_stream *stream, hipStream_t native)
{
    weft_halo_info part = WEFT_INIT(weft_halo_info);
    check(weft_halo_get_info(halo, &part));
    std::vector<unsigned> cells = picture(part, 0);
    const size_t bytes = CELLS * sizeof(unsigned);
    unsigned *arrays[2];
    for (unsigned *&array : arrays)
        check(hipMalloc(&array, bytes));
    check(hipMemcpyAsync(arrays[0], cells.data(), bytes, hipMemcpyHostToDevice, native));

    for (unsigned step = 0; step < STEPS; step++) {
        void *fields[] = {arrays[step % 2]};
        check(weft_halo_exchange(halo, fields, stream));
        shift<<<SIDE, SIDE, 0, native>>>(arrays[1 - step % 2], arrays[step % 2]);
    }
    check(hipGetLastError());
    check(weft_stream_synchronize(stream));

    check(hipMemcpy(cells.data(), arrays[STEPS % 2], bytes, hipMemcpyDeviceToHost));
    const std::vector<unsigned> expected = picture(part, STEPS);
    for (size_t row = 1; row <= SIDE; row++)
        for (size_t at = row * PITCH + 1; at <= row * PITCH + SIDE; at++)
            require(cells[at] == expected[at], "wrong data");
    printf("part (%d, %d) is right after %u steps\n", part.coordinate[0], part.coordinate[1],
           STEPS);
    for (unsigned *array : arrays)
        check(hipFree(array));
}

static void run(int device)
{
    hipStream_t native = nullptr;
    check(hipSetDevice(device));
    check(hipStreamCreate(&native));

    weft_context_options options = WEFT_INIT(weft_context_options);
    options.backend = "hip";
    weft_context *context = nullptr;
    weft_communicator *communicator = nullptr;
    weft_stream *stream = nullptr;
    check(weft_context_create(&options, &context));
    check(weft_communicator_create(context, device, MPI_COMM_WORLD, nullptr, &communicator));
    check(weft_stream_wrap(context, device, native, &stream));
    weft_halo *halo = plan_halo(communicator);

    solve(halo, stream, native);

    weft_halo_destroy(halo);
    weft_stream_destroy(stream);
    weft_communicator_destroy(communicator);
    weft_context_destroy(context);
    check(hipStreamDestroy(native));
}

int main(int argc, char **argv)
{
    int devices = 0;
    if (hipGetDeviceCount(&devices) != hipSuccess || !devices) {
        puts("skipped: no HIP device");
        return 77;
    }
    int provided = 0;
    int rank = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    run(rank % devices);
    MPI_Finalize();
    return 0;
}
