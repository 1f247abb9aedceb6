/* The vendor's BLAS is huge, so it is opened at first use: the plugins load without it, and
 * programs that never multiply don't pay for it. The command's baseline uses this too.
 *
 * cuBLAS and hipBLAS differ only in names and numbers. Each call returns their status: 0 is
 * success.
 */
#ifndef WEFT_GPU_BLAS_H
#define WEFT_GPU_BLAS_H

#include "gpu/names.h"

#include <cstring>
#include <dlfcn.h>
#include <weft/tensor.h>

struct blas_symbols {
    const char *create, *destroy, *set_stream;
    const char *set_mode; /* takes BLAS_MODE */
    const char *status_text, *gemm, *batched_gemm;
};

#if GPU_IS_HIP
#include "gpu/hip/blas_names.h"
#else
#include "gpu/cuda/blas_names.h"
#endif

/* A batch of column-major matrices. */
struct blas_matrix {
    const void *data;
    weft_type type;
    int leading;
    long long stride;
    int operation;
};

/* d = alpha a b + beta d. The scalars have the precision of the sum. */
struct blas_product {
    int rows, columns, depth, batch;
    blas_matrix a, b, d;
    const void *alpha, *beta;
    int sum;
};

inline int blas_sum_for(weft_type type)
{
    return type == WEFT_TYPE_F64 || type == WEFT_TYPE_C128 ? BLAS_SUM_F64 : BLAS_SUM_F32;
}

class blas_library
{
  public:
    blas_library()
    {
        /* The plugin's run path names the toolkit that it was built with. */
        file = BLAS_FITS_RUNTIME ? dlopen(BLAS_FILE, RTLD_NOW | RTLD_LOCAL) : nullptr;
        find(create, BLAS_SYMBOLS.create);
        find(destroy, BLAS_SYMBOLS.destroy);
        find(set_stream, BLAS_SYMBOLS.set_stream);
        find(status_text, BLAS_SYMBOLS.status_text);
        find(gemm, BLAS_SYMBOLS.gemm);
        find(batched_gemm, BLAS_SYMBOLS.batched_gemm);
        find(set_mode, BLAS_SYMBOLS.set_mode);
    }

    /* For the current device. */
    int open(void **handle) const
    {
        int status = create(handle);
        return status ? status : set_mode(*handle, BLAS_MODE);
    }

    int multiply(void *handle, const blas_product &with) const
    {
        const blas_matrix &a = with.a;
        const blas_matrix &b = with.b;
        const blas_matrix &d = with.d;
        void *result = const_cast<void *>(d.data);
        if (with.batch == 1)
            return gemm(handle, a.operation, b.operation, with.rows, with.columns, with.depth,
                        with.alpha, a.data, BLAS_TYPES[a.type], a.leading, b.data,
                        BLAS_TYPES[b.type], b.leading, with.beta, result, BLAS_TYPES[d.type],
                        d.leading, with.sum, BLAS_ALGORITHM);
        return batched_gemm(handle, a.operation, b.operation, with.rows, with.columns, with.depth,
                            with.alpha, a.data, BLAS_TYPES[a.type], a.leading, a.stride, b.data,
                            BLAS_TYPES[b.type], b.leading, b.stride, with.beta, result,
                            BLAS_TYPES[d.type], d.leading, d.stride, with.batch, with.sum,
                            BLAS_ALGORITHM);
    }

    const char *failure = nullptr; /* if set, nothing may be called */
    int (*destroy)(void *handle) = nullptr;
    int (*set_stream)(void *handle, gpu_stream) = nullptr;
    const char *(*status_text)(int) = nullptr;

  private:
    template <typename Function> void find(Function *&function, const char *name)
    {
        void *found = file ? dlsym(file, name) : nullptr;
        memcpy(static_cast<void *>(&function), static_cast<void *>(&found), sizeof found);
        if (!found)
            failure = BLAS_FITS_RUNTIME ? BLAS_NAME " (" BLAS_FILE ") can't be loaded"
                                        : BLAS_NAME " needs a build with a newer runtime";
    }

    void *file = nullptr;
    int (*create)(void **) = nullptr;
    int (*set_mode)(void *, int) = nullptr;
    int (*gemm)(void *, int, int, int, int, int, const void *, const void *, int, int, const void *,
                int, int, const void *, void *, int, int, int, int) = nullptr;
    int (*batched_gemm)(void *, int, int, int, int, int, const void *, const void *, int, int,
                        long long, const void *, int, int, long long, const void *, void *, int,
                        int, long long, int, int, int) = nullptr;
};

inline const blas_library &gpu_blas()
{
    static const blas_library library;
    return library;
}

#endif
