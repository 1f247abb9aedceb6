/* One rank's parcels, in order. */
#include "contract/parcel.h"

#include <stdlib.h>

weft_status weft_manifest_add(weft_manifest *manifest, const weft_parcel *parcel)
{
    if (manifest->count == WEFT_MAX_TILES)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED,
                         "a rank would trade more than the limit of 2^22 blocks: raise the "
                         "workspace limit, or use fewer owners or blocks that divide each other");
    if (manifest->count == manifest->capacity) {
        size_t capacity = 2 * manifest->capacity + 64;
        weft_parcel *grown = realloc(manifest->parcels, capacity * sizeof *grown);
        if (!grown)
            return WEFT_FAIL_MEMORY();
        manifest->parcels = grown;
        manifest->capacity = capacity;
    }
    manifest->parcels[manifest->count++] = *parcel;
    return WEFT_SUCCESS;
}

int weft_parcel_compare(const void *left, const void *right)
{
    const weft_parcel *one = left;
    const weft_parcel *other = right;
    if (one->round != other->round)
        return one->round - other->round;
    if (one->operand != other->operand)
        return one->operand - other->operand;
    if (one->distance != other->distance)
        return one->distance - other->distance;
    return one->turn - other->turn;
}

static weft_status add_visited(void *manifest, const weft_parcel *parcel)
{
    return weft_manifest_add(manifest, parcel);
}

/* Every partial sum of an output tile covers all that this rank holds of it, in one or more parcels
 * of one round. */
static weft_status mark_first_sums(const weft_tiling *tiling, weft_manifest *manifest)
{
    const weft_parcel **firsts = calloc((size_t)tiling->output_tiles + 1, sizeof(weft_parcel *));
    if (!firsts)
        return WEFT_FAIL_MEMORY();
    for (size_t i = 0; i < manifest->count; i++) {
        weft_parcel *parcel = &manifest->parcels[i];
        if (parcel->operand != WEFT_D || parcel->receiver != manifest->rank)
            continue;
        const weft_parcel **first = &firsts[parcel->tile % tiling->output_tiles];
        *first = *first ? *first : parcel;
        parcel->is_first = (*first)->tile == parcel->tile;
    }
    free(firsts);
    return WEFT_SUCCESS;
}

weft_status weft_manifest_make(const weft_plan *plan, int rank, weft_manifest *manifest)
{
    manifest->rank = rank;
    WEFT_TRY(weft_parcels_visit(plan, rank, 1, add_visited, manifest));
    if (!manifest->count)
        return WEFT_SUCCESS;
    qsort(manifest->parcels, manifest->count, sizeof *manifest->parcels, weft_parcel_compare);
    return mark_first_sums(&plan->tiling, manifest);
}
