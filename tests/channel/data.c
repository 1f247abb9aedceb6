/* Every byte arrives and no other is touched: for each path, kind of memory and way of calling. */
#include "ranks/rig.h"

enum { GUARD = 64, GUARD_SEED = 99 };

typedef struct shape {
    uint64_t bytes;
    uint64_t skews[2]; /* of the sender's address, and of the receiver's */
} shape;

/* The last one goes round every ring, and ends in a short chunk. */
static const shape SHAPES[] = {
    {0, {0, 0}},      {1, {0, 0}},        {120, {7, 2}},           {4099, {1, 3}},
    {65537, {5, 21}}, {1000003, {4, 16}}, {(17 << 20) + 8, {8, 0}}};

typedef enum call_form { IN_STREAM, BLOCKING, STARTED, FORM_COUNT } call_form;

static void move(const rig *rig, weft_channel *channel, region data, call_form form)
{
    if (form != STARTED) {
        assert_ok(rig_move(rig, channel, data, form == IN_STREAM ? rig->stream : NULL));
        rig_settle(rig);
        return;
    }
    assert_ok(weft_channel_start(channel, data.data));
    for (bool done = false; !done;)
        assert_ok(weft_channel_test(channel, &done));
}

static void try_shape(const rig *rig, weft_path path, region space, const shape *shape,
                      bool registers)
{
    static uint64_t seed = GUARD_SEED;
    uint64_t start = GUARD + shape->skews[rig->rank];
    region before = rig_part(space, 0, start);
    region data = rig_part(space, start, shape->bytes);
    region after = rig_part(space, start + shape->bytes, GUARD);
    weft_channel *channel = rig_connect(rig, path, data, registers);
    rig_fill(rig, before, GUARD_SEED);
    rig_fill(rig, after, GUARD_SEED);
    for (call_form form = IN_STREAM; form < FORM_COUNT; form++) {
        seed++;
        rig_fill(rig, data, rig->rank ? 0 : seed);
        move(rig, channel, data, form);
        rig_expect(data, seed);
    }
    rig_expect(before, GUARD_SEED);
    rig_expect(after, GUARD_SEED);
    weft_channel_destroy(channel);
}

static void try_kinds(const rig *rig, weft_memory_kind from, weft_memory_kind to)
{
    region space = rig_allocate(rig, rig->rank ? to : from, 18 << 20);
    FOR_EACH_PATH(path)
    {
        bool can_be_zero_copy = from == to && path < WEFT_PATH_MPI;
        for (size_t i = 0; i < sizeof SHAPES / sizeof *SHAPES; i++)
            for (int registers = 0; registers <= can_be_zero_copy; registers++)
                if (rig_has_path(rig, path, from, to))
                    try_shape(rig, path, space, &SHAPES[i], registers);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    rig_free(rig, space);
}

static void try_all(bool sender_memops, bool receiver_memops, bool with_host)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    rig rig = rig_open_memops(rank ? receiver_memops : sender_memops);
    try_kinds(&rig, WEFT_MEMORY_DEVICE, WEFT_MEMORY_DEVICE);
    if (with_host) {
        try_kinds(&rig, WEFT_MEMORY_HOST, WEFT_MEMORY_HOST);
        try_kinds(&rig, WEFT_MEMORY_DEVICE, WEFT_MEMORY_HOST);
        try_kinds(&rig, WEFT_MEMORY_PINNED, WEFT_MEMORY_DEVICE);
    }
    rig_close(&rig);
}

static void delivers_on_every_path(void **state)
{
    (void)state;
    try_all(false, false, true);
}

static void delivers_without_polling_kernels(void **state)
{
    (void)state;
    try_all(true, true, true);
}

static void delivers_when_only_one_end_polls(void **state)
{
    (void)state;
    try_all(true, false, false);
}

CONFORMANCE_GROUP("channel", GROUP_MPI, cmocka_unit_test(delivers_on_every_path),
                  cmocka_unit_test(delivers_without_polling_kernels),
                  cmocka_unit_test(delivers_when_only_one_end_polls))
