/* weft against PDGEMM on four ranks, started as ScaLAPACK's users start MPI: without threads. */
#include "pair.h"

#include <stdio.h>

static const pair_case CASES[] = {
    {256, 256, 256, {32, 32}, .grid = {2, 2}, .alpha = 1},
    {201, 173, 150, {16, 7}, {1, 1}, {2, 2}, .padding = 3, .alpha = -0.5, .beta = 2},
    {90, 130, 77, {8, 8}, {0, 3}, {1, 4}, .transposed = {true, false}, .alpha = 1, .beta = 1},
    {97, 64, 120, {5, 9}, {1, 0}, {2, 2}, .transposed[1] = true, .column_major = true, .alpha = 2},
    /* A is the largest, and then B. */
    {40, 12, 700, {8, 8}, .grid = {2, 2}, .transposed = {true, true}, .alpha = 1, .beta = 0.5},
    {9, 300, 310, {16, 16}, .grid = {2, 2}, .padding = 1, .alpha = 1},
    /* Leading dimensions of 8, 1 and 1, and a rank outside the grid. */
    {9, 40, 9, {8, 8}, .grid = {3, 1}, .alpha = 1, .beta = 1}};

/* The comparison must fail while only one of the two has run. */
static bool passes(const pair_case *given)
{
    pair both;
    pair_open(&both, given);
    pair_run_pdgemm(&both);
    bool agreed_early = pair_agrees(&both);
    pair_run_weft(&both);
    bool agrees = pair_agrees(&both);
    pair_close(&both);
    return agrees && !agreed_early;
}

enum { SKIPPED = 77 };

int main(void)
{
    weft_context *context = NULL;
    if (weft_context_create(NULL, &context) == WEFT_ERROR_BACKEND) {
        printf("skipped: %s\n", weft_error_message());
        return SKIPPED;
    }
    weft_context_destroy(context);
    MPI_Init(NULL, NULL);
    int failures = 0;
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        if (!passes(&CASES[i])) {
            printf("case %zu differs from PDGEMM\n", i);
            failures++;
        }
    }
    MPI_Finalize();
    return failures != 0;
}
