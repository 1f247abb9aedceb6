/* Which paths can join each pair of ends, with what ring, and why not the others. selection.txt
 * holds the expected table. After a change that is meant, `unit-selection --print` writes it anew.
 */
#include "conformance/cmocka_all.h"
#include "transport/setup/setup.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#define GPU .backend = "cuda", .has_kernel = true, .can_share = true, .can_pin = true

static const struct {
    const char *name;
    weft_end end;
} ENDS[] = {
    {"host", {GPU, .polls = true}},
    {"device", {GPU, .on_device = true, .polls = true}},
    {"aware", {GPU, .on_device = true, .polls = true, .gpu_aware_mpi = true}},
    {"sliced", {GPU, .on_device = true}},
    {"recordable",
     {GPU, .on_device = true, .polls = true, .recordable = true, .mpi_in_background = true}},
    {"sycl", {.backend = "sycl", .on_device = true}},
};

/* What the plan and the placement of the ranks add to both ends. */
static const struct {
    const char *name;
    weft_end end;
} USES[] = {
    {"channel", {.same_node = true}},
    {"registered", {.same_node = true, .registered = true}},
    {"halo", {.same_node = true, .registered = true, .packs = true, .single_buffered = true}},
    {"two-nodes", {0}},
};

static const uint64_t SIZES[] = {8, 100000, 3ULL << 30};

#define COUNT(array) (sizeof(array) / sizeof *(array))

static weft_end make_end(size_t kind, size_t use, uint64_t bytes, bool sending)
{
    weft_end end = ENDS[kind].end;
    end.bytes = bytes;
    end.same_node = USES[use].end.same_node;
    end.registered = USES[use].end.registered && !sending;
    end.packs = USES[use].end.packs;
    end.single_buffered = USES[use].end.single_buffered;
    return end;
}

static weft_link_plan plan_at_both_ends(const weft_path_type *path, weft_ends ends)
{
    weft_link_plan plans[2];
    for (int is_sender = 0; is_sender < 2; is_sender++) {
        ends.is_sender = is_sender;
        plans[is_sender] = weft_path_plan(path, &ends, true);
    }
    assert_memory_equal(&plans[0].ring, &plans[1].ring, sizeof plans->ring);
    assert_true(plans[0].obstacle == plans[1].obstacle && plans[0].drawback == plans[1].drawback);
    assert_true(plans[0].zero_copy == plans[1].zero_copy && plans[0].fused == plans[1].fused);
    assert_true(plans[0].needs_no_tuning == plans[1].needs_no_tuning);
    return plans[0];
}

/* A ring is chunks x bytes / lanes / depth. "!" marks a path that is taken without measuring. */
static void print_pair(FILE *table, size_t from, size_t to, size_t use)
{
    fprintf(table, "%s, %s to %s\n", USES[use].name, ENDS[from].name, ENDS[to].name);
    const weft_path_type *path = NULL;
    for (size_t row = 0; (path = weft_path_at(row)); row++) {
        fprintf(table, "  %s:", path->name);
        for (size_t size = 0; size < COUNT(SIZES); size++) {
            weft_ends ends = {make_end(from, use, SIZES[size], true),
                              make_end(to, use, SIZES[size], false), true};
            weft_link_plan plan = plan_at_both_ends(path, ends);
            const char *objection = weft_select_objection(path, &ends);
            if (plan.obstacle) {
                fprintf(table, " %s", objection);
                break;
            }
            if (objection && size == 0)
                fprintf(table, " (%s)", objection);
            fprintf(table, " %" PRIu64 "x%" PRIu64 "/%u/%u%s%s", plan.ring.chunks,
                    plan.ring.chunk_bytes, plan.ring.lanes, plan.ring.depth,
                    plan.fused ? "/fused" : "", plan.needs_no_tuning ? "!" : "");
        }
        fputc('\n', table);
    }
}

static void print_table(FILE *table)
{
    for (size_t use = 0; use < COUNT(USES); use++)
        for (size_t from = 0; from < COUNT(ENDS); from++)
            for (size_t to = 0; to < COUNT(ENDS); to++)
                print_pair(table, from, to, use);
}

