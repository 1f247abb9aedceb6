#include "collective/schedule.h"

#include "util/compare.h"
#include "util/error.h"

#include <stdlib.h>

#define KIB ((uint64_t)1 << 10)

enum {
    NODES_IN_GROUP = 4,
    LEAST_TILE_BYTES = 4096, /* 16 bytes for each thread of a block */
    LINE_BYTES = 128,
    WORD_BYTES = 16
};

typedef struct limits {
    uint64_t piece_bytes;
    uint64_t unsplit_bytes; /* that a rank sends in one level: past this, two steps beat one */
} limits;

/* On one node, pieces are so small that their messages stay in the cache. Where the transport moves
 * the messages, each piece pays for its latency. */
static limits choose_limits(const weft_reduce_problem *problem, bool is_one_node)
{
    if (is_one_node && problem->has_polling_gpus)
        return (limits){problem->most_lanes * 64 * KIB, 1024 * KIB};
    if (is_one_node && problem->most_lanes == 1)
        return (limits){512 * KIB, 32 * KIB};
    return (limits){16 * KIB * KIB, 64 * KIB};
}

static uint64_t divide_up(uint64_t whole, uint64_t part)
{
    return (whole + part - 1) / part;
}

static uint32_t round_up(uint64_t bytes, uint64_t unit)
{
    return (uint32_t)(divide_up(bytes, unit) * unit);
}

/* Between nodes a round takes several launches, and a rank may be late for any of them. So all
 * lanes may have to wait long, and they must leave room on their GPU for that rank's kernels. */
static uint64_t count_lanes(const weft_reduce_problem *problem, bool is_one_node,
                            uint64_t piece_bytes)
{
    uint64_t most = problem->most_lanes;
    if (!is_one_node && most > 1)
        most = weft_waiting_blocks(problem->most_lanes);
    return piece_bytes < most * LEAST_TILE_BYTES ? divide_up(piece_bytes, LEAST_TILE_BYTES) : most;
}

typedef struct member {
    int node, rank;
    size_t group_start; /* of the nth group, in the nth member and in one past the last group */
} member;

static int compare_members(const void *left, const void *right)
{
    const member *a = left;
    const member *b = right;
    return a->node != b->node ? WEFT_COMPARE(a->node, b->node) : WEFT_COMPARE(a->rank, b->rank);
}

/* Cuts the members into groups of nearly equal size, and returns their number. */
static size_t form_groups(member *members, size_t count, bool within_nodes)
{
    size_t groups = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && (!within_nodes || members[end].node == members[first].node))
            end++;
        size_t cuts = divide_up(end - first, within_nodes ? WEFT_MAX_MEMBERS : NODES_IN_GROUP);
        for (size_t cut = 0; cut < cuts; cut++)
            members[groups++].group_start = first + cut * (end - first) / cuts;
    }
    members[groups].group_start = count;
    return groups;
}

/* Lists this rank's levels, without their bytes. It follows an owner through the levels above
 * those, as every rank must know into how many parts a tile is split in all. Returns that. */
static uint64_t list_levels(const weft_reduce_problem *problem, member *members, bool is_one_node,
                            uint64_t piece_bytes, weft_reduce_schedule *schedule)
{
    uint64_t unsplit_bytes = choose_limits(problem, is_one_node).unsplit_bytes;
    uint64_t parts = 1;
    size_t own = 0;
    while (members[own].rank != problem->rank)
        own++;
    bool takes_part = true;
    for (size_t count = (size_t)problem->rank_count, groups = 0; count > 1; count = groups) {
        bool within_nodes = false;
        for (size_t i = 1; i < count; i++)
            within_nodes |= members[i].node == members[i - 1].node;
        groups = form_groups(members, count, within_nodes);

        weft_reduce_level level = {.owners = WEFT_MAX_MEMBERS};
        size_t own_group = 0;
        for (size_t group = 0; group < groups; group++) {
            size_t size = members[group + 1].group_start - members[group].group_start;
            level.owners = size < level.owners ? (uint32_t)size : level.owners;
            own_group = members[group].group_start <= own ? group : own_group;
        }
        uint64_t bytes = piece_bytes / parts;
        level.splits = bytes * (level.owners - 1) > unsplit_bytes &&
                       bytes >= (uint64_t)level.owners * schedule->lane_count * LINE_BYTES;
        /* Or several ranks of a node would send the same data over the network. */
        if (within_nodes && !is_one_node && !level.splits)
            level.owners = 1;
        parts *= level.splits ? level.owners : 1;

        size_t first = members[own_group].group_start;
        level.position = (uint32_t)(own - first);
        for (size_t i = first; i < members[own_group + 1].group_start; i++)
            level.members[level.count++] = members[i].rank;
        if (takes_part && level.count > 1)
            schedule->levels[schedule->level_count++] = level;
        takes_part &= level.position < level.owners;

        for (size_t group = 0; group < groups; group++) {
            member owner = members[members[group].group_start + level.position % level.owners];
            members[group].node = owner.node;
            members[group].rank = owner.rank;
        }
        own = own_group;
    }
    return parts;
}

weft_status weft_reduce_schedule_make(const weft_reduce_problem *problem,
                                      weft_reduce_schedule *schedule)
{
    size_t count = (size_t)problem->rank_count;
    member *members = calloc(count + 1, sizeof *members);
    if (!members)
        return WEFT_FAIL_MEMORY();
    for (int rank = 0; rank < problem->rank_count; rank++)
        members[rank] = (member){problem->nodes[rank], rank, 0};
    qsort(members, count, sizeof *members, compare_members);
    bool is_one_node = members[0].node == members[count - 1].node;

    uint64_t pieces = divide_up(problem->bytes, choose_limits(problem, is_one_node).piece_bytes);
    uint64_t piece_bytes = divide_up(problem->bytes, pieces);
    uint64_t lanes = count_lanes(problem, is_one_node, piece_bytes);
    *schedule = (weft_reduce_schedule){.lane_count = (uint32_t)lanes};
    uint64_t parts = list_levels(problem, members, is_one_node, piece_bytes, schedule);
    free(members);

    /* A short message shares a cache line with its flag. */
    uint64_t unit = piece_bytes > LEAST_TILE_BYTES ? LINE_BYTES : WORD_BYTES;
    schedule->tile_bytes = round_up(divide_up(piece_bytes, lanes), parts * unit);
    schedule->lane_count = (uint32_t)divide_up(piece_bytes, schedule->tile_bytes);
    schedule->piece_count =
        divide_up(problem->bytes, (uint64_t)schedule->lane_count * schedule->tile_bytes);
    schedule->flag_bytes = round_up(schedule->lane_count * sizeof(uint64_t), unit);
    schedule->is_one_exchange = is_one_node && parts == 1 && schedule->levels->count == count;
    schedule->crowds_gpu = problem->has_polling_gpus && count > 1 &&
                           schedule->lane_count > weft_waiting_blocks(problem->most_lanes);

    uint32_t offset = 0;
    uint32_t bytes = schedule->tile_bytes;
    for (size_t i = 0; i < schedule->level_count; i++) {
        weft_reduce_level *level = &schedule->levels[i];
        level->offset = offset;
        level->part_bytes = bytes /= level->splits ? level->owners : 1;
        offset = weft_level_part(level, level->position);
    }
    return WEFT_SUCCESS;
}

bool weft_level_sends(const weft_reduce_level *level, uint32_t from, uint32_t to, bool is_result)
{
    if (from == to)
        return false;
    if (!is_result)
        return to < level->owners;
    return level->splits ? from < level->owners : from == to % level->owners;
}
