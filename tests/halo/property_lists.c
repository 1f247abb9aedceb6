/* Random index lists, and the same as global ids, against a gather from the owners. */
#include "halo/model.h"

enum { MAX_OWNED = 1500, MAX_GHOSTS = 3000 };

/* A rank's array has its owned elements and its ghosts, in the order of `places`. */
typedef struct part {
    int owned, ghosts;
    int64_t places[MAX_OWNED + MAX_GHOSTS];
    int owner[MAX_GHOSTS], source[MAX_GHOSTS]; /* of each ghost: a rank, and its nth element */
} part;

typedef struct list_example {
    example base;
    part parts[MAX_RANKS];
} list_example;

static bool gather(const example *base, const weft_halo_call_options *call, size_t field,
                   const int64_t index[], total *sum)
{
    (void)field;
    const part *parts = ((const list_example *)base)->parts;
    const part *own = &parts[base->rig->rank];
    int nth = 0;
    while (own->places[nth] != index[0])
        nth++;
    int ghost = nth - own->owned;
    if ((ghost >= 0) == (call->operation == WEFT_HALO_REVERSE))
        return false;
    if (ghost >= 0) {
        total_add(sum, own->owner[ghost], 1, &parts[own->owner[ghost]].places[own->source[ghost]]);
        return true;
    }
    total_add(sum, base->rig->rank, 1, index);
    for (int rank = 0; rank < base->rig->count; rank++)
        for (int i = 0; i < parts[rank].ghosts; i++)
            if (parts[rank].owner[i] == base->rig->rank && parts[rank].source[i] == nth)
                total_add(sum, rank, 1, &parts[rank].places[parts[rank].owned + i]);
    return true;
}

/* Ghosts may repeat, and may be the rank's own. They come in runs, as in a real mesh. */
static void draw_parts(list_example *test, bool shuffles)
{
    example *base = &test->base;
    uint64_t scale = example_draw(base, 4) ? 50 : 1;
    for (int rank = 0; rank < base->rig->count; rank++)
        test->parts[rank].owned =
            rank && !example_draw(base, 5) ? 0 : 1 + (int)example_draw(base, MAX_OWNED / scale);
    for (part *its = test->parts; its < test->parts + base->rig->count; its++) {
        its->ghosts = example_draw(base, 5) ? (int)example_draw(base, MAX_GHOSTS / scale) : 0;
        for (int i = 0, owner = 0; i < its->ghosts; i++) {
            if (!i || !example_draw(base, 1 + (uint64_t)its->ghosts / 3))
                owner = (int)example_draw(base, (uint64_t)base->rig->count);
            its->owner[i] = test->parts[owner].owned ? owner : 0;
            its->source[i] = (int)example_draw(base, (uint64_t)test->parts[its->owner[i]].owned);
        }
        for (int i = 0; i < its->owned + its->ghosts; i++) {
            uint64_t other = shuffles ? example_draw(base, (uint64_t)i + 1) : (uint64_t)i;
            its->places[i] = its->places[other];
            its->places[other] = i;
        }
    }
}

/* The peers come in descending order, behind one that is no rank. */
static weft_status create_lists(list_example *test)
{
    static int64_t sent[1 + MAX_RANKS * MAX_GHOSTS];
    static int64_t received[1 + MAX_GHOSTS];
    const rig *rig = test->base.rig;
    const part *own = &test->parts[rig->rank];
    int peers[1 + MAX_RANKS] = {MPI_PROC_NULL};
    size_t send_counts[1 + MAX_RANKS] = {1};
    size_t receive_counts[1 + MAX_RANKS] = {1};
    for (int i = 1, sends = 1, receives = 1; i <= rig->count; i++) {
        const part *other = &test->parts[peers[i] = rig->count - i];
        for (int ghost = 0; ghost < other->ghosts; ghost++)
            if (other->owner[ghost] == rig->rank) {
                sent[sends++] = own->places[other->source[ghost]];
                send_counts[i]++;
            }
        for (int ghost = 0; ghost < own->ghosts; ghost++)
            if (own->owner[ghost] == peers[i]) {
                received[receives++] = own->places[own->owned + ghost];
                receive_counts[i]++;
            }
    }
    weft_halo_lists_options options = {.size = sizeof options,
                                       .peers = peers,
                                       .peer_count = 1 + (size_t)rig->count,
                                       .send_indices = sent,
                                       .receive_indices = received,
                                       .send_counts = send_counts,
                                       .receive_counts = receive_counts,
                                       .fields = test->base.fields,
                                       .field_count = test->base.field_count,
                                       .memory = test->base.memory,
                                       .path = test->base.path};
    return weft_halo_create_lists(rig->communicator, &options, &test->base.halo);
}

/* An odd factor scatters the ids over all 64 bits, and keeps them distinct. */
static weft_status create_ids(list_example *test)
{
    static int64_t ids[MAX_OWNED + MAX_GHOSTS];
    const rig *rig = test->base.rig;
    const part *own = &test->parts[rig->rank];
    uint64_t factor = example_draw(&test->base, 2) ? 1 : test_random(&test->base.state) | 1;
    for (int i = 0; i < own->owned + own->ghosts; i++) {
        int ghost = i - own->owned;
        int number = ghost < 0 ? rig->rank * MAX_OWNED + i
                               : own->owner[ghost] * MAX_OWNED + own->source[ghost];
        ids[i] = (int64_t)((uint64_t)(number - 7) * factor);
    }
    weft_halo_ids_options options = {.size = sizeof options,
                                     .owned_ids = ids,
                                     .owned_count = (size_t)own->owned,
                                     .ghost_ids = ids + own->owned,
                                     .ghost_count = (size_t)own->ghosts,
                                     .fields = test->base.fields,
                                     .field_count = test->base.field_count,
                                     .memory = test->base.memory,
                                     .path = test->base.path};
    return weft_halo_create_ids(rig->communicator, &options, &test->base.halo);
}

static void run_example(const rig *rig, uint64_t seed)
{
    static list_example test;
    test.base = example_begin(rig, seed);
    test.base.oracle = gather;
    bool has_ids = seed % 2;
    draw_parts(&test, !has_ids && example_draw(&test.base, 2));
    const part *own = &test.parts[rig->rank];
    for (size_t i = 0; i < test.base.field_count; i++) {
        test.base.arrays[i] = (array){.axes = 1, .length = {own->owned + own->ghosts}};
        example_lay_out(&test.base, i, WEFT_ORDER_C);
    }
    assert_ok(has_ids ? create_ids(&test) : create_lists(&test));
    example_run(&test.base);
}

static void lists_agree_with_a_gather_from_the_owners(void **state)
{
    (void)state;
    for_each_example(4, run_example);
}

CONFORMANCE_GROUP("halo-property", GROUP_MPI,
                  cmocka_unit_test(lists_agree_with_a_gather_from_the_owners))
