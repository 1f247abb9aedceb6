/* hipBLAS, for gpu/blas.h. The numbers are those of its binary interface since ROCm 6, spelt out so
 * that a build without its headers still uses it where it is installed. */
#ifndef WEFT_HIP_BLAS_NAMES_H
#define WEFT_HIP_BLAS_NAMES_H

#define BLAS_NAME "hipBLAS"

/* ROCm 6 keeps the plain names for an older interface. */
#if HIP_VERSION_MAJOR == 6
#define BLAS_FILE "libhipblas.so.2"
#define BLAS_SUFFIX "_v2"
#else
#define BLAS_FILE "libhipblas.so.3"
#define BLAS_SUFFIX ""
#endif

/* On AMD, a newer library would bring in a second runtime, which knows none of our streams. */
#if defined(__HIP_PLATFORM_AMD__) && HIP_VERSION_MAJOR < 6
constexpr bool BLAS_FITS_RUNTIME = false;
#else
constexpr bool BLAS_FITS_RUNTIME = true;
#endif

constexpr const char *BLAS_NO_TF32 = "tf32 needs the CUDA back end";

constexpr blas_symbols BLAS_SYMBOLS = {"hipblasCreate",
                                       "hipblasDestroy",
                                       "hipblasSetStream",
                                       "hipblasSetAtomicsMode",
                                       "hipblasStatusToString",
                                       "hipblasGemmEx" BLAS_SUFFIX,
                                       "hipblasGemmStridedBatchedEx" BLAS_SUFFIX};

enum : int {
    BLAS_NO_MEMORY = 2,
    BLAS_PLAIN = 111,
    BLAS_TRANSPOSED = 112,
    BLAS_CONJUGATED = 113,
    BLAS_SUM_F32 = 2,
    BLAS_SUM_TF32 = 6,
    BLAS_SUM_F64 = 7,
    BLAS_ALGORITHM = 160,
    /* No atomics. ROCm 6 allows them by default, and sums then differ from run to run. */
    BLAS_MODE = 0
};

/* The hipDataType of each weft_type. */
constexpr int BLAS_TYPES[] = {0, 1, 4, 5, 2, 14};

#endif
