/* The pipeline's arithmetic, at sizes that no test could run. */
#include "pipeline/layout.h"

#include "conformance/cmocka_all.h"

static const uint64_t MIB = 1 << 20;

static weft_shape plan(uint64_t element_bytes, weft_pipeline_options options)
{
    options.input_element_bytes = options.output_element_bytes = &element_bytes;
    options.input_count = options.output_count = 1;
    weft_shape shape;
    assert_ok(weft_shape_plan(&options, &shape));
    return shape;
}

static void assert_cuts_are_sound(const weft_shape *shape, uint64_t elements, bool staged)
{
    weft_cuts cuts = weft_shape_cut(shape, elements, 2, staged);
    uint64_t first = 0;
    while (first < elements) {
        uint64_t length = weft_cuts_length(&cuts, first);
        assert_in_range(length, 1, staged ? shape->staged_capacity : shape->capacity);
        first += length;
        if (first < elements)
            assert_true(length >= shape->before && length >= shape->after);
    }
    assert_int_equal(first, elements);
}

static void chunks_fit_their_slots_and_span_the_overlaps(void **state)
{
    (void)state;
    const uint64_t element_bytes[] = {1, 4, 24, 5000, 40 * MIB};
    const uint64_t overlaps[] = {0, 1, 1000, 300000};
    for (size_t i = 0; i < sizeof element_bytes / sizeof *element_bytes; i++) {
        for (size_t j = 0; j < sizeof overlaps / sizeof *overlaps; j++) {
            weft_shape shape =
                plan(element_bytes[i], (weft_pipeline_options){.overlap_before = overlaps[j],
                                                               .overlap_after = overlaps[j] / 3,
                                                               .edge_elements = j % 2});
            for (uint64_t count = 1; count * element_bytes[i] < 40000 * MIB;
                 count = 3 * count + 1) {
                assert_cuts_are_sound(&shape, count, false);
                assert_cuts_are_sound(&shape, count, true);
            }
        }
    }
}

static void edge_chunks_double_up_and_halve_down(void **state)
{
    (void)state;
    weft_shape shape = plan(4, (weft_pipeline_options){.chunk_elements = 8, .edge_elements = 2});
    weft_cuts cuts = weft_shape_cut(&shape, 38, 1, false);
    const uint64_t lengths[] = {2, 4, 8, 8, 8, 4, 2, 2};
    uint64_t first = 0;
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; first += lengths[i++])
        assert_int_equal(weft_cuts_length(&cuts, first), lengths[i]);
    assert_int_equal(first, 38);
}

static void chosen_chunks_grow_with_the_data_up_to_the_slot(void **state)
{
    (void)state;
    weft_shape shape = plan(1, (weft_pipeline_options){0});
    weft_cuts small = weft_shape_cut(&shape, 16 * MIB, 1, false);
    weft_cuts medium = weft_shape_cut(&shape, 128 * MIB, 1, false);
    assert_true(small.chunk < medium.chunk && medium.chunk < shape.capacity);
    assert_true(medium.edge < medium.chunk);
    assert_int_equal(weft_shape_cut(&shape, 8192 * MIB, 1, false).chunk, shape.capacity);
    assert_int_equal(weft_shape_cut(&shape, 128 * MIB, 8, false).chunk, small.chunk);
}

static void a_budget_shortens_the_chunks_and_then_the_ring(void **state)
{
    (void)state;
    for (uint64_t budget = 2048; budget < 1024 * MIB; budget = budget * 3 / 2) {
        weft_shape shape =
            plan(8, (weft_pipeline_options){.workspace_limit_bytes = budget, .overlap_after = 20});
        assert_true(shape.depth * weft_shape_slot(&shape, shape.capacity).bytes <= budget);
    }
    weft_shape shape =
        plan(1, (weft_pipeline_options){.workspace_limit_bytes = 7 * MIB, .chunk_elements = MIB});
    assert_int_equal(shape.depth, 3);
    shape = plan(4, (weft_pipeline_options){.workspace_limit_bytes = 1024});
    assert_int_equal(shape.depth, 2);
    assert_int_equal(shape.capacity, 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chunks_fit_their_slots_and_span_the_overlaps),
        cmocka_unit_test(edge_chunks_double_up_and_halve_down),
        cmocka_unit_test(chosen_chunks_grow_with_the_data_up_to_the_slot),
        cmocka_unit_test(a_budget_shortens_the_chunks_and_then_the_ring)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
