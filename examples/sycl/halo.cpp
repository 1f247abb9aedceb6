/* A SYCL program that adopts weft's halo exchange, on its own queue and its own memory. The ranks
 * share a periodic 2-D grid, and each checks that its ghosts hold its neighbours' cells.
 *
 *     mpiexec -n 4 example-sycl-halo
 */
#include <cstdio>
#include <cstdlib>
#include <sycl/sycl.hpp>
#include <weft/halo.h>

constexpr uint64_t CELLS = 96; /* along each axis of the whole grid */
constexpr int STEPS = 10;

static void check(weft_status status)
{
    if (status != WEFT_SUCCESS)
        throw std::runtime_error(weft_error_message());
}

static weft_halo *plan_halo(weft_communicator *communicator)
{
    weft_halo_field field = WEFT_INIT(weft_halo_field);
    field.element_bytes = sizeof(float);
    weft_halo_options options = WEFT_INIT(weft_halo_options);
    options.grid.axes = 2;
    for (int axis = 0; axis < 2; axis++) {
        options.grid.periodic[axis] = true;
        options.global_extent[axis] = CELLS;
        options.low_width[axis] = options.high_width[axis] = 1;
    }
    options.fields = &field;
    options.field_count = 1;
    options.corners = true;
    options.memory = WEFT_MEMORY_DEVICE;
    weft_halo *halo = nullptr;
    check(weft_halo_create(communicator, &options, &halo));
    return halo;
}

/* Returns how many cells and ghosts were wrong, over all steps. */
static unsigned run_steps(weft_halo *halo, sycl::queue &queue, weft_stream *stream)
{
    weft_halo_info info = WEFT_INIT(weft_halo_info);
    check(weft_halo_get_info(halo, &info));
    sycl::range<2> owned(info.owned.extent[0], info.owned.extent[1]);
    sycl::range<2> padded = owned + 2;
    sycl::id<2> origin(info.global_start[0] + CELLS - 1, info.global_start[1] + CELLS - 1);
    auto value_at = [=](sycl::id<2> at, int step) {
        sycl::id<2> global = (origin + at) % CELLS;
        return static_cast<float>(global[0] * CELLS + global[1]) + static_cast<float>(step);
    };

    auto *cells = sycl::malloc_device<float>(padded.size(), queue);
    auto *wrong = sycl::malloc_shared<unsigned>(1, queue);
    if (!cells || !wrong)
        throw std::bad_alloc();
    *wrong = 0;
    void *fields[] = {cells};
    for (int step = 1; step <= STEPS; step++) {
        queue.parallel_for(owned, [=](sycl::id<2> at) {
            cells[(at[0] + 1) * padded[1] + at[1] + 1] = value_at(at + 1, step);
        });
        check(weft_halo_exchange(halo, fields, stream));
        queue.parallel_for(padded, [=](sycl::item<2> at) {
            if (cells[at.get_linear_id()] != value_at(at.get_id(), step))
                sycl::atomic_ref<unsigned, sycl::memory_order::relaxed, sycl::memory_scope::device>(
                    *wrong)++;
        });
    }
    check(weft_stream_synchronize(stream));
    unsigned count = *wrong;
    sycl::free(cells, queue);
    sycl::free(wrong, queue);
    return count;
}

static unsigned run()
{
    /* weft's device 0 is the first GPU. To use several, give each rank its own with
     * ONEAPI_DEVICE_SELECTOR. */
    sycl::queue queue{sycl::property::queue::in_order()};
    weft_context_options options = WEFT_INIT(weft_context_options);
    options.backend = "sycl";
    weft_context *context = nullptr;
    weft_communicator *communicator = nullptr;
    weft_stream *stream = nullptr;
    check(weft_context_create(&options, &context));
    check(weft_communicator_create(context, 0, MPI_COMM_WORLD, nullptr, &communicator));
    check(weft_stream_wrap(context, 0, &queue, &stream));
    weft_halo *halo = plan_halo(communicator);

    unsigned wrong = run_steps(halo, queue, stream);

    weft_halo_destroy(halo);
    weft_stream_destroy(stream);
    weft_communicator_destroy(communicator);
    weft_context_destroy(context);
    return wrong;
}

int main(int argc, char **argv)
{
    int rank = 0;
    unsigned wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    try {
        wrong = run();
    } catch (const std::exception &error) {
        fprintf(stderr, "rank %d: %s\n", rank, error.what());
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    printf("rank %d: %d exchanges, %u wrong cells\n", rank, STEPS, wrong);
    MPI_Finalize();
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
