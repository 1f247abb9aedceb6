#include "ranks/rig.h"

#include "kernels/kernels.h"

static bool are_all_peers(const weft_context *context, MPI_Comm comm, int count)
{
    weft_device_info own = WEFT_INIT(weft_device_info);
    assert_ok(weft_context_get_device_info(context, 0, &own));
    int ordinals[WEFT_MAX_DEVICES];
    MPI_Allgather(&own.ordinal, 1, MPI_INT, ordinals, 1, MPI_INT, comm);
    weft_context_options options = WEFT_INIT(weft_context_options);
    options.backend = test_backend();
    options.devices = ordinals;
    options.device_count = (size_t)count;
    weft_context *all = NULL;
    assert_ok(weft_context_create(&options, &all));
    bool possible = true;
    for (int pair = 0; possible && pair < count * count; pair++)
        assert_ok(weft_context_enable_peer_access(all, pair / count, pair % count, &possible));
    weft_context_destroy(all);
    return possible;
}

rig rig_open_with(weft_context *context, MPI_Comm comm, const weft_communicator_options *options)
{
    rig made = {.context = context, .info = WEFT_INIT(weft_communicator_info)};
    assert_ok(weft_communicator_create(context, 0, comm, options, &made.communicator));
    assert_ok(weft_communicator_get_info(made.communicator, &made.info));
    assert_ok(kernels_preload(context, 0));
    made.stream = test_stream(context, 0);
    made.rank = made.info.rank;
    made.count = made.info.rank_count;
    made.all_peers = !test_machine_is("hidden") && are_all_peers(context, comm, made.count);
    return made;
}

rig rig_open_memops(bool memops)
{
    weft_communicator_options options = WEFT_INIT(weft_communicator_options);
    options.time_sliced = memops ? WEFT_OVERRIDE_YES : WEFT_OVERRIDE_NONE;
    return rig_open_with(test_context(1), MPI_COMM_WORLD, &options);
}

/* Starting the device, or NCCL, may take longer than a short timeout, so that is set afterwards. */
rig rig_open_with_timeout(double seconds, bool memops)
{
    weft_communicator_options options = WEFT_INIT(weft_communicator_options);
    options.time_sliced = memops ? WEFT_OVERRIDE_YES : WEFT_OVERRIDE_NO;
    rig made = rig_open_with(test_context(1), MPI_COMM_WORLD, &options);
    MPI_Barrier(MPI_COMM_WORLD);
    assert_ok(weft_context_set_timeout(made.context, seconds));
    return made;
}

rig rig_open(void)
{
    return rig_open_memops(false);
}

void rig_close(rig *rig)
{
    weft_stream_destroy(rig->stream);
    weft_communicator_destroy(rig->communicator);
    weft_context_destroy(rig->context);
}

bool rig_has_path(const rig *rig, weft_path path, weft_memory_kind one, weft_memory_kind other)
{
    int on_device = (one == WEFT_MEMORY_DEVICE) + (other == WEFT_MEMORY_DEVICE);
    bool one_node = rig->info.node_rank_count == rig->count;
    if (path == WEFT_PATH_IPC || path == WEFT_PATH_IPC_HOST)
        return one_node && on_device == 2 && rig->all_peers && test_has(TEST_SHARING) &&
               test_has(path == WEFT_PATH_IPC ? TEST_TRANSFER_KERNEL : TEST_PINNING);
    if (path == WEFT_PATH_NCCL)
        return rig_tests_nccl() && on_device == 2;
    if (rig_tests_nccl() && (path == WEFT_PATH_STAGED || path == WEFT_PATH_AUTO))
        return path == WEFT_PATH_AUTO && on_device != 1;
    if (path == WEFT_PATH_MPI)
        return !on_device || rig->info.gpu_aware_mpi;
    return path != WEFT_PATH_SHM || (one_node && (!on_device || test_has(TEST_PINNING)));
}

weft_path rig_path_near(const rig *rig, weft_path path)
{
    while (!rig_has_path(rig, path, WEFT_MEMORY_DEVICE, WEFT_MEMORY_DEVICE))
        path++;
    return path;
}

region rig_allocate(const rig *rig, weft_memory_kind kind, uint64_t bytes)
{
    return (region){test_allocate(rig->context, kind, 0, bytes), bytes, kind, rig->stream};
}

void rig_free(const rig *rig, region freed)
{
    assert_ok(weft_memory_free(rig->context, freed.data));
}

region rig_part(region whole, uint64_t offset, uint64_t bytes)
{
    return (region){(char *)whole.data + offset, bytes, whole.kind, whole.stream};
}

void rig_settle(const rig *rig)
{
    assert_ok(weft_stream_synchronize(rig->stream));
}

void rig_fill(const rig *rig, region target, uint64_t seed)
{
    assert_ok(pattern_fill(target, (pattern){.seed = seed}));
    rig_settle(rig);
}

void rig_expect(region found, uint64_t seed)
{
    verdict verdict = {0};
    assert_ok(pattern_check(found, (pattern){.seed = seed}, &verdict));
    if (verdict.wrong)
        fail_msg("seed %llu, at byte %llu of %llu: %s", (unsigned long long)seed,
                 (unsigned long long)verdict.offset, (unsigned long long)found.bytes,
                 verdict.detail);
}

weft_channel_options rig_end(weft_direction direction, int peer, weft_path path, region data,
                             bool registers)
{
    weft_channel_options options = WEFT_INIT(weft_channel_options);
    options.direction = direction;
    options.peer = peer;
    options.bytes = data.bytes;
    options.memory = data.kind;
    options.path = path;
    options.buffer = registers ? data.data : NULL;
    return options;
}

weft_channel *rig_connect(const rig *rig, weft_path path, region data, bool registers)
{
    weft_channel_options options = rig_end(rig->rank ? WEFT_DIRECTION_RECEIVE : WEFT_DIRECTION_SEND,
                                           1 - rig->rank, path, data, registers);
    weft_channel *channel = NULL;
    assert_ok(weft_channel_create(rig->communicator, &options, 1, &channel));
    if (path != WEFT_PATH_AUTO)
        assert_int_equal(rig_route(channel).path, path);
    return channel;
}

weft_status rig_move(const rig *rig, weft_channel *channel, region data, weft_stream *stream)
{
    return rig->rank ? weft_channel_receive(channel, data.data, stream)
                     : weft_channel_send(channel, data.data, stream);
}

weft_route rig_route(const weft_channel *channel)
{
    weft_route route = WEFT_INIT(weft_route);
    assert_ok(weft_channel_get_route(channel, &route));
    return route;
}
