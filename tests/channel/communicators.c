/* A communicator frees its duplicate of the application's, on all ranks or on none. */
#include "ranks/rig.h"

static int count_freeing(MPI_Comm comm, int key, void *count, void *extra)
{
    (void)comm;
    (void)key;
    (void)extra;
    ++*(int *)count;
    return MPI_SUCCESS;
}

/* A communicator whose duplicates add one to `count` when they are freed. */
static MPI_Comm open_counted(int *count)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, count_freeing, &key, NULL);
    MPI_Comm_set_attr(comm, key, count);
    MPI_Comm_free_keyval(&key);
    return comm;
}

static void each_is_freed(void **state)
{
    (void)state;
    static int count;
    weft_context *context = test_context(1);
    MPI_Comm comm = open_counted(&count);
    for (int round = 0; round < 50; round++) {
        weft_communicator *communicator = NULL;
        assert_ok(weft_communicator_create(context, 0, comm, NULL, &communicator));
        weft_communicator_destroy(communicator);
        assert_int_equal(count, round + 1);
    }
    MPI_Comm_free(&comm);
    weft_context_destroy(context);
}

/* MPI could deliver the message on a later communicator. */
static void one_with_a_message_left_is_kept(void **state)
{
    (void)state;
    static int count;
    MPI_Comm comm = open_counted(&count);
    rig rig = rig_open_with(test_context(1), comm, NULL);
    if (rig.rank < 2) {
        uint64_t word = 0;
        region data = {.data = &word, .bytes = sizeof word, .kind = WEFT_MEMORY_HOST};
        weft_channel *channel = rig_connect(&rig, WEFT_PATH_MPI, data, false);
        if (rig.rank == 0)
            assert_ok(rig_move(&rig, channel, data, NULL));
        weft_channel_destroy(channel);
    }
    rig_close(&rig);
    assert_int_equal(count, 0);
    MPI_Comm_free(&comm);
}

CONFORMANCE_GROUP("communicators", GROUP_MPI, cmocka_unit_test(each_is_freed),
                  cmocka_unit_test(one_with_a_message_left_is_kept))
