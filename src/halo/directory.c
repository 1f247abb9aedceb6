/* The form of halo that is given as global ids. Each id has a directory rank, which hears from its
 * owner and from those that have it as a ghost, and tells them of each other. */
#include "halo/lists.h"
#include "util/array.h"
#include "util/compare.h"
#include "util/hash.h"

#include <inttypes.h>

/* To the directory: a ghost, or a run of consecutive ids that the rank owns. */
typedef struct claim {
    int peer;
    uint32_t index;
    uint64_t id;
    uint64_t owned; /* 0 for a ghost */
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
static int directory_of(uint64_t id, uint64_t block_ids, int rank_count)
{
    uint64_t block = id / block_ids;
    uint64_t ranks = (uint64_t)rank_count;
    return (int)((block % ranks + weft_hash(0, block / ranks) % ranks) % ranks);
}

/* A run ends with its block, and where the unsigned ids wrap around to 0. */
static weft_status write_claims(const weft_halo_ids_options *options, uint64_t block_ids,
                                int rank_count, claim **claims, size_t *count)
{
    for (size_t first = 0, end = 0; first < options->owned_count; first = end) {
        uint64_t id = (uint64_t)options->owned_ids[first];
        uint64_t room = block_ids - id % block_ids;
        do
            end++;
        while (end < options->owned_count && end - first < room && options->owned_ids[end] != 0 &&
               (uint64_t)options->owned_ids[end] == id + (end - first));
        claim run = {directory_of(id, block_ids, rank_count), (uint32_t)first, id, end - first};
        WEFT_APPEND(*claims, *count, run);
    }
    for (size_t i = 0; i < options->ghost_count; i++) {
        uint64_t id = (uint64_t)options->ghost_ids[i];
        claim ghost = {directory_of(id, block_ids, rank_count),
                       (uint32_t)(options->owned_count + i), id, 0};
        WEFT_APPEND(*claims, *count, ghost);
    }
    return WEFT_SUCCESS;
}

/* Each id's owner comes before its ghosts. */
static int compare_claims(const void *left, const void *right)
{
    const claim *a = left;
    const claim *b = right;
    if (a->id != b->id)
        return WEFT_COMPARE(a->id, b->id);
    return !a->owned != !b->owned ? WEFT_COMPARE(!a->owned, !b->owned)
                                  : WEFT_COMPARE(a->peer, b->peer);
}

/* Two for each ghost at most. Both ends order their lists by the ghosts' indices. */
static weft_status write_answers(claim *claims, size_t count, answer *answers, size_t *written)
{
    qsort(claims, count, sizeof *claims, compare_claims);
    const claim *owner = NULL;
    for (const claim *next = claims; next < claims + count; next++) {
        bool has_owner = owner && next->id - owner->id < owner->owned;
        if (next->owned && has_owner)
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "id %" PRId64 " is owned twice: by rank %d and by rank %d",
                             (int64_t)next->id, owner->peer, next->peer);
        if (next->owned) {
            owner = next;
            continue;
        }
        if (!has_owner)
            return WEFT_FAIL(WEFT_ERROR_INVALID,
                             "rank %d has id %" PRId64 " as a ghost, but no rank owns it",
                             next->peer, (int64_t)next->id);
        uint32_t index = owner->index + (uint32_t)(next->id - owner->id);
        answers[(*written)++] = (answer){owner->peer, true, {next->peer, index, 0, next->index}};
        answers[(*written)++] =
            (answer){next->peer, false, {owner->peer, next->index, 0, next->index}};
    }
    return WEFT_SUCCESS;
}

static weft_status pick_answers(weft_records answers, bool sending, weft_index_list *list)
{
    list->entries = calloc(answers.count + 1, sizeof *list->entries);
    if (!list->entries)
        return WEFT_FAIL_MEMORY();
    for (const answer *next = answers.data; answers.count--; next++)
        if (next->sending == sending)
            list->entries[list->count++] = next->entry;
    return WEFT_SUCCESS;
}

static weft_status discover(weft_halo *halo, const void *read)
{
    const weft_halo_ids_options *options = read;
    weft_communicator *communicator = halo->communicator;
    uint64_t block_ids = options->owned_count ? options->owned_count : 1;
    WEFT_TRY(weft_agree_on_greatest(communicator, WEFT_SUCCESS, &block_ids, 1));

    claim *claims = NULL;
    size_t count = 0;
    weft_records arrived;
    weft_status status = write_claims(
        options, block_ids, weft_communicator_facts(communicator)->rank_count, &claims, &count);
    status = weft_sparse_exchange(communicator, status, sizeof *claims,
                                  (weft_records){claims, count}, &arrived);
    free(claims);

    answer *answers = calloc(2 * arrived.count + 1, sizeof *answers);
    count = 0;
    if (status == WEFT_SUCCESS)
        status = answers ? write_answers(arrived.data, arrived.count, answers, &count)
                         : WEFT_FAIL_MEMORY();
    free(arrived.data);
    status = weft_sparse_exchange(communicator, status, sizeof *answers,
                                  (weft_records){answers, count}, &arrived);
    free(answers);

    weft_index_list lists[2] = {0};
    for (int sending = 0; sending < 2 && status == WEFT_SUCCESS; sending++)
        status = pick_answers(arrived, sending, &lists[sending]);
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
    halo->info.owned.extent[0] = options->owned_count;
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
