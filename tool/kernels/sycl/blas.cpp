/* The contraction's baseline: one call of oneMKL's GEMM. */
#include "kernels/sycl/launch.h"

#include "contract/blas.h"

#ifdef WEFT_HAVE_ONEMKL
#include <oneapi/mkl/blas.hpp>

static weft_status open_blas(weft_type type, weft_stream *, void **handle)
{
    *handle = nullptr;
    if (type == WEFT_TYPE_F16 || type == WEFT_TYPE_BF16)
        return kernel_fail(WEFT_ERROR_UNSUPPORTED, "the baseline",
                           "oneMKL is not used for f16 and bf16");
    return WEFT_SUCCESS;
}

template <typename T> static void multiply_as(const blas_call &call, sycl::queue &queue)
{
    constexpr auto PLAIN = oneapi::mkl::transpose::nontrans;
    const blas_scalar given[] = {blas_scalar_of(call.type, call.alpha),
                                 blas_scalar_of(call.type, call.beta)};
    T alpha;
    T beta;
    memcpy(static_cast<void *>(&alpha), &given[0], sizeof alpha);
    memcpy(static_cast<void *>(&beta), &given[1], sizeof beta);
    int64_t m = call.rows;
    int64_t n = call.columns;
    int64_t k = call.depth;
    const auto *a = static_cast<const T *>(call.a);
    const auto *b = static_cast<const T *>(call.b);
    auto *d = static_cast<T *>(call.d);
    namespace blas = oneapi::mkl::blas::column_major;
    if (call.batch == 1)
        blas::gemm(queue, PLAIN, PLAIN, m, n, k, alpha, a, m, b, k, beta, d, m);
    else
        blas::gemm_batch(queue, PLAIN, PLAIN, m, n, k, alpha, a, m, m * k, b, k, k * n, beta, d, m,
                         m * n, call.batch);
}

static weft_status multiply(void *, const blas_call *call, weft_stream *stream)
{
    static const std::array BY_TYPE = {multiply_as<float>, multiply_as<double>,
                                       multiply_as<std::complex<float>>,
                                       multiply_as<std::complex<double>>};
    return launch("the GEMM", stream,
                  [&](sycl::queue &queue) { BY_TYPE.at(call->type)(*call, queue); });
}

KERNEL_TABLE(blas_kernels, blas_gpu_kernels) = {open_blas, multiply, nullptr};

#else

static weft_status open_blas(weft_type, weft_stream *, void **)
{
    return kernel_fail(WEFT_ERROR_UNSUPPORTED, "the baseline", "this build has no oneMKL");
}

KERNEL_TABLE(blas_kernels, blas_gpu_kernels) = {open_blas, nullptr, nullptr};

#endif
