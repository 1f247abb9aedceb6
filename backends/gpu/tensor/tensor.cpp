/* The GPU's table of tensor kernels. */
#include "gpu/tensor/tensor.h"

#include <algorithm>

#if GPU_IS_HIP
#define SPLIT_SLOTS nullptr, nullptr

static weft_status describe_tensor_cores(int, weft_tensor_traits *traits)
{
    traits->no_split = "split needs the CUDA back end";
    return WEFT_SUCCESS;
}
#else
#include "gpu/tensor/cuda/box.h"

#define SPLIT_SLOTS vendor_prepare_split, vendor_split

static weft_status describe_tensor_cores(int ordinal, weft_tensor_traits *traits)
{
    int major = 0;
    GPU_TRY(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal),
            "reading the device's generation");
    traits->no_split = major == 9 ? nullptr : "split needs a Hopper GPU";
    traits->choose_mma_variant = box_choose_variant;
    return WEFT_SUCCESS;
}
#endif

/* By type and kernel: rate, tile, overhead, width, bandwidth and seconds. They are an H100's, and
 * serve other GPUs too, as only their ratios matter. The seconds lie between a launch's time on the
 * device and on the host, as either may be what limits a program. */
static const weft_kernel_costs COSTS[][WEFT_KERNELS] = {
    {{3e11, {1, 1}, 3, 2.6e3, 2.5e12, 6e-6}, /* f32 */
     {14e12, {128, 32}, 16, 1.1e6, 2.4e12, 7e-6},
     {23e12, {16, 8}, 0, 3e5, 3e12, 10e-6},
     {25e12, {32, 32}, 28, 0, 3.1e12, 19e-6},
     {100e12, {256, 128}, 450, 2e6, 3e12, 27e-6}},
    {{2.8e11, {1, 1}, 3, 2.6e3, 2.5e12, 6e-6}, /* f64 */
     {6e12, {64, 32}, 16, 3.7e5, 2.4e12, 7e-6},
     {23e12, {16, 8}, 0, 3e5, 3e12, 10e-6},
     {30e12, {32, 32}, 50, 0, 3.2e12, 19e-6},
     {}},
    {{2.1e11, {1, 1}, 2, 2e3, 2e12, 6e-6}, /* c64 */
     {4e12, {64, 32}, 24, 4e5, 2.4e12, 7e-6},
     {6e12, {16, 8}, 0, 1.5e5, 3e12, 10e-6},
     {6.7e12, {32, 32}, 12, 0, 3.2e12, 20e-6},
     {27e12, {256, 64}, 170, 1e6, 3e12, 27e-6}},
    {{1.7e11, {1, 1}, 2, 2e3, 2e12, 6e-6}, /* c128 */
     {2.3e12, {32, 32}, 14, 2.4e5, 2.4e12, 7e-6},
     {6e12, {16, 8}, 0, 1.5e5, 3e12, 10e-6},
     {7.4e12, {32, 32}, 30, 0, 3.2e12, 20e-6},
     {}},
    {{3e11, {1, 1}, 3, 2.6e3, 1.2e12, 6e-6}, /* f16 and bf16 */
     {10e12, {128, 32}, 16, 1.1e6, 1.5e12, 7e-6},
     {},
     {300e12, {32, 32}, 16, 0, 3.1e12, 19e-6},
     {}}};

static weft_status describe(int ordinal, weft_type type, weft_tensor_traits *traits)
{
    *traits = {};
    std::copy_n(COSTS[std::min(type, WEFT_TYPE_F16)], WEFT_KERNELS, traits->kernels);
    traits->copy_rate = 2.5e12;
    traits->copy_seconds = 4e-6;
    traits->batched_blas_loss = type == WEFT_TYPE_C128 ? 0.2 : 0;
    tensor_describe_blas(traits);
    weft_status status = describe_tensor_cores(ordinal, traits);
    if (traits->no_split) /* both kernels are for Hopper alone */
        traits->kernels[WEFT_KERNEL_MMA] = traits->kernels[WEFT_KERNEL_SPLIT] = {};
    /* Scattered operands slow the gathering kernel severalfold. The MMA kernel's estimates allow
     * for the strides, so where it is there, assume the worst of the other. */
    if (traits->kernels[WEFT_KERNEL_MMA].rate > 0)
        traits->kernels[WEFT_KERNEL_GATHER].bandwidth /= 3;
    return status;
}

static weft_status gather(const weft_product *product, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
#if !GPU_IS_HIP
    if (product->kernel == WEFT_KERNEL_MMA)
        return vendor_mma(product, stream);
#endif
    return product->kernel == WEFT_KERNEL_DOT ? tensor_dot(product, stream)
                                              : tensor_gather(product, stream);
}

const weft_backend_tensor gpu_tensor = {describe,    tensor_copy,      gpu_copy_rows,
                                        gather,      tensor_open_blas, tensor_close_blas,
                                        tensor_gemm, SPLIT_SLOTS};
