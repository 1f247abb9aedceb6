#include "contract/route.h"

#include "contract/gemm.h"
#include "contract/reduction.h"

#include <math.h>

enum { SHORTEST_SLICE = 32 };

/* Preparing a line for the split kernel takes as long as copying one that is this much longer, and
 * then a factor. That grows where the kernel has to work out its steps' offsets. */
enum { PREPARING_OVERHEAD = 420 };
static const double PREPARING_PLAINLY = 0.7, PREPARING_SEVERAL_MODES = 1.7,
                    PREPARING_SHORT_MODES = 4;

/* Estimates are rough, and asking for split must not lose: it needs this much of an advantage. */
static const double SPLIT_MARGIN = 1.1;

typedef struct estimate {
    weft_kernel_route route;
    double seconds;
    double adding_seconds; /* the part of it that adds up the slices */
} estimate;

/* A product as the cost model sees it. */
typedef struct shape {
    int64_t sizes[WEFT_GROUPS];
    double bytes[WEFT_OPERANDS];
} shape;

static shape shape_of(weft_type type, const int64_t sizes[WEFT_GROUPS])
{
    shape made = {.bytes = {0}};
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        made.bytes[operand] = (double)weft_type_bytes(type);
        for (int group = 0; group < WEFT_GROUPS; group++) {
            made.sizes[group] = sizes[group];
            made.bytes[operand] *= weft_group_has(group, operand) ? (double)sizes[group] : 1;
        }
    }
    return made;
}

static shape shape_of_product(const weft_product *product)
{
    int64_t sizes[WEFT_GROUPS];
    for (int group = 0; group < WEFT_GROUPS; group++)
        sizes[group] = weft_nest_size(&product->groups[group]);
    return shape_of(product->operands.type, sizes);
}

static double padded_results(const weft_kernel_costs *costs, const shape *of)
{
    bool swaps = of->sizes[WEFT_COLUMNS] > of->sizes[WEFT_ROWS];
    double results = (double)of->sizes[WEFT_BATCH];
    for (int side = 0; side < 2; side++)
        results *=
            (double)weft_divide_up(of->sizes[side ^ swaps], costs->tile[side]) * costs->tile[side];
    return results;
}

/* The model: launching, arithmetic on padded tiles and memory traffic overlap, though not
 * perfectly, so their times add as the sides of a right triangle do. */
static double kernel_seconds(const weft_kernel_costs *costs, const shape *of)
{
    if (costs->rate == 0)
        return INFINITY;
    double work = fmax(padded_results(costs, of), costs->width) *
                  (double)(of->sizes[WEFT_DEPTH] + costs->overhead);
    double bytes = of->bytes[WEFT_A] + of->bytes[WEFT_B] + of->bytes[WEFT_D];
    return hypot(costs->seconds, hypot(work / costs->rate, bytes / costs->bandwidth));
}

static bool is_better(const weft_route_terms *terms, const estimate *offer, const estimate *best)
{
    bool offer_is_preferred = terms->preferred >> offer->route.kernel & 1;
    bool best_is_preferred = terms->preferred >> best->route.kernel & 1;
    return isfinite(offer->seconds) &&
           (offer_is_preferred == best_is_preferred ? offer->seconds < best->seconds
                                                    : offer_is_preferred);
}

static void keep_better(const weft_route_terms *terms, estimate offer, estimate *best)
{
    if (is_better(terms, &offer, best))
        *best = offer;
}

/* A kernel that takes any strides: on the whole sum, or on as many slices as fill the device. */
static estimate estimate_strided(const weft_route_terms *terms, weft_kernel kernel, weft_type type,
                                 const shape *of, uint64_t scratch_limit)
{
    const weft_kernel_costs *costs = &terms->traits.kernels[kernel];
    estimate best = {{.kernel = kernel}, kernel_seconds(costs, of), 0};
    if (costs->rate == 0 || weft_type_is_half(type))
        return best;
    int64_t results = of->sizes[WEFT_ROWS] * of->sizes[WEFT_COLUMNS] * of->sizes[WEFT_BATCH];
    uint64_t slice_bytes = weft_aligned((uint64_t)results * weft_type_bytes(type));
    int64_t slices = (int64_t)fmin(costs->width / padded_results(costs, of), UINT16_MAX);
    slices = weft_smaller(slices, of->sizes[WEFT_DEPTH] / SHORTEST_SLICE);
    slices = weft_smaller(slices, (int64_t)(scratch_limit / slice_bytes));
    if (slices < 2)
        return best;
    shape sliced = *of;
    sliced.sizes[WEFT_DEPTH] = weft_divide_up(of->sizes[WEFT_DEPTH], slices);
    sliced.sizes[WEFT_BATCH] *= slices;
    sliced.bytes[WEFT_D] *= (double)slices;
    const shape total = shape_of(type, (int64_t[]){results, 1, slices, 1});
    double adding = kernel_seconds(&terms->traits.kernels[WEFT_KERNEL_DOT], &total);
    keep_better(terms,
                (estimate){{kernel, .slices[WEFT_D] = (uint16_t)slices,
                            .scratch_bytes = (uint64_t)slices * slice_bytes},
                           kernel_seconds(costs, &sliced) + adding,
                           adding},
                &best);
    return best;
}

