#include "contract/post.h"

#include "contract/nest.h"
#include "contract/transfer.h"

enum { RECEIVED, SENT };

/* This rank's end of a parcel. The message is dense, in the order of the move's loops. */
typedef struct parcel_end {
    weft_copy copy; /* between the message, and the owner's memory or the slot */
    int place;      /* of that memory */
    char *message;
    bool is_direct; /* the message is that memory itself */
} parcel_end;

static const weft_copy_lane *lane_of(const weft_post *post)
{
    return &post->runner->workers->lanes[WEFT_FETCH];
}

static bool is_dense(const weft_nest *nest, int side)
{
    return !nest->count ||
           (nest->count == 1 && nest->loops[0].stride[side] == 1 && !nest->loops[0].list[side]);
}

/* The whole copy, as if one rank were at both ends. The end that is not this rank's has no memory.
 * An input goes from its owner to a slot, and a sum the other way. */
static void describe_copy(const weft_post *post, const weft_parcel *parcel, weft_copy *copy,
                          int *place)
{
    const weft_runner *runner = post->runner;
    const weft_tensor *tensor = runner->plan.problem.tensors[parcel->operand];
    bool is_sum = parcel->operand == WEFT_D;
    weft_tile tile = weft_tile_at(&runner->plan.tiling, parcel->tile);
    weft_block_move move;
    weft_tile_move(&tile, parcel->operand, parcel->move, &move);
    *copy = (weft_copy){.type = tensor->type, .nest = move.nest};
    *place = weft_runner_place(runner, parcel->operand, move.address.owner);
    char *owned = NULL;
    char *staged = NULL;
    if (*place != WEFT_ANOTHER_RANK)
        owned =
            weft_tensor_memory(tensor, post->arguments->pointers[parcel->operand], move.address);
    else
        *place = runner->workers->device;
    if ((is_sum ? parcel->sender : parcel->receiver) == runner->manifest.rank)
        staged = weft_slot_memory(runner->workers, parcel->operand, parcel->slot) +
                 (size_t)move.slot_offset * weft_type_bytes(tensor->type);
    copy->source = is_sum ? staged : owned;
    copy->addend = copy->target = is_sum ? owned : staged;
    if (!is_sum)
        return;
    weft_nest_swap(&copy->nest);
    if (owned)
        copy->beta = parcel->is_first ? post->arguments->beta : (weft_scalar){1, 0};
    if (owned && parcel->is_first && post->arguments->c)
        copy->addend = weft_tensor_memory(tensor, post->arguments->c, move.address);
}

static void describe_end(const weft_post *post, const weft_parcel *parcel, int way, parcel_end *end)
{
    const weft_tile_worker *worker = post->runner->workers;
    weft_copy *copy = &end->copy;
    describe_copy(post, parcel, copy, &end->place);
    weft_nest_pack(&copy->nest, way == SENT ? WEFT_TARGET : WEFT_SOURCE, 1);
    weft_nest_merge(&copy->nest);
    end->is_direct = end->place != WEFT_OWNER_HOST && weft_scalar_is_zero(copy->beta) &&
                     is_dense(&copy->nest, way == SENT ? WEFT_SOURCE : WEFT_TARGET);
    if (end->is_direct)
        end->message = way == SENT ? (char *)copy->source : copy->target;
    else if (way == SENT)
        copy->target = end->message = worker->workspace + worker->schedule.outbox_offset;
    else
        copy->source = end->message = worker->workspace + worker->schedule.inbox_offset;
}

static weft_status add_own_sum(const weft_post *post, const weft_parcel *parcel)
{
    weft_copy copy;
    int place = 0;
    describe_copy(post, parcel, &copy, &place);
    return weft_transfer_copy(post->runner, lane_of(post), WEFT_STORE, place, &copy);
}

static weft_status trade_wave(const weft_post *post, const weft_parcel *const parcels[2])
{
    const weft_runner *runner = post->runner;
    const weft_copy_lane *lane = lane_of(post);
    const weft_parcel *sent = parcels[SENT];
    if (sent && sent->operand == WEFT_D)
        WEFT_TRY(
            weft_stream_wait(lane->stream, runner->workers->slots[WEFT_D][sent->slot].released));
    if (sent && sent == parcels[RECEIVED])
        return add_own_sum(post, sent);
    parcel_end ends[2] = {{.is_direct = true}, {.is_direct = true}};
    for (int way = 0; way < 2; way++)
        if (parcels[way])
            describe_end(post, parcels[way], way, &ends[way]);
    if (!ends[SENT].is_direct)
        WEFT_TRY(weft_transfer_copy(runner, lane, WEFT_FETCH, ends[SENT].place, &ends[SENT].copy));
    char *const messages[] = {ends[RECEIVED].message, ends[SENT].message};
    WEFT_TRY(runner->carrier.carry(runner->carrier.state, parcels, messages, lane->stream));
    if (ends[RECEIVED].is_direct)
        return WEFT_SUCCESS;
    return weft_transfer_copy(runner, lane, WEFT_STORE, ends[RECEIVED].place, &ends[RECEIVED].copy);
}

weft_status weft_post_trade(weft_post *post, int32_t round)
{
    const weft_manifest *manifest = &post->runner->manifest;
    while (post->done < manifest->count && manifest->parcels[post->done].round <= round) {
        const weft_parcel *first = &manifest->parcels[post->done];
        const weft_parcel *wave[2] = {NULL, NULL};
        for (const weft_parcel *parcel = first;
             post->done < manifest->count && !weft_parcel_compare(first, parcel);
             parcel++, post->done++) {
            wave[RECEIVED] = parcel->receiver == manifest->rank ? parcel : wave[RECEIVED];
            wave[SENT] = parcel->sender == manifest->rank ? parcel : wave[SENT];
        }
        WEFT_TRY(trade_wave(post, wave));
    }
    return WEFT_SUCCESS;
}
