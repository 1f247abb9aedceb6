#include "contract/blas.h"

#include "harness/failure.h"

#include <dlfcn.h>

/* The Fortran interface is the same for all four types. */
typedef void fortran_gemm(const char *, const char *, const int *, const int *, const int *,
                          const void *, const void *, const int *, const void *, const int *,
                          const void *, void *, const int *);

typedef struct gemm_task {
    fortran_gemm *gemm;
    blas_call call;
} gemm_task;

static weft_status open_blas(weft_type type, weft_stream *stream, void **handle)
{
    (void)stream;
    static const char *const NAMES[] = {"sgemm_", "dgemm_", "cgemm_", "zgemm_"};
    if (type > WEFT_TYPE_C128)
        return FAIL(WEFT_ERROR_UNSUPPORTED, "OpenBLAS has no %s GEMM", weft_type_name(type));
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    *handle = library ? dlsym(library, NAMES[type]) : NULL;
    return *handle ? WEFT_SUCCESS : FAIL(WEFT_ERROR_UNSUPPORTED, "%s", dlerror());
}

static void run_gemm(void *argument)
{
    const gemm_task *task = argument;
    const blas_call *call = &task->call;
    blas_scalar alpha = blas_scalar_of(call->type, call->alpha);
    blas_scalar beta = blas_scalar_of(call->type, call->beta);
    for (int64_t entry = 0; entry < call->batch; entry++) {
        int64_t bytes = entry * (int64_t)weft_type_bytes(call->type);
        task->gemm("N", "N", &call->rows, &call->columns, &call->depth, &alpha,
                   (const char *)call->a + bytes * call->rows * call->depth, &call->rows,
                   (const char *)call->b + bytes * call->depth * call->columns, &call->depth, &beta,
                   (char *)call->d + bytes * call->rows * call->columns, &call->rows);
    }
}

static weft_status multiply(void *handle, const blas_call *call, weft_stream *stream)
{
    gemm_task task = {(fortran_gemm *)handle, *call};
    return weft_stream_call(stream, run_gemm, &task, sizeof task);
}

const blas_kernels blas_cpu_kernels = {.open = open_blas, .multiply = multiply};