/* Replaces the table's rough estimate by the back end's estimate for these strides. */
static void refine_mma(const weft_route_terms *terms, const weft_product *product, estimate *made)
{
    weft_slicing slicing;
    weft_product *launched = &slicing.slices;
    if (made->route.slices[WEFT_D])
        weft_slicing_make(product, made->route.slices[WEFT_D], NULL, &slicing);
    else
        *launched = *product;
    weft_product_put_longer_side_first(launched);
    made->seconds =
        terms->traits.choose_mma_variant(launched, &made->route.variant) + made->adding_seconds;
}

uint64_t weft_packed_bytes(const weft_product *product, int operand)
{
    return weft_aligned((uint64_t)weft_product_elements(product, operand) *
                        weft_type_bytes(weft_operand_type(&product->operands, operand)));
}

static estimate estimate_blas(const weft_route_terms *terms, const weft_product *product,
                              uint8_t packed, uint64_t scratch_limit)
{
    const weft_tensor_traits *traits = &terms->traits;
    estimate made = {{WEFT_KERNEL_BLAS, .packed = packed}, INFINITY, 0};
    for (int operand = 0; operand < WEFT_OPERANDS; operand++)
        made.route.scratch_bytes += packed >> operand & 1 ? weft_packed_bytes(product, operand) : 0;
    if (made.route.scratch_bytes > scratch_limit)
        return made;
    weft_packing packing;
    weft_gemm gemm;
    weft_packing_make(product, packed, &packing);
    if (!weft_product_as_gemm(&packing.after, &gemm))
        return made;
    /* A loop of rows or columns may have become the batch, which changes the padding alone. */
    shape matrices = shape_of_product(product);
    for (int group = 0; group < WEFT_GROUPS; group++)
        matrices.sizes[group] = gemm.extent[group];
    double loss = gemm.extent[WEFT_BATCH] > 1 ? traits->batched_blas_loss : 0;
    weft_kernel_costs costs = traits->kernels[WEFT_KERNEL_BLAS];
    if (gemm.extent[WEFT_BATCH] == 1 &&
        (gemm.extent[WEFT_ROWS] == 1 || gemm.extent[WEFT_COLUMNS] == 1))
        costs.tile[1] = 1; /* it is a GEMV, which pads no vector */
    made.seconds = (1 + loss) * kernel_seconds(&costs, &matrices) +
                   2 * (double)made.route.scratch_bytes / traits->copy_rate +
                   __builtin_popcount(packed) * traits->copy_seconds;
    return made;
}

static estimate estimate_in_one_stage(const weft_route_terms *terms, const weft_product *product,
                                      uint64_t scratch_limit)
{
    const shape of = shape_of_product(product);
    weft_type type = weft_operand_type(&product->operands, WEFT_D);
    estimate best = estimate_strided(terms, WEFT_KERNEL_DOT, type, &of, scratch_limit);
    if (!of.sizes[WEFT_DEPTH])
        return best;
    keep_better(terms, estimate_strided(terms, WEFT_KERNEL_GATHER, type, &of, scratch_limit),
                &best);
    for (uint8_t packed = 0; !terms->traits.no_blas && packed < 1 << WEFT_OPERANDS; packed++)
        keep_better(terms, estimate_blas(terms, product, packed, scratch_limit), &best);
    /* Choosing a variant takes a while, and is left out where the rough estimate loses. */
    estimate mma = estimate_strided(terms, WEFT_KERNEL_MMA, type, &of, scratch_limit);
    if (is_better(terms, &mma, &best)) {
        refine_mma(terms, product, &mma);
        keep_better(terms, mma, &best);
    }
    return best;
}

