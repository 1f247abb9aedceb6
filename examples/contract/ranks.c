/* Multiplies two matrices that are dealt to a grid of ranks in blocks, as ScaLAPACK deals them.
 * Run it as: mpiexec -n 4 example-contract-ranks */
#include <weft/rank_contract.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 500, BLOCK = 64 };

static void check(weft_status status)
{
    if (status == WEFT_SUCCESS)
        return;
    fprintf(stderr, "%s\n", weft_error_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static weft_tensor *describe(weft_context *context, int rank_count)
{
    int grid[2] = {0, 0};
    MPI_Dims_create(rank_count, 2, grid);
    weft_tensor_layout layout = WEFT_INIT(weft_tensor_layout);
    layout.type = WEFT_TYPE_F64;
    layout.mode_count = 2;
    layout.extents = (int64_t[]){SIDE, SIDE};
    layout.blocks = (int64_t[]){BLOCK, BLOCK};
    layout.spread = grid;
    layout.rank_count = rank_count; /* owner n is rank n */
    layout.memory = WEFT_MEMORY_HOST;
    weft_tensor *matrix = NULL;
    check(weft_tensor_create(context, &layout, &matrix));
    return matrix;
}

/* A counts upwards, and B is twice the identity. */
static void fill(const weft_tensor *matrix, int rank, double *a, double *b)
{
    for (int64_t i = 0; i < (int64_t)SIDE * SIDE; i++) {
        int owner = 0;
        int64_t offset = 0;
        check(weft_tensor_locate(matrix, (int64_t[]){i % SIDE, i / SIDE}, &owner, &offset));
        if (owner == rank) {
            a[offset] = (double)i;
            b[offset] = i % (SIDE + 1) ? 0 : 2;
        }
    }
}

static void multiply(weft_context *context, const weft_tensor *matrix, const double *a,
                     const double *b, double *d)
{
    weft_communicator *communicator = NULL;
    weft_communicator_info info = WEFT_INIT(weft_communicator_info);
    weft_stream *stream = NULL;
    weft_rank_contraction *product = NULL;
    check(weft_communicator_create(context, WEFT_DEVICE_BY_RANK, MPI_COMM_WORLD, NULL,
                                   &communicator));
    check(weft_communicator_get_info(communicator, &info));
    check(weft_stream_create(context, info.device, &stream));
    check(weft_rank_contraction_create(communicator, "ik,kj->ij", matrix, matrix, matrix, NULL,
                                       &product));

    check(weft_rank_contraction_enqueue(product, (weft_scalar){1, 0}, a, b, (weft_scalar){0, 0},
                                        NULL, d, stream));
    check(weft_stream_synchronize(stream));

    weft_rank_contraction_destroy(product);
    weft_stream_destroy(stream);
    weft_communicator_destroy(communicator);
}

int main(void)
{
    int rank = 0;
    int rank_count = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    weft_context *context = NULL;
    check(weft_context_create(NULL, &context));
    weft_tensor *matrix = describe(context, rank_count);

    size_t count = weft_tensor_rank_bytes(matrix, rank) / sizeof(double);
    double *a = calloc(3 * count, sizeof *a);
    if (!a)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    double *b = a + count;
    double *d = b + count;
    fill(matrix, rank, a, b);
    multiply(context, matrix, a, b, d);
    int wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += d[i] != 2 * a[i];
    printf("rank %d: %d elements are wrong\n", rank, wrong);

    free(a);
    weft_tensor_destroy(matrix);
    weft_context_destroy(context);
    MPI_Finalize();
    return wrong != 0;
}