static void every_pair_of_ends_gets_the_expected_paths(void **state)
{
    (void)state;
    FILE *found = tmpfile();
    FILE *expected = fopen(EXPECTED_TABLE, "re");
    assert_true(found && expected);
    print_table(found);
    rewind(found);
    char lines[2][256];
    for (int number = 1; fgets(lines[0], sizeof *lines, found); number++)
        if (!fgets(lines[1], sizeof *lines, expected) || strcmp(lines[0], lines[1]) != 0)
            fail_msg("line %d of %s would be: %s", number, EXPECTED_TABLE, lines[0]);
    assert_int_equal(fgetc(expected), EOF);
    fclose(found);
    fclose(expected);
}

static void the_fastest_candidate_is_selected(void **state)
{
    (void)state;
    assert_int_equal(weft_select_fastest(0x1f, (double[]){5, 4, 1, 3, 9}), 2);
    assert_int_equal(weft_select_fastest(0x1f, (double[]){5, 4, 3, 2, 1}), 4);
    assert_int_equal(weft_select_fastest(0x1a, (double[]){1, 4, 1, 3, 9}), 3);
    assert_int_equal(weft_select_fastest(0x03, (double[]){INFINITY, 7}), 1);
}

static void the_preferred_candidate_wins_a_close_race(void **state)
{
    (void)state;
    assert_int_equal(weft_select_fastest(0x06, (double[]){1, 100, 96}), 1);
    assert_int_equal(weft_select_fastest(0x06, (double[]){1, 100, 94}), 2);
    assert_int_equal(weft_select_fastest(0x06, (double[]){1, INFINITY, INFINITY}), 1);
}

static void either_end_can_exclude_a_path(void **state)
{
    (void)state;
    const weft_path_type *mpi = weft_path_find(WEFT_PATH_MPI);
    const weft_path_type *staged = weft_path_find(WEFT_PATH_STAGED);
    for (int by_sender = 0; by_sender < 2; by_sender++) {
        weft_ends ends = {make_end(0, 0, 8, true), make_end(0, 0, 8, false), true};
        assert_null(weft_select_objection(mpi, &ends));
        assert_non_null(weft_select_objection(staged, &ends));
        (by_sender ? &ends.sender : &ends.receiver)->excluded_paths = 1 << WEFT_PATH_MPI;
        assert_string_equal(weft_select_objection(mpi, &ends), "it is excluded");
        assert_null(weft_select_objection(staged, &ends));
    }
}

static void ipc_needs_one_back_end_at_both_ends(void **state)
{
    (void)state;
    weft_ends ends = {make_end(1, 0, 8, true), make_end(1, 0, 8, false), true};
    strcpy(ends.receiver.backend, "hip");
    for (weft_path id = WEFT_PATH_IPC; id <= WEFT_PATH_IPC_HOST; id++)
        assert_string_equal(weft_select_objection(weft_path_find(id), &ends),
                            "the ranks use different back ends");
}

static void ipc_is_measured_if_either_end_sees_only_pcie(void **state)
{
    (void)state;
    const weft_path_type *ipc = weft_path_find(WEFT_PATH_IPC);
    for (int by_sender = 0; by_sender < 2; by_sender++) {
        weft_ends ends = {make_end(1, 0, 8, true), make_end(1, 0, 8, false), true};
        assert_true(plan_at_both_ends(ipc, ends).needs_no_tuning);
        (by_sender ? &ends.sender : &ends.receiver)->across_pcie = true;
        assert_false(plan_at_both_ends(ipc, ends).needs_no_tuning);
    }
    assert_int_equal(weft_select_rivals(0x1f), 0x05);
    assert_int_equal(weft_select_rivals(0x1b), 0x01);
    assert_int_equal(weft_select_rivals(0x1e), 0x1e);
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "--print")) {
        print_table(stdout);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_ends_gets_the_expected_paths),
        cmocka_unit_test(the_fastest_candidate_is_selected),
        cmocka_unit_test(the_preferred_candidate_wins_a_close_race),
        cmocka_unit_test(either_end_can_exclude_a_path),
        cmocka_unit_test(ipc_is_measured_if_either_end_sees_only_pcie),
        cmocka_unit_test(ipc_needs_one_back_end_at_both_ends)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
