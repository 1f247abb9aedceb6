/* cuBLAS, for gpu/blas.h. */
#ifndef WEFT_CUDA_BLAS_NAMES_H
#define WEFT_CUDA_BLAS_NAMES_H

#include <cublas_v2.h>

#define BLAS_TEXT(number) #number
#define BLAS_FILE_OF(major) "libcublas.so." BLAS_TEXT(major)

#define BLAS_NAME "cuBLAS"
#define BLAS_FILE BLAS_FILE_OF(CUBLAS_VER_MAJOR)

constexpr bool BLAS_FITS_RUNTIME = true;
constexpr const char *BLAS_NO_TF32 = nullptr;

constexpr blas_symbols BLAS_SYMBOLS = {
    "cublasCreate_v2",       "cublasDestroy_v2", "cublasSetStream_v2",        "cublasSetMathMode",
    "cublasGetStatusString", "cublasGemmEx",     "cublasGemmStridedBatchedEx"};

enum : int {
    BLAS_NO_MEMORY = CUBLAS_STATUS_ALLOC_FAILED,
    BLAS_PLAIN = CUBLAS_OP_N,
    BLAS_TRANSPOSED = CUBLAS_OP_T,
    BLAS_CONJUGATED = CUBLAS_OP_C,
    BLAS_SUM_F32 = CUBLAS_COMPUTE_32F,
    BLAS_SUM_TF32 = CUBLAS_COMPUTE_32F_FAST_TF32,
    BLAS_SUM_F64 = CUBLAS_COMPUTE_64F,
    BLAS_ALGORITHM = CUBLAS_GEMM_DEFAULT,
    /* Otherwise partial sums of f16 and bf16 products may be rounded to that type. */
    BLAS_MODE = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
};

/* By weft_type. */
constexpr int BLAS_TYPES[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F,
                              CUDA_C_64F, CUDA_R_16F, CUDA_R_16BF};

#endif
