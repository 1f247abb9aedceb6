/* Mistakes are refused at both ends, and leave the communicator usable. */
#include "ranks/rig.h"

static weft_channel_options plain_end(const rig *rig)
{
    return rig_end(rig->rank ? WEFT_DIRECTION_RECEIVE : WEFT_DIRECTION_SEND, 1 - rig->rank,
                   WEFT_PATH_AUTO, (region){.bytes = 64, .kind = WEFT_MEMORY_DEVICE}, false);
}

/* Rank 1 asks for `odd`, and rank 0 for a plain end. */
static void expect_refusal(const rig *rig, weft_channel_options odd, weft_status status,
                           const char *text)
{
    weft_channel_options options = rig->rank ? odd : plain_end(rig);
    weft_channel *channel = NULL;
    assert_fails(weft_channel_create(rig->communicator, &options, 1, &channel), status, text);
    assert_null(channel);
}

static void ends_that_disagree_both_fail(void **state)
{
    (void)state;
    rig rig = rig_open();
    weft_channel_options odd = plain_end(&rig);
    odd.bytes = 65;
    expect_refusal(&rig, odd, WEFT_ERROR_MISMATCH, "rank 0 sends 64 bytes, but rank 1 expects 65");
    odd.bytes = UINT64_MAX;
    expect_refusal(&rig, odd, WEFT_ERROR_INVALID, "past the limit");
    odd = plain_end(&rig);
    odd.path = WEFT_PATH_STAGED;
    expect_refusal(&rig, odd, WEFT_ERROR_MISMATCH, "path auto, but rank 1 for staged");
    odd = plain_end(&rig);
    odd.direction = WEFT_DIRECTION_SEND;
    expect_refusal(&rig, odd, WEFT_ERROR_MISMATCH, "1 sending and 0 receiving");
    odd.direction = 0;
    expect_refusal(&rig, odd, WEFT_ERROR_INVALID, "direction is 0");
    weft_channel_destroy(rig_connect(&rig, WEFT_PATH_AUTO, (region){.bytes = 8}, false));

    weft_channel *channel = NULL;
    odd = plain_end(&rig);
    odd.peer = rig.rank;
    assert_fails(weft_channel_create(rig.communicator, &odd, 1, &channel), WEFT_ERROR_INVALID,
                 "create both ends in one call");
    rig_close(&rig);
}

/* The peer must hear of these too, although the options can't be read as they should be. */
static void too_many_ends_or_no_size_fail_at_both_ends(void **state)
{
    (void)state;
    enum { TOO_MANY = WEFT_CHANNEL_MAX_GROUP + 1 };
    static weft_channel_options ends[TOO_MANY];
    static weft_channel *channels[TOO_MANY];
    rig rig = rig_open();
    for (size_t i = 0; i < TOO_MANY; i++)
        ends[i] = plain_end(&rig);
    assert_fails(weft_channel_create(rig.communicator, ends, rig.rank ? TOO_MANY : 1, channels),
                 WEFT_ERROR_INVALID, "2049 channels");
    assert_fails(weft_channel_create(rig.communicator, ends, 1, rig.rank ? NULL : channels),
                 WEFT_ERROR_INVALID, "channels is NULL");
    for (int i = 1; i >= 0; i--) {
        ends[i].size = rig.rank ? 0 : sizeof *ends;
        assert_fails(weft_channel_create(rig.communicator, ends, 2, channels), WEFT_ERROR_INVALID,
                     "size is 0");
    }
    weft_channel_destroy(rig_connect(&rig, WEFT_PATH_AUTO, (region){.bytes = 8}, false));
    rig_close(&rig);
}

static void bad_calls_change_nothing(void **state)
{
    (void)state;
    rig rig = rig_open();
    region data = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 512);
    region host = rig_allocate(&rig, WEFT_MEMORY_HOST, 512);
    weft_channel *channel = rig_connect(&rig, rig_path_near(&rig, WEFT_PATH_IPC_HOST), data, true);
    const weft_status invalid = WEFT_ERROR_INVALID;
    if (rig.rank) {
        assert_fails(weft_channel_send(channel, data.data, NULL), invalid, "receiving end");
        assert_fails(weft_channel_receive(channel, host.data, NULL), invalid, "registered");
    } else {
        assert_fails(weft_channel_send(channel, NULL, NULL), invalid, "NULL");
        assert_fails(weft_channel_send(channel, host.data, NULL), invalid, "is host memory");
        if (!test_machine_is("pool")) /* where the end of a buffer is not known */
            assert_fails(weft_channel_send(channel, (char *)data.data + 1, NULL), invalid,
                         "ends after 511");
    }
    assert_fails(weft_channel_group((weft_channel *[]){channel, channel},
                                    (void *[]){data.data, data.data}, 2, NULL),
                 invalid, "twice");
    rig_fill(&rig, data, rig.rank ? 0 : 4);
    assert_ok(rig_move(&rig, channel, data, NULL));
    rig_expect(data, 4);
    weft_channel_destroy(channel);
    rig_close(&rig);
}

static void a_registered_buffer_that_was_replaced_is_refused(void **state)
{
    (void)state;
    rig rig = rig_open();
    region data = rig_allocate(&rig, WEFT_MEMORY_HOST, 1 << 20);
    weft_channel *channel = rig_connect(&rig, WEFT_PATH_SHM, data, true);
    rig_free(&rig, data);
    rig_allocate(&rig, WEFT_MEMORY_HOST, 1 << 20);
    if (rig.rank)
        assert_fails(rig_move(&rig, channel, data, NULL), WEFT_ERROR_INVALID, "has been freed");
    weft_channel_destroy(channel);
    rig_close(&rig);
}

CONFORMANCE_GROUP("channel-choice", GROUP_MPI, cmocka_unit_test(ends_that_disagree_both_fail),
                  cmocka_unit_test(too_many_ends_or_no_size_fail_at_both_ends),
                  cmocka_unit_test(bad_calls_change_nothing),
                  cmocka_unit_test(a_registered_buffer_that_was_replaced_is_refused))
