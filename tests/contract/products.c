/* Results, traffic and stream order of matrix products. */
#include "contract/fixture.h"

#include <math.h>

enum { ROUNDOFFS = 16 };

static weft_contraction_info check(product with)
{
    product_open(&with);
    product_check(&with, ROUNDOFFS);
    product_close(&with);
    return with.info;
}

static product square(int devices, int64_t side, matrix_cut cut)
{
    return (product){devices, side, side, side, {cut, cut, cut}, .alpha = 1};
}

static void fill(const product *of, int which, float value)
{
    const matrix *filled = &of->matrices[which];
    for (int64_t i = 0; i < filled->rows * filled->columns; i++)
        filled->values[i] = value;
}

static void c_is_not_read_if_beta_is_zero(void **state)
{
    (void)state;
    for (int variant = 0; variant < 6; variant++) {
        product with = square(2, variant % 3 ? 160 : 5, (matrix_cut){0, 2, variant / 3});
        with.options.method = variant % 3 == 2 ? WEFT_CONTRACTION_SPLIT : WEFT_CONTRACTION_NATIVE;
        product_open(&with);
        fill(&with, C, NAN);
        product_check(&with, ROUNDOFFS);
        product_close(&with);
    }
}

static void inputs_do_not_enter_if_alpha_is_zero(void **state)
{
    (void)state;
    product with = square(1, 100, (matrix_cut){16, 2, false});
    with.alpha = 0;
    with.beta = 2;
    product_open(&with);
    fill(&with, A, NAN);
    product_check(&with, 1);
    product_close(&with);
}

/* Kernels round a short sum up to whole steps, and what they add must not be zero times a term. */
static void an_infinite_term_does_not_become_nan(void **state)
{
    (void)state;
    for (int input = A; input <= B; input++) {
        product with = square(1, 5, (matrix_cut){0, 0, false});
        product_open(&with);
        with.matrices[input].values[5 * 5 - 1] = INFINITY; /* in the last step */
        product_check(&with, ROUNDOFFS);
        product_close(&with);
    }
}

static void blocks_need_not_divide_extents(void **state)
{
    (void)state;
    check((product){
        3, 101, 67, 83, {{16, 2, false}, {16, 2, false}, {16, 2, false}}, .alpha = 2, .beta = -1});
}

static void owners_may_outnumber_blocks(void **state)
{
    (void)state;
    product with = square(4, 20, (matrix_cut){8, 5, false});
    product_open(&with);
    for (int which = 0; which < MATRICES; which++)
        product_upload(&with, which);
    void *idle = with.matrices[A].pointers[MOST_OWNERS - 1];
    with.matrices[A].pointers[MOST_OWNERS - 1] = NULL;
    assert_ok(product_enqueue(&with));
    with.matrices[A].pointers[MOST_OWNERS - 1] = idle;
    product_verify(&with, ROUNDOFFS);
    product_close(&with);
}

static void empty_sums_and_results_work(void **state)
{
    (void)state;
    check((product){2, 9, 7, 0, {{2, 2, false}, {0}, {3, 2, true}}, .alpha = 1, .beta = 0.5});
    check((product){2, 0, 7, 5, {{2, 2, false}, {0}, {3, 2, true}}, .alpha = 1, .beta = 0.5});
}

static void layouts_may_differ_on_every_link(void **state)
{
    (void)state;
    for (int copies = 0; copies <= WEFT_COPY_THROUGH_HOST; copies++) {
        product with = {
            3,           150,      90, 120, {{7, 3, false}, {5, 2, true}, {11, 2, copies}},
            .alpha = -1, .beta = 3};
        with.options.copies = (weft_copy_policy)copies;
        assert_in_range(check(with).copy_count, 1, 200);
    }
}

static void small_local_blocks_are_merged_and_not_copied(void **state)
{
    (void)state;
    weft_contraction_info info = check(square(1, 128, (matrix_cut){4, 2, false}));
    assert_int_equal(info.product_count, 8);
    assert_int_equal(info.moved_bytes, 0);
}

