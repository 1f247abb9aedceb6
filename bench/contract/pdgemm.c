/* Times a square f64 product by PDGEMM and by weft, in turns, on the same local arrays.
 * Usage: mpiexec -n RANKS contract-pdgemm SIDE BLOCK ROUNDS */
#include "pair.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ROUNDS = 99 };

/* The library that ScaLAPACK's calls of dgemm reach must be the one that weft loads. */
static bool share_a_blas(void)
{
    void *openblas = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    return openblas && dlsym(openblas, "dgemm_") == dlsym(RTLD_DEFAULT, "dgemm_");
}

static double time_once(void (*run)(pair *), pair *both)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double started = MPI_Wtime();
    run(both);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime() - started;
}

static int compare(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static double report(const char *name, double *seconds, int rounds, double side)
{
    qsort(seconds, (size_t)rounds, sizeof *seconds, compare);
    double median = (seconds[rounds / 2] + seconds[(rounds - 1) / 2]) / 2;
    printf("  %-6s %.3f s (%.3f to %.3f), %.0f GFLOP/s\n", name, median, seconds[0],
           seconds[rounds - 1], 2e-9 * side * side * side / median);
    return median;
}

static bool measure(int side, int block, int rounds)
{
    pair_case given = {side, side, side, {block, block}, .alpha = 1};
    int rank = 0;
    int count = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Dims_create(count, 2, given.grid);
    pair both;
    pair_open(&both, &given);
    double seconds[2][MOST_ROUNDS];
    for (int round = 0; round < rounds; round++) {
        seconds[0][round] = time_once(pair_run_pdgemm, &both);
        seconds[1][round] = time_once(pair_run_weft, &both);
    }
    bool agrees = pair_agrees(&both);
    pair_close(&both);
    if (rank == 0) {
        printf("%d^3, blocks of %d, %d x %d ranks: the results %s\n", side, block, given.grid[0],
               given.grid[1], agrees ? "agree" : "DIFFER");
        double baseline = report("PDGEMM", seconds[0], rounds, side);
        printf("  speed-up %.2f\n", baseline / report("weft", seconds[1], rounds, side));
    }
    return agrees;
}

int main(int argc, char **argv)
{
    long numbers[3] = {0};
    for (int i = 0; i < 3 && argc == 4; i++)
        numbers[i] = strtol(argv[i + 1], NULL, 10);
    if (numbers[0] < 1 || numbers[1] < 1 || numbers[2] < 1 || numbers[2] > MOST_ROUNDS) {
        fprintf(stderr, "Usage: %s SIDE BLOCK ROUNDS\n", argv[0]);
        return 2;
    }
    if (!share_a_blas()) {
        fputs("ScaLAPACK has another BLAS than weft: set LD_PRELOAD=libopenblas.so.0\n", stderr);
        return 3;
    }
    MPI_Init(NULL, NULL);
    bool agrees = measure((int)numbers[0], (int)numbers[1], (int)numbers[2]);
    MPI_Finalize();
    return !agrees;
}