/* The sums' results stay in scratch memory, and each stage in turn has the rest of it. */
static estimate estimate_with_presums(const weft_route_terms *terms, const weft_product *product,
                                      uint64_t scratch_limit)
{
    weft_presums presums;
    weft_presums_make(product, &presums);
    uint64_t kept = presums.narrows ? weft_packed_bytes(&presums.rest, WEFT_D) : 0;
    for (int input = 0; input < 2; input++)
        kept += presums.is_summed[input] ? weft_packed_bytes(&presums.sums[input], WEFT_D) : 0;
    if (kept > scratch_limit)
        return (estimate){.seconds = INFINITY};
    estimate made = estimate_in_one_stage(terms, &presums.rest, scratch_limit - kept);
    for (int input = 0; input < 2; input++) {
        if (!presums.is_summed[input])
            continue;
        const weft_product *sum = &presums.sums[input];
        const shape of = shape_of_product(sum);
        estimate summing =
            estimate_strided(terms, WEFT_KERNEL_DOT, weft_operand_type(&sum->operands, WEFT_D), &of,
                             scratch_limit - kept);
        made.seconds += summing.seconds;
        made.route.slices[input] = summing.route.slices[WEFT_D];
        made.route.scratch_bytes =
            weft_larger(made.route.scratch_bytes, summing.route.scratch_bytes);
    }
    made.route.has_presums = true;
    made.route.scratch_bytes += kept;
    return made;
}

weft_kernel_route weft_route_choose(const weft_product *product, const weft_route_terms *terms,
                                    uint64_t scratch_limit)
{
    estimate best = estimate_in_one_stage(terms, product, scratch_limit);
    if (weft_product_is_one_sided(product))
        keep_better(terms, estimate_with_presums(terms, product, scratch_limit), &best);
    return best.route;
}

/* Ranks must agree on this whatever their strides, so the BLAS is taken to need no packing. */
bool weft_route_suits_split(const weft_route_terms *terms, weft_type type,
                            const int64_t sizes[WEFT_GROUPS])
{
    const weft_tensor_traits *traits = &terms->traits;
    if (2 * weft_smaller(sizes[WEFT_ROWS], sizes[WEFT_COLUMNS]) < WEFT_SPLIT_TILE ||
        sizes[WEFT_DEPTH] < WEFT_SPLIT_DEPTH)
        return false;
    if (terms->preferred)
        return terms->preferred >> WEFT_KERNEL_SPLIT & 1;
    const shape of = shape_of(type, sizes);
    double others = INFINITY;
    for (int kernel = 0; kernel < WEFT_KERNEL_SPLIT; kernel++)
        others = fmin(others, kernel_seconds(&traits->kernels[kernel], &of));
    int64_t depth = sizes[WEFT_DEPTH] * (weft_type_is_complex(type) ? 2 : 1);
    double lines =
        (double)sizes[WEFT_BATCH] *
        (double)(sizes[WEFT_ROWS] + sizes[WEFT_COLUMNS] * (weft_type_is_complex(type) ? 2 : 1));
    double factor = terms->sums_several_modes ? PREPARING_SEVERAL_MODES : PREPARING_PLAINLY;
    factor = terms->sums_short_modes ? PREPARING_SHORT_MODES : factor;
    double preparing = factor * 2 * lines * (double)(depth + PREPARING_OVERHEAD) * sizeof(float) /
                       traits->copy_rate;
    return SPLIT_MARGIN * (preparing + kernel_seconds(&traits->kernels[WEFT_KERNEL_SPLIT], &of)) <
           others;
}

void weft_route_split_bytes(weft_type type, const int64_t sizes[WEFT_GROUPS],
                            uint64_t bytes[WEFT_OPERANDS])
{
    int64_t parts = weft_type_is_complex(type) ? 2 : 1;
    const int64_t lines[] = {sizes[WEFT_ROWS], parts * sizes[WEFT_COLUMNS]};
    for (int input = 0; input < 2; input++)
        bytes[input] = weft_split_bytes(lines[input], parts * sizes[WEFT_DEPTH], sizes[WEFT_BATCH]);
    bytes[WEFT_D] = weft_aligned((uint64_t)(weft_divide_up(lines[WEFT_A], WEFT_SPLIT_TILE) *
                                            weft_divide_up(lines[WEFT_B], WEFT_SPLIT_TILE) *
                                            sizes[WEFT_BATCH]));
}
