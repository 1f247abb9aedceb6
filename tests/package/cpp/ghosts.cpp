// A user's C++ program: rank r holds the cells 2r and 2r + 1 of a ring, and prints its ghosts.
#include <array>
#include <cstdio>
#include <weft/halo.h>

namespace
{

void check(weft_status status)
{
    if (status == WEFT_SUCCESS)
        return;
    std::fprintf(stderr, "%s\n", weft_error_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

void exchange(weft_communicator *communicator, int rank)
{
    auto field = WEFT_INIT(weft_halo_field);
    field.element_bytes = sizeof(int);
    auto options = WEFT_INIT(weft_halo_options);
    options.grid.axes = 1;
    options.grid.periodic[0] = true;
    options.extent[0] = 2;
    options.low_width[0] = options.high_width[0] = 1;
    options.fields = &field;
    options.field_count = 1;
    weft_halo *halo = nullptr;
    check(weft_halo_create(communicator, &options, &halo));

    std::array<int, 4> cells = {-1, 2 * rank, 2 * rank + 1, -1};
    void *buffer = cells.data();
    check(weft_halo_exchange(halo, &buffer, nullptr));
    std::printf("rank %d has ghosts %d and %d\n", rank, cells.front(), cells.back());
    weft_halo_destroy(halo);
}

} // namespace

int main()
{
    int rank = 0;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    weft_context *context = nullptr;
    weft_communicator *communicator = nullptr;
    check(weft_context_create(nullptr, &context));
    check(weft_communicator_create(context, WEFT_DEVICE_BY_RANK, MPI_COMM_WORLD, nullptr,
                                   &communicator));
    exchange(communicator, rank);
    weft_communicator_destroy(communicator);
    weft_context_destroy(context);
    MPI_Finalize();
}
