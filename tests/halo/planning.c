/* The halo's planning arithmetic, without MPI or a device. */
#include "conformance/cmocka_all.h"
#include "halo/schedule.h"

enum { CELLS = 64 };

/* The middle of a cube of 27 ranks, with a field of doubles that is two ghosts wide, and one of
 * floats on the nodes. */
typedef struct cube {
    weft_subdomain near[27];
    weft_domain domain;
    weft_field_layout fields[2];
} cube;

static void make_cube(cube *made)
{
    *made = (cube){
        .fields = {
            {.element_bytes = 8, .shape = {.low = {2, 2, 2}, .high = {2, 2, 2}}},
            {.element_bytes = 4, .sum = WEFT_SUM_F32, .shape.staggered = {true, true, true}}}};
    for (int rank = 0; rank < 27; rank++) {
        weft_subdomain *its = &made->near[rank];
        its->rank = rank;
        for (int axis = 0, rest = rank; axis < 3; axis++, rest /= 3) {
            its->step[axis] = rest % 3 - 1;
            its->cells.begin[axis] = its->step[axis] * CELLS;
            its->cells.end[axis] = its->cells.begin[axis] + CELLS;
        }
    }
    made->domain = (weft_domain){
        3,          true, made->near[13],
        made->near, 27,   {{-CELLS, -CELLS, -CELLS}, {2 * CELLS, 2 * CELLS, 2 * CELLS}}};
    for (int i = 0; i < 2; i++) {
        weft_region array = weft_shape_array(&made->fields[i].shape, &made->domain);
        assert_ok(weft_field_layout_place(&made->fields[i], 3, WEFT_ORDER_C, &array));
    }
}

static void expect_schedule(weft_halo_call_options call, size_t messages, uint32_t launches,
                            uint64_t bytes)
{
    cube around;
    make_cube(&around);
    weft_halo_schedule schedule = {0};
    assert_ok(weft_schedule_boxes(&around.domain, around.fields, &call, &schedule));
    assert_int_equal(schedule.message_count, messages);
    assert_int_equal(schedule.last_launch + 1, launches);
    assert_int_equal(schedule.received_bytes, bytes);
    weft_schedule_free(&schedule);
}

static uint64_t shell(uint64_t outer, uint64_t inner)
{
    return outer * outer * outer - inner * inner * inner;
}

static void fields_of_any_shape_share_one_message_a_neighbour(void **state)
{
    (void)state;
    expect_schedule((weft_halo_call_options){.fields = 3, .depth = 2}, 52, 2,
                    8 * shell(CELLS + 4, CELLS) + 4 * shell(CELLS + 1, CELLS));
}

static void only_the_chosen_bytes_move(void **state)
{
    (void)state;
    expect_schedule((weft_halo_call_options){.fields = 1, .depth = 1}, 52, 2,
                    8 * shell(CELLS + 2, CELLS));
    expect_schedule((weft_halo_call_options){.fields = 2}, 14, 2, 4 * shell(CELLS + 1, CELLS));
}

/* Each of the eight ranks around a corner has a launch, and the rank sets its own terms aside. */
static void shared_points_are_summed_in_one_round(void **state)
{
    (void)state;
    expect_schedule((weft_halo_call_options){.operation = WEFT_HALO_SUM_SHARED, .fields = 2}, 54, 9,
                    4 * shell(CELLS + 3, CELLS));
}

static int count_holders(const weft_halo_info *info, uint64_t row, uint64_t column)
{
    int count = 0;
    for (size_t i = 0; i <= info->boundary_count; i++) {
        const weft_halo_box *box = i ? &info->boundary[i - 1] : &info->interior;
        count += row - box->start[0] < box->extent[0] && column - box->start[1] < box->extent[1];
    }
    return count;
}

static void interior_and_boundary_hold_each_cell_once(void **state)
{
    (void)state;
    for (uint64_t rows = 1; rows < 7; rows++) {
        weft_domain domain = {.axes = 2, .own.cells.end = {(int64_t)rows, 5}};
        weft_halo_info info = {0};
        weft_shape_describe(&(weft_shape){.low = {2, 0}, .high = {1, 3}}, &domain, &info);
        assert_int_equal(info.interior.extent[0] * info.interior.extent[1],
                         rows > 3 ? (rows - 3) * 2 : 0);
        if (rows > 3)
            assert_int_equal(info.interior.start[0], 4);
        for (uint64_t row = 0; row < rows + 3; row++)
            for (uint64_t column = 0; column < 8; column++)
                assert_int_equal(count_holders(&info, row, column),
                                 row >= 2 && row < rows + 2 && column < 5);
    }
}

static void the_interior_reads_no_shared_point(void **state)
{
    (void)state;
    weft_halo_info info = {0};
    weft_shape_describe(&(weft_shape){.low = {1}, .high = {1}, .staggered = {true}},
                        &(weft_domain){.axes = 1, .own.cells.end = {10}}, &info);
    assert_int_equal(info.owned.extent[0], 11);
    assert_int_equal(info.interior.start[0], 3);
    assert_int_equal(info.interior.extent[0], 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_of_any_shape_share_one_message_a_neighbour),
        cmocka_unit_test(only_the_chosen_bytes_move),
        cmocka_unit_test(shared_points_are_summed_in_one_round),
        cmocka_unit_test(interior_and_boundary_hold_each_cell_once),
        cmocka_unit_test(the_interior_reads_no_shared_point)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
