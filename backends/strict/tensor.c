/* The CPU's tensor kernels, on addresses that are checked first. */
#include "cpu/tensor/tensor.h"

#include "strict/ranges.h"

#include <stdlib.h>

static weft_status describe(int ordinal, weft_type type, weft_tensor_traits *traits)
{
    WEFT_TRY(strict_enter_device("describing the tensor kernels", ordinal));
    WEFT_TRY(weft_cpu_tensor.describe(ordinal, type, traits));
    if (strict_get_settings()->lacks[STRICT_GEMM])
        traits->no_blas = "the BLAS is left out";
    return WEFT_SUCCESS;
}

/* `last` is the offset of the last element that is used, or negative if none is. */
static void *reach_elements(const void *start, weft_type type, int64_t last)
{
    size_t bytes = weft_type_bytes(type);
    if (last >= 0 && (uintptr_t)start % bytes)
        strict_violation("a tensor kernel gets %p, which is not aligned to its elements", start);
    return strict_reach(start, last < 0 ? 0 : (uint64_t)(last + 1) * bytes);
}

static int64_t last_step(const weft_loop *loop, int side, const int64_t *lists)
{
    if (!lists || !loop->list[side])
        return loop->extent - 1;
    int64_t last = 0;
    for (int64_t i = 0; i < loop->extent; i++)
        last = lists[loop->list[side] + i] > last ? lists[loop->list[side] + i] : last;
    return last;
}

static int64_t last_offset(const weft_nest *nest, int side, const int64_t *lists)
{
    int64_t offset = 0;
    for (const weft_loop *loop = nest->loops; loop < nest->loops + nest->count; loop++)
        offset += last_step(loop, side, lists) * loop->stride[side];
    return offset;
}

static const int64_t *reach_lists(const weft_copy *copy)
{
    int64_t end = 0;
    for (const weft_loop *loop = copy->nest.loops; loop < copy->nest.loops + copy->nest.count;
         loop++)
        for (int side = WEFT_SOURCE; side <= WEFT_TARGET; side++)
            if (loop->list[side] && loop->list[side] + loop->extent > end)
                end = loop->list[side] + loop->extent;
    return end ? strict_reach(copy->lists, (uint64_t)end * sizeof *copy->lists) : NULL;
}

static void run_copy(void *argument)
{
    weft_copy *copy = argument;
    if (!weft_nest_size(&copy->nest))
        return;
    copy->lists = reach_lists(copy);
    int64_t last = last_offset(&copy->nest, WEFT_TARGET, copy->lists);
    copy->source = reach_elements(copy->source, copy->type,
                                  last_offset(&copy->nest, WEFT_SOURCE, copy->lists));
    copy->target = reach_elements(copy->target, copy->type, last);
    if (!weft_scalar_is_zero(copy->beta))
        copy->addend = reach_elements(copy->addend, copy->type, last);
    weft_cpu_copy(copy);
}

static void reach_operands(weft_operands *operands, const int64_t last[WEFT_OPERANDS])
{
    for (int input = WEFT_A; input <= WEFT_B; input++)
        operands->inputs[input] =
            reach_elements(operands->inputs[input], operands->type, last[input]);
    if (!weft_scalar_is_zero(operands->beta))
        operands->c = reach_elements(operands->c, operands->type, last[WEFT_D]);
    operands->d = reach_elements(operands->d, operands->type, last[WEFT_D]);
}

static void run_gather(void *argument)
{
    weft_product *product = argument;
    int64_t last[WEFT_OPERANDS] = {0};
    for (int group = 0; group < WEFT_GROUPS; group++)
        for (int operand = 0; operand < WEFT_OPERANDS; operand++)
            last[operand] += last_offset(&product->groups[group], operand, NULL);
    if (!weft_nest_size(&product->groups[WEFT_DEPTH]))
        last[WEFT_A] = last[WEFT_B] = -1;
    reach_operands(&product->operands, last);
    weft_cpu_gather(product);
}

static void run_gemm(void *argument)
{
    static const int SIDES[WEFT_OPERANDS][2] = {
        {WEFT_ROWS, WEFT_DEPTH}, {WEFT_DEPTH, WEFT_COLUMNS}, {WEFT_ROWS, WEFT_COLUMNS}};
    weft_gemm *gemm = argument;
    int64_t last[WEFT_OPERANDS];
    for (int operand = 0; operand < WEFT_OPERANDS; operand++) {
        bool transposed = operand != WEFT_D && gemm->transposed[operand];
        int64_t height = gemm->extent[SIDES[operand][transposed]];
        int64_t width = gemm->extent[SIDES[operand][!transposed]];
        last[operand] = (gemm->extent[WEFT_BATCH] - 1) * gemm->batch_stride[operand] +
                        (width - 1) * gemm->leading[operand] + height - 1;
    }
    reach_operands(&gemm->operands, last);
    weft_cpu_gemm(gemm);
}

static weft_status launch_copy(const weft_copy *copy, weft_native stream)
{
    return strict_enqueue("the strided copy", stream, run_copy, copy, sizeof *copy);
}

static weft_status launch_gather(const weft_product *product, weft_native stream)
{
    return strict_enqueue("the gathering product", stream, run_gather, product, sizeof *product);
}

static weft_status open_blas(int ordinal, void **blas)
{
    const char *name = "starting the BLAS";
    WEFT_TRY(strict_enter_device(name, ordinal));
    WEFT_TRY(strict_refuse_if_thread_records(name));
    strict_object *made = strict_allocate(sizeof *made);
    *made = (strict_object){.kind = STRICT_BLAS, .ordinal = ordinal};
    strict_enrol(made);
    *blas = made;
    return WEFT_SUCCESS;
}

static void close_blas(int ordinal, void *blas)
{
    strict_retire(strict_find_object(STRICT_BLAS, blas, ordinal));
    free(blas);
}

static weft_status launch_gemm(void *blas, const weft_gemm *gemm, weft_native stream)
{
    if (!strict_get_settings()->lacks[STRICT_BLAS_STATE])
        strict_find_object(STRICT_BLAS, blas, stream.ordinal);
    return strict_enqueue("the BLAS's product", stream, run_gemm, gemm, sizeof *gemm);
}

const struct weft_backend_tensor strict_tensor = {.describe = describe,
                                                  .copy = launch_copy,
                                                  .copy_rows = strict_copy_rows,
                                                  .gather = launch_gather,
                                                  .open_blas = open_blas,
                                                  .close_blas = close_blas,
                                                  .gemm = launch_gemm};
