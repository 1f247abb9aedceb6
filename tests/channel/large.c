/* Sizes past 32 bits. On the CPU back end these need up to 11 GiB of memory. */
#include "channel/ring.h"
#include "kernels/table.h"

#include <unistd.h>

#define GIB ((uint64_t)1 << 30)

static void need_memory(uint64_t bytes)
{
    if (!backend_has_gpu() &&
        (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) < bytes + 4 * GIB)
        skip_because("this machine has too little memory");
}

static void send_large(const rig *rig, weft_path path, region space, uint64_t bytes, bool registers)
{
    static uint64_t seed = 1;
    region data = rig_part(space, 0, bytes);
    region guard = rig_part(space, bytes, 64);
    weft_channel *channel = rig_connect(rig, path, data, registers);
    assert_true(rig_route(channel).buffer_bytes <= 16 << 20);
    rig_fill(rig, guard, 0);
    seed++;
    if (!rig->rank)
        rig_fill(rig, data, seed);
    assert_ok(rig_move(rig, channel, data, rig->stream));
    if (rig->rank)
        rig_expect(data, seed);
    rig_expect(guard, 0);
    weft_channel_destroy(channel);
}

static void sizes_past_32_bits_arrive_whole(void **state)
{
    (void)state;
    need_memory(8 * GIB);
    rig rig = rig_open();
    region space = rig_allocate(&rig, WEFT_MEMORY_DEVICE, 4 * GIB + 72);
    for (weft_path path = WEFT_PATH_IPC; weft_path_name(path); path++) {
        if (!rig_has_path(&rig, path, space.kind, space.kind))
            continue;
        send_large(&rig, path, space, 2 * GIB, false);
        send_large(&rig, path, space, 4 * GIB + 8, true);
    }
    rig_close(&rig);
}

static void gigabytes_go_round_in_one_group(void **state)
{
    (void)state;
    need_memory(10 * GIB);
    rig rig = rig_open();
    region out = rig_allocate(&rig, WEFT_MEMORY_DEVICE, GIB);
    region in = rig_allocate(&rig, WEFT_MEMORY_DEVICE, GIB);
    for (weft_path path = WEFT_PATH_IPC; weft_path_name(path); path++)
        if (rig_has_path(&rig, path, out.kind, in.kind))
            pass_round_ring(&rig, path, out, in, rig.stream);
    rig_close(&rig);
}

__attribute__((constructor)) static void register_ring(void)
{
    static const struct CMUnitTest tests[] = {cmocka_unit_test(gigabytes_go_round_in_one_group)};
    conformance_register("channel-large-ring", GROUP_MPI, tests, 1);
}

CONFORMANCE_GROUP("channel-large", GROUP_MPI, cmocka_unit_test(sizes_past_32_bits_arrive_whole),
                  cmocka_unit_test(gigabytes_go_round_in_one_group))