static void host_tensors_stream_through_a_small_workspace(void **state)
{
    (void)state;
    enum { SIDE = 256, BYTES = SIDE * SIDE * sizeof(float) };
    product with = square(1, SIDE, (matrix_cut){.on_host = true});
    with.beta = 1;
    assert_int_equal(check(with).moved_bytes, 3 * BYTES);
    with.options.workspace_limit_bytes = BYTES / 2;
    weft_contraction_info info = check(with);
    assert_in_range(info.workspace_bytes, 1, BYTES / 2);
    assert_in_range(info.moved_bytes, 3 * BYTES + 1, 9 * BYTES);
}

/* Each stream in turn is late with an input, and is the first to spoil it afterwards. */
static void a_run_is_ordered_with_every_stream(void **state)
{
    (void)state;
    product with = square(4, 64, (matrix_cut){8, 2, false});
    with.options.copies = WEFT_COPY_ALWAYS;
    product_open(&with);
    product_check(&with, ROUNDOFFS);
    uint64_t bytes = weft_tensor_bytes(with.matrices[A].tensor);
    void *saved = test_allocate(with.context, WEFT_MEMORY_DEVICE, 0, bytes);
    for (int device = 0; device < with.devices; device++) {
        weft_stream *stream = with.streams[device];
        void *block = with.matrices[A].pointers[device];
        test_copy(saved, block, bytes, stream);
        assert_ok(weft_memory_set(block, 0xff, bytes, stream));
        test_delay(stream, 0.02);
        assert_ok(weft_memory_copy(block, saved, bytes, stream));
        assert_ok(product_enqueue(&with));
        assert_ok(weft_memory_set(block, 0xff, bytes, stream));
        product_verify(&with, ROUNDOFFS);
        test_copy(block, saved, bytes, stream);
    }
    product_close(&with);
}

static void replay(weft_contraction_method method)
{
    product with = square(2, 192, (matrix_cut){32, 2, false});
    with.options = (weft_contraction_options){.copies = WEFT_COPY_ALWAYS, .method = method};
    product_open(&with);
    product_check(&with, ROUNDOFFS);
    weft_recording *recording = NULL;
    assert_ok(weft_recording_begin(with.streams[0]));
    assert_ok(product_enqueue(&with));
    assert_ok(weft_recording_end(with.streams[0], &recording));
    for (int round = 1; round <= 2; round++) {
        fill(&with, B, (float)round);
        product_upload(&with, B);
        assert_ok(weft_recording_replay(recording, with.streams[0]));
        product_verify(&with, ROUNDOFFS);
    }
    weft_recording_destroy(recording);
    fill(&with, B, -1);
    product_check(&with, ROUNDOFFS);
    product_close(&with);
}

static void a_run_can_be_recorded(void **state)
{
    (void)state;
    test_require(TEST_RECORDINGS);
    replay(WEFT_CONTRACTION_NATIVE);
    replay(WEFT_CONTRACTION_SPLIT);
}

CONFORMANCE_GROUP("contract", GROUP_LOCAL, cmocka_unit_test(c_is_not_read_if_beta_is_zero),
                  cmocka_unit_test(inputs_do_not_enter_if_alpha_is_zero),
                  cmocka_unit_test(an_infinite_term_does_not_become_nan),
                  cmocka_unit_test(blocks_need_not_divide_extents),
                  cmocka_unit_test(owners_may_outnumber_blocks),
                  cmocka_unit_test(empty_sums_and_results_work),
                  cmocka_unit_test(layouts_may_differ_on_every_link),
                  cmocka_unit_test(small_local_blocks_are_merged_and_not_copied),
                  cmocka_unit_test(host_tensors_stream_through_a_small_workspace),
                  cmocka_unit_test(a_run_is_ordered_with_every_stream),
                  cmocka_unit_test(a_run_can_be_recorded))
