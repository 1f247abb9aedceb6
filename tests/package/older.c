/* A program from a release whose structs were shorter: it passes arrays of them, closely packed. */
#include <stdio.h>
#include <weft/channel.h>
#include <weft/halo.h>

typedef struct older_channel_options {
    size_t size;
    weft_direction direction;
    int peer;
    uint64_t bytes;
} older_channel_options;

typedef struct older_halo_field {
    size_t size;
    uint64_t element_bytes;
} older_halo_field;

static void check(weft_status status)
{
    if (status == WEFT_SUCCESS)
        return;
    fprintf(stderr, "%s\n", weft_error_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void swap_ranks(weft_communicator *communicator, int rank)
{
    int sent = rank;
    int received = -1;
    older_channel_options ends[] = {
        {sizeof *ends, WEFT_DIRECTION_SEND, 1 - rank, sizeof sent},
        {sizeof *ends, WEFT_DIRECTION_RECEIVE, 1 - rank, sizeof received}};
    weft_channel *channels[2] = {NULL};
    /* That release's header had the shorter struct, so the compiler must not compare the sizes. */
    const void *volatile options = ends;
    check(weft_channel_create(communicator, options, 2, channels));
    check(weft_channel_group(channels, (void *[]){&sent, &received}, 2, NULL));
    printf("received %d\n", received);
    weft_channel_destroy(channels[0]);
    weft_channel_destroy(channels[1]);
}

static void exchange(weft_communicator *communicator)
{
    int narrow[] = {0, 1, 2, 0};
    double wide[] = {0, 3, 4, 0};
    older_halo_field fields[] = {{sizeof *fields, sizeof *narrow}, {sizeof *fields, sizeof *wide}};
    weft_halo_options options = {.size = sizeof options,
                                 .grid = {.axes = 1, .periodic = {true}},
                                 .extent = {2},
                                 .low_width = {1},
                                 .high_width = {1},
                                 .fields = (const weft_halo_field *)fields,
                                 .field_count = 2};
    weft_halo *halo = NULL;
    check(weft_halo_create(communicator, &options, &halo));
    check(weft_halo_exchange(halo, (void *[]){narrow, wide}, NULL));
    printf("ghosts %d %d and %g %g\n", narrow[0], narrow[3], wide[0], wide[3]);
    weft_halo_destroy(halo);
}

int main(void)
{
    int rank = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    weft_context *context = NULL;
    weft_communicator *communicator = NULL;
    check(weft_context_create(NULL, &context));
    check(weft_communicator_create(context, 0, MPI_COMM_WORLD, NULL, &communicator));
    swap_ranks(communicator, rank);
    exchange(communicator);
    weft_communicator_destroy(communicator);
    weft_context_destroy(context);
    MPI_Finalize();
    return 0;
}
