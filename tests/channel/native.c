#include "kernels/table.h"
#include "ranks/rig.h"

#include <unistd.h>

static void memory_that_ipc_cannot_open_still_arrives(void **state)
{
    (void)state;
    const test_kernels *kernels = backend_kernels();
    if (!kernels->unshareable_kinds)
        skip_because("this back end has no allocator that IPC can't open");
    rig rig = rig_open();
    for (int kind = 0; kind < kernels->unshareable_kinds; kind++) {
        region data = {kernels->allocate_unshareable(kind), 300000, WEFT_MEMORY_DEVICE, rig.stream};
        assert_non_null(data.data);
        FOR_EACH_PATH(path)
        {
            if (!rig_has_path(&rig, path, data.kind, data.kind))
                continue;
            weft_channel *channel = rig_connect(&rig, path, data, true);
            if (rig.rank && path == WEFT_PATH_IPC)
                assert_non_null(strstr(rig_route(channel).reason, "can't map the buffer"));
            rig_fill(&rig, data, rig.rank ? 0 : path + 1);
            assert_ok(rig_move(&rig, channel, data, rig.stream));
            rig_expect(data, path + 1);
            weft_channel_destroy(channel);
        }
    }
    rig_close(&rig);
}

static void a_stalled_runtime_does_not_stop_a_transfer(void **state)
{
    (void)state;
    if (!backend_kernels()->stall)
        skip_because("no call stalls this back end's runtime");
    rig rig = rig_open();
    region data = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 40 << 20);
    for (weft_path path = WEFT_PATH_STAGED; path > WEFT_PATH_AUTO; path--) {
        if (!rig_has_path(&rig, path, data.kind, data.kind))
            continue;
        weft_channel *channel = rig_connect(&rig, path, data, true);
        rig_fill(&rig, data, rig.rank ? 0 : path);
        if (!rig.rank)
            usleep(50000);
        assert_ok(rig_move(&rig, channel, data, rig.stream));
        assert_true(backend_kernels()->stall());
        rig_expect(data, path);
        weft_channel_destroy(channel);
    }
    rig_close(&rig);
}

/* UCX keeps the first two buffers mapped in the peer after they are freed. */
static void ipc_opens_where_mpi_has_stale_mappings(void **state)
{
    (void)state;
    rig rig = rig_open();
    if (!backend_kernels()->only_gpus || !rig.info.gpu_aware_mpi) {
        rig_close(&rig);
        skip_because("it needs an MPI that takes a GPU's memory");
    }
    for (int bytes = 8; bytes < 8 << 20; bytes *= 16) {
        region out = rig_allocate(&rig, WEFT_MEMORY_DEVICE, (uint64_t)bytes);
        region in = rig_allocate(&rig, WEFT_MEMORY_DEVICE, (uint64_t)bytes);
        weft_channel *channel = rig_connect(&rig, WEFT_PATH_IPC, in, true);
        rig_fill(&rig, in, rig.rank ? 0 : (uint64_t)bytes);
        assert_ok(rig_move(&rig, channel, in, NULL));
        rig_expect(in, (uint64_t)bytes);
        weft_channel_destroy(channel);
        MPI_Sendrecv(out.data, bytes, MPI_BYTE, 1 - rig.rank, 0, in.data, bytes, MPI_BYTE,
                     1 - rig.rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        rig_free(&rig, out);
        rig_free(&rig, in);
    }
    rig_close(&rig);
}

CONFORMANCE_GROUP("channel-memory", GROUP_MPI,
                  cmocka_unit_test(memory_that_ipc_cannot_open_still_arrives),
                  cmocka_unit_test(ipc_opens_where_mpi_has_stale_mappings),
                  cmocka_unit_test(a_stalled_runtime_does_not_stop_a_transfer))
