#include "contract/blas.h"
#include "gpu/blas.h"
#include "kernels/gpu.h"

static weft_status result(int status, const char *doing)
{
    return status ? kernel_fail(WEFT_ERROR_BACKEND, doing, gpu_blas().status_text(status))
                  : WEFT_SUCCESS;
}

static weft_status open_blas(weft_type, weft_stream *stream, void **handle)
{
    if (gpu_blas().failure)
        return kernel_fail(WEFT_ERROR_UNSUPPORTED, "the baseline", gpu_blas().failure);
    stream_scope on(stream);
    *handle = nullptr;
    int status = gpu_blas().open(handle);
    return result(status ? status : gpu_blas().set_stream(*handle, on.stream),
                  "starting " BLAS_NAME);
}

static weft_status multiply(void *handle, const blas_call *call, weft_stream *stream)
{
    stream_scope on(stream);
    blas_scalar alpha = blas_scalar_of(call->type, call->alpha);
    blas_scalar beta = blas_scalar_of(call->type, call->beta);
    auto dense = [&](const void *data, int rows, long long columns) {
        return blas_matrix{data, call->type, rows, rows * columns, BLAS_PLAIN};
    };
    const blas_product product = {call->rows,
                                  call->columns,
                                  call->depth,
                                  call->batch,
                                  dense(call->a, call->rows, call->depth),
                                  dense(call->b, call->depth, call->columns),
                                  dense(call->d, call->rows, call->columns),
                                  &alpha,
                                  &beta,
                                  blas_sum_for(call->type)};
    return result(gpu_blas().multiply(handle, product), "the GEMM");
}

static void close_blas(void *handle, weft_stream *stream)
{
    stream_scope on(stream);
    gpu_blas().destroy(handle);
}

KERNEL_TABLE(blas_kernels, blas_gpu_kernels) = {open_blas, multiply, close_blas};
