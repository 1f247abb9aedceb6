/* The schedules of far more ranks than a test can start, run on paper. */
#include "collective/schedule.h"
#include "conformance/cmocka_all.h"
#include "util/hash.h"

#include <math.h>

enum { MOST_RANKS = 700 };

/* What a rank holds of one byte of a tile. */
typedef struct value {
    uint64_t ranks; /* a sum of the hashes of those that went in */
    uint64_t order; /* a hash of how they were combined */
} value;

static weft_reduce_schedule schedules[MOST_RANKS];

/* The same group, as another member sees it. */
static size_t find_level(int rank, const weft_reduce_level *level, uint32_t position)
{
    for (size_t i = 0; i < schedules[rank].level_count; i++) {
        const weft_reduce_level *theirs = &schedules[rank].levels[i];
        if (memcmp(theirs->members, level->members, sizeof level->members) != 0)
            continue;
        assert_true(theirs->position == position && theirs->owners == level->owners &&
                    theirs->splits == level->splits && theirs->offset == level->offset &&
                    theirs->part_bytes == level->part_bytes);
        return i;
    }
    fail_msg("rank %d is not in the group", rank);
    return 0;
}

static bool owns(const weft_reduce_level *level, uint32_t member, uint32_t byte)
{
    return member < level->owners && byte - weft_level_part(level, member) < level->part_bytes;
}

/* After that many of its levels, on the way up. */
static value combined(int rank, size_t levels, uint32_t byte) /* NOLINT(misc-no-recursion) */
{
    value sum = {weft_hash(0, (uint64_t)rank), (uint64_t)rank};
    if (!levels)
        return sum;
    const weft_reduce_level *level = &schedules[rank].levels[levels - 1];
    assert_true(owns(level, level->position, byte));
    sum = (value){0};
    for (uint32_t i = 0; i < level->count; i++) {
        assert_true(i == level->position || weft_level_sends(level, i, level->position, false));
        value term = combined(level->members[i], find_level(level->members[i], level, i), byte);
        sum = (value){sum.ranks + term.ranks, weft_hash(sum.order, term.order)};
    }
    return sum;
}

/* Follows the way down backwards, to a rank that owns the byte at its highest level. */
static value result(int rank, uint32_t byte)
{
    for (size_t depth = 0; depth < schedules[rank].level_count; depth++) {
        const weft_reduce_level *level = &schedules[rank].levels[depth];
        if (owns(level, level->position, byte))
            continue;
        uint32_t from = 0;
        while (!owns(level, from, byte) || !weft_level_sends(level, from, level->position, true))
            assert_true(++from < level->count);
        rank = level->members[from];
        depth = find_level(rank, level, from);
    }
    return combined(rank, schedules[rank].level_count, byte);
}

static void check_links(const weft_reduce_problem *problem, int node_count)
{
    const weft_reduce_schedule *schedule = &schedules[problem->rank];
    int levels_between_nodes = 0;
    for (size_t i = 0; i < schedule->level_count; i++) {
        const weft_reduce_level *level = &schedule->levels[i];
        bool is_on_node = problem->nodes[level->members[0]] == problem->nodes[level->members[1]];
        assert_false(is_on_node && levels_between_nodes);
        assert_true(level->part_bytes && level->part_bytes % 16 == 0);
        levels_between_nodes += !is_on_node;
    }
    assert_true(levels_between_nodes <= ceil(log2(node_count) / 2));
    uint64_t piece_bytes = (uint64_t)schedule->lane_count * schedule->tile_bytes;
    assert_true(schedule->lane_count <= problem->most_lanes && piece_bytes <= 40 << 20);
    assert_true(schedule->piece_count * piece_bytes - problem->bytes < piece_bytes);
    assert_true(schedule->tile_bytes == schedules->tile_bytes &&
                schedule->lane_count == schedules->lane_count &&
                schedule->crowds_gpu == schedules->crowds_gpu);
}

static void every_rank_gets_every_term_once_and_in_one_order(void **state)
{
    (void)state;
    static const int MOST_NODES[] = {1, 3, 20, MOST_RANKS};
    static int nodes[MOST_RANKS];
    for (uint64_t seed = 0; seed < 240; seed++) {
        uint64_t random = weft_hash(0, seed);
        int count = 1 + (int)(seed < 220 ? seed % 73 : random % MOST_RANKS);
        int node_count = 1 + (int)(random >> 16 & 0xffff) % MOST_NODES[seed % 4];
        uint64_t all = 0;
        for (int rank = 0; rank < count; rank++) {
            uint64_t place = seed % 3 ? (uint64_t)rank : weft_hash(seed, (uint64_t)rank);
            nodes[rank] = (int)(place % (uint64_t)node_count);
            all += weft_hash(0, (uint64_t)rank);
        }
        weft_reduce_problem problem = {.rank_count = count,
                                       .nodes = nodes,
                                       .bytes = 4 * (1 + (random >> 32 >> seed % 31)),
                                       .most_lanes = seed % 5 ? 264 / (uint32_t)(seed % 5) : 1,
                                       .has_polling_gpus = seed % 5 > 1};
        for (problem.rank = 0; problem.rank < count; problem.rank++) {
            assert_ok(weft_reduce_schedule_make(&problem, &schedules[problem.rank]));
            check_links(&problem, node_count);
        }
        for (uint32_t third = 0; third < 3; third++) {
            uint32_t byte = (schedules->tile_bytes - 1) * third / 2;
            value first = result(0, byte);
            assert_int_equal(first.ranks, all);
            for (int rank = 1; rank < count; rank += 1 + count / 80)
                assert_int_equal(result(rank, byte).order, first.order);
        }
    }
}

/* On one GPU of 132 multiprocessors, whose ranks share two blocks for each. */
static void lanes_that_wait_leave_room_for_a_late_rank(void **state)
{
    (void)state;
    static const int nodes[8];
    for (uint32_t count = 2; count <= 8; count++)
        for (uint64_t bytes = 8; bytes <= 64 << 20; bytes *= 2) {
            weft_reduce_problem problem = {0, (int)count, nodes, bytes, 264 / count, true};
            assert_ok(weft_reduce_schedule_make(&problem, schedules));
            assert_true(schedules->crowds_gpu || schedules->lane_count * count <= 132);
            assert_false(schedules->crowds_gpu && bytes <= 64 << 10);
        }
}

/* Rank 0 is on another node, and the rest share a GPU of 132 multiprocessors. */
static void all_lanes_leave_room_between_nodes(void **state)
{
    (void)state;
    static const int nodes[9] = {1};
    for (uint32_t sharing = 2; sharing <= 8; sharing++)
        for (uint64_t bytes = 8; bytes <= 64 << 20; bytes *= 2) {
            weft_reduce_problem problem = {1, (int)sharing + 1, nodes, bytes, 264 / sharing, true};
            assert_ok(weft_reduce_schedule_make(&problem, schedules));
            assert_in_range(schedules->lane_count * sharing, sharing, 132);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_gets_every_term_once_and_in_one_order),
        cmocka_unit_test(lanes_that_wait_leave_room_for_a_late_rank),
        cmocka_unit_test(all_lanes_leave_room_between_nodes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
