/* A square matrix whose columns are dealt to the devices, times itself or transposed. */
#include "strict/workloads/parts.h"

#include <weft/contract.h>

/* Large enough for the BLAS. */
enum { COLUMNS = 16, SIDE = BENCH_DEVICES * COLUMNS };

static weft_status make_matrix(const workbench *bench, weft_tensor **matrix)
{
    static const int HOSTS[BENCH_DEVICES] = {WEFT_HOST, WEFT_HOST, WEFT_HOST};
    weft_tensor_layout layout = WEFT_INIT(weft_tensor_layout);
    layout.type = WEFT_F64;
    layout.mode_count = 2;
    layout.extents = (const int64_t[]){SIDE, SIDE};
    layout.spread = (const int[]){1, BENCH_DEVICES};
    layout.owners = bench->form.memory == WEFT_MEMORY_DEVICE ? NULL : HOSTS;
    return weft_tensor_create(bench->context, &layout, matrix);
}

static double element(int64_t row, int64_t column)
{
    return input_value(0, (int)(column / COLUMNS), row + column % COLUMNS * SIDE);
}

static double squared_element(int64_t row, int64_t column)
{
    double sum = 0;
    for (int64_t k = 0; k < SIDE; k++)
        sum += element(row, k) * element(k, column);
    return sum;
}

static double transposed_element(int64_t i, int64_t j)
{
    return element(j, i);
}

static bool holds(const workbench *bench, double (*expected)(int64_t, int64_t))
{
    for (int device = 0; device < BENCH_DEVICES; device++) {
        const double *found = read_buffer(bench, bench->outputs[device]);
        for (int64_t i = 0; i < SIDE * COLUMNS; i++)
            if (found[i] != expected(i % SIDE, device * COLUMNS + i / SIDE))
                return false;
    }
    return true;
}

static weft_status create_contraction(workbench *bench)
{
    weft_contraction_options options = WEFT_INIT(weft_contraction_options);
    options.copies = (weft_copy_policy)bench->form.method;
    weft_tensor *matrix = NULL;
    weft_contraction *plan = NULL;
    STEP(make_matrix(bench, &matrix));
    weft_status status =
        weft_contraction_create("ik,kj->ij", matrix, matrix, matrix, &options, &plan);
    weft_tensor_destroy(matrix);
    bench->plans[0] = plan;
    return status;
}

static weft_status enqueue_contraction(workbench *bench)
{
    void *const *inputs = bench->inputs;
    return weft_contraction_run(bench->plans[0], (weft_scalar){1, 0}, inputs, inputs,
                                (weft_scalar){0, 0}, NULL, bench->outputs, bench->streams);
}

static weft_status run_contraction(workbench *bench)
{
    return enqueue_and_wait(bench, enqueue_contraction);
}

static void destroy_contraction(workbench *bench)
{
    drop_recording(bench);
    weft_contraction_destroy(bench->plans[0]);
    bench->plans[0] = NULL;
}

static bool is_squared(workbench *bench)
{
    return holds(bench, squared_element);
}

static weft_status create_permutation(workbench *bench)
{
    weft_permutation_options options = WEFT_INIT(weft_permutation_options);
    options.copies = (weft_copy_policy)bench->form.method;
    weft_tensor *matrix = NULL;
    weft_permutation *plan = NULL;
    STEP(make_matrix(bench, &matrix));
    weft_status status = weft_permutation_create("ij->ji", matrix, matrix, &options, &plan);
    weft_tensor_destroy(matrix);
    bench->plans[0] = plan;
    return status;
}

static weft_status enqueue_permutation(workbench *bench)
{
    return weft_permutation_run(bench->plans[0], bench->inputs, bench->outputs, bench->streams);
}

static weft_status run_permutation(workbench *bench)
{
    return enqueue_and_wait(bench, enqueue_permutation);
}

static void destroy_permutation(workbench *bench)
{
    drop_recording(bench);
    weft_permutation_destroy(bench->plans[0]);
    bench->plans[0] = NULL;
}

static bool is_transposed(workbench *bench)
{
    return holds(bench, transposed_element);
}

const primitive CONTRACTION = {false, create_contraction, run_contraction, destroy_contraction,
                               is_squared};
const primitive PERMUTATION = {false, create_permutation, run_permutation, destroy_permutation,
                               is_transposed};
