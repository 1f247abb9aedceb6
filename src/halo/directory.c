/* The form of halo that is given as global ids. Each id has a directory rank, which hears from its
 * owner and from those that have it as a ghost, and tells them of each other. */
#include "halo/lists.h"
#include "util/array.h"
#include "util/compare.h"
#include "util/hash.h"

#include <inttypes.h>

/* To the directory. */
typedef struct claim {
    int peer;
    uint32_t index;
    int64_t id;
    uint64_t is_ghost;
} claim;

/* And back. */
typedef struct answer {
    int peer;
    uint32_t sending;
    weft_list_entry entry;
} answer;

/* Consecutive ids go to one rank in blocks, so a rank with a compact numbering talks to few others.
 * No block is longer than some rank's own list. Each round of blocks starts at a hashed rank, which
 * evens out the load if the ids are sparse. */
static int directory_of(int64_t id, uint64_t block_ids, int rank_count)
{
    uint64_t block = (uint64_t)id / block_ids;
    uint64_t ranks = (uint64_t)rank_count;
    return (int)((block % ranks + weft_hash(0, block / ranks) % ranks) % ranks);
}

static weft_status write_claims(const weft_halo_ids_options *options, uint64_t block_ids,
                                int rank_count, weft_records *claims)
{
    size_t count = options->owned_count + options->ghost_count;
    claim *all = calloc(count + 1, sizeof *all);
    if (!all)
        return WEFT_FAIL_MEMORY();
    for (size_t i = 0; i < count; i++) {
        bool is_ghost = i >= options->owned_count;
        int64_t id =
            is_ghost ? options->ghost_ids[i - options->owned_count] : options->owned_ids[i];
        all[i] = (claim){directory_of(id, block_ids, rank_count), (uint32_t)i, id, is_ghost};
    }
    *claims = (weft_records){all, count};
    return WEFT_SUCCESS;
}

/* Each id's owner comes before its ghosts. */
static int compare_claims(const void *left, const void *right)
{
    const claim *a = left;
    const claim *b = right;
    if (a->id != b->id)
        return WEFT_COMPARE(a->id, b->id);
    return a->is_ghost != b->is_ghost ? WEFT_COMPARE(a->is_ghost, b->is_ghost)
                                      : WEFT_COMPARE(a->peer, b->peer);
}

/* Two for each ghost at most. Both ends order their lists by the ghosts' indices. */
static weft_status write_answers(claim *claims, size_t count, answer *answers, size_t *written)
{
    qsort(claims, count, sizeof *claims, compare_claims);
    const claim *owner = NULL;
    for (const claim *next = claims; next < claims + count; next++) {
        bool has_owner = owner && owner->id == next->id;
        if (!next->is_ghost && has_owner)
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "id %" PRId64 " is owned twice: by rank %d and by rank %d", next->id,
                             owner->peer, next->peer);
        if (!next->is_ghost) {
            owner = next;
            continue;
        }
        if (!has_owner)
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "rank %d has id %" PRId64 " as a ghost, but no rank owns it",
                             next->peer, next->id);
        answers[(*written)++] =
            (answer){owner->peer, true, {next->peer, owner->index, 0, next->index}};
        answers[(*written)++] =
            (answer){next->peer, false, {owner->peer, next->index, 0, next->index}};
    }
    return WEFT_SUCCESS;
}

static weft_status read_answers(const answer *answers, size_t count, weft_index_list lists[2])
{
    for (size_t i = 0; i < count; i++) {
        weft_index_list *list = &lists[answers[i].sending];
        WEFT_APPEND(list->entries, list->count, answers[i].entry);
    }
    return WEFT_SUCCESS;
}

static weft_status discover(weft_halo *halo, const void *read)
{
    const weft_halo_ids_options *options = read;
    weft_communicator *communicator = halo->communicator;
    uint64_t block_ids = options->owned_count ? options->owned_count : 1;
    WEFT_TRY(weft_agree_on_greatest(communicator, WEFT_SUCCESS, &block_ids, 1));

    weft_records claims = {0};
    weft_records arrived;
    weft_status status = write_claims(options, block_ids,
                                      weft_communicator_facts(communicator)->rank_count, &claims);
    status = weft_sparse_exchange(communicator, status, sizeof(claim), claims, &arrived);
    free(claims.data);

    answer *answers = calloc(2 * arrived.count + 1, sizeof *answers);
    size_t count = 0;
    if (status == WEFT_SUCCESS)
        status = answers ? write_answers(arrived.data, arrived.count, answers, &count)
                         : WEFT_FAIL_MEMORY();
    free(arrived.data);
    status = weft_sparse_exchange(communicator, status, sizeof *answers,
                                  (weft_records){answers, count}, &arrived);
    free(answers);

    weft_index_list lists[2] = {0};
    if (status == WEFT_SUCCESS)
        status = read_answers(arrived.data, arrived.count, lists);
    free(arrived.data);
    return weft_halo_plan_lists(halo, status, options->owned_count + options->ghost_count,
                                lists[true], lists[false]);
}

static weft_status read_options(weft_halo *halo, const void *given, void *room,
                                weft_halo_settings *settings)
{
    weft_halo_ids_options *options = room;
    WEFT_TRY(weft_struct_read(options, sizeof *options, given, "weft_halo_ids_options"));
    *settings = (weft_halo_settings){options->memory, options->path, options->recordable, NULL, 0};
    if ((options->owned_count && !options->owned_ids) ||
        (options->ghost_count && !options->ghost_ids))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "owned_ids or ghost_ids is NULL");
    if (options->owned_count > WEFT_MAX_ELEMENTS ||
        options->ghost_count > WEFT_MAX_ELEMENTS - options->owned_count)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "a rank's ids are past the limit of 2^32");
    return weft_halo_read_fields(halo, options->fields, options->field_count, NULL,
                                 &settings->hash);
}

weft_status weft_halo_create_ids(weft_communicator *communicator,
                                 const weft_halo_ids_options *options, weft_halo **halo)
{
    static const weft_halo_form form = {"the fields of the ids", read_options, discover,
                                        weft_halo_schedule_lists};
    WEFT_REQUIRE(communicator);
    return weft_halo_create_form(communicator, &form, options, &(weft_halo_ids_options){0}, halo);
}
