/* The baseline: one call of the vendor's GEMM. The library is opened only if the method runs. */
#ifndef TOOL_CONTRACT_BLAS_H
#define TOOL_CONTRACT_BLAS_H

#include <weft/contract.h>

/* A dense batch of column-major matrices: d = alpha a b + beta d. */
typedef struct blas_call {
    weft_type type;
    int rows, columns, depth, batch;
    weft_scalar alpha, beta;
    const void *a, *b;
    void *d;
} blas_call;

typedef struct blas_kernels {
    /* The handle serves that stream and type. */
    weft_status (*open)(weft_type type, weft_stream *stream, void **handle);
    weft_status (*multiply)(void *handle, const blas_call *call, weft_stream *stream);
    void (*close)(void *handle, weft_stream *stream);
} blas_kernels;

extern const blas_kernels blas_cpu_kernels;

/* Alpha and beta, as the BLAS takes them by address for any type. */
typedef union blas_scalar {
    float narrow[2];
    weft_scalar wide;
} blas_scalar;

static inline blas_scalar blas_scalar_of(weft_type type, weft_scalar value)
{
    blas_scalar scalar = {{(float)value.real, (float)value.imaginary}};
    if (type == WEFT_TYPE_F64 || type == WEFT_TYPE_C128)
        scalar.wide = value;
    return scalar;
}

#endif
