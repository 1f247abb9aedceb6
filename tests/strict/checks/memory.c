/* Who may touch which memory. */
#include "backend/halo.h"
#include "backend/tensor.h"
#include "strict/checks/scene.h"

#include <mpi.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEVICE WEFT_MEMORY_DEVICE
#define PINNED WEFT_MEMORY_PINNED

static bool enable_peer(int ordinal, int peer)
{
    bool possible = false;
    assert_done(devices->enable_peer(ordinal, peer, &possible));
    return possible;
}

static void the_host_reads_device_memory(void)
{
    (void)*(volatile char *)new_memory(DEVICE, 3);
}

static void write_byte(void *address)
{
    *(volatile char *)address = 1;
}

static void a_host_function_writes_device_memory(void)
{
    weft_native stream = new_stream(0);
    assert_done(streams->call(stream, write_byte, new_memory(DEVICE, 0), 0));
    finish(stream);
}

static void mpi_sends_device_memory(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Init(NULL, NULL);
    MPI_Isend(new_memory(DEVICE, 0), BYTES, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
}

static void mpi_receives_into_device_memory(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Init(NULL, NULL);
    MPI_Irecv(new_memory(DEVICE, 0), BYTES, MPI_BYTE, 0, 0, MPI_COMM_SELF, &request);
}

static void mpi_reduces_device_memory(void)
{
    char sum[BYTES];
    MPI_Init(NULL, NULL);
    MPI_Allreduce(new_memory(DEVICE, 0), sum, BYTES, MPI_BYTE, MPI_BOR, MPI_COMM_SELF);
}

static void a_kernel_uses_a_peer_without_access(void)
{
    touch(0, new_memory(DEVICE, 1), 1);
}

static void a_kernel_uses_access_backwards(void)
{
    assert_true(enable_peer(0, 1));
    touch(1, new_memory(DEVICE, 0), 1);
}

static void a_kernel_uses_its_peers_peer(void)
{
    assert_true(enable_peer(0, 1) && enable_peer(1, 2));
    assert_false(enable_peer(0, 2));
    touch(0, new_memory(DEVICE, 2), 1);
}

static void a_kernel_uses_its_neighbour(void)
{
    enable_peer(0, 1);
    touch(0, new_memory(DEVICE, 1), 1);
}

static void the_last_of_32_devices_has_peers(void)
{
    bool possible = false;
    assert_true(enable_peer(0, 31));
    touch(0, new_memory(DEVICE, 31), BYTES);
    assert_refused(devices->enable_peer(0, 32, &possible), "no device 32");
}

static void rows_are_copied_between_strangers(void)
{
    weft_native stream = new_stream(0);
    weft_rows rows = {new_memory(DEVICE, 1), new_memory(DEVICE, 0), 8, 2, 16, 16};
    assert_done(tensor->copy_rows(&rows, stream));
    finish(stream);
}

static void a_strided_copy_ends_too_late(void)
{
    weft_native stream = new_stream(0);
    weft_copy copy = {.type = WEFT_TYPE_F32,
                      .source = new_memory(DEVICE, 0),
                      .target = new_memory(DEVICE, 0),
                      .nest = {1, {{.extent = BYTES / 8 + 1, .stride = {1, 2}}}}};
    assert_done(tensor->copy(&copy, stream));
    finish(stream);
}

static void a_halo_table_is_in_pageable_memory(void)
{
    static const weft_box_segment segment;
    weft_native stream = new_stream(0);
    assert_done(halo->prepare(0));
    assert_done(halo->launch(&(weft_box_launch){.segments = &segment, .segment_count = 1}, stream));
    finish(stream);
}

static void a_kernel_reads_one_byte_too_many(void)
{
    touch(0, new_memory(DEVICE, 0) + 1, BYTES);
}

static void a_kernel_uses_freed_memory(void)
{
    char *memory = new_memory(DEVICE, 0);
    backend->memory->release(DEVICE, 0, memory);
    touch(0, memory, 1);
}

static void memory_is_freed_under_queued_work(void)
{
    weft_native stream = new_stream(0);
    char *memory = new_memory(DEVICE, 0);
    stall(stream);
    assert_done(memory->set(memory, 0, BYTES, stream));
    backend->memory->release(DEVICE, 0, memory);
}

static void hold_for_ever(void *argument)
{
    char **addresses = argument;
    strict_reach(addresses[0], 1);
    __atomic_store_n((char *)strict_reach(addresses[1], 1), 0, __ATOMIC_RELEASE);
    pause();
}

static void memory_is_freed_under_running_work(void)
{
    char *addresses[] = {new_memory(DEVICE, 0), new_memory(PINNED, 0)};
    strict_launch(new_stream(0).handle, hold_for_ever, addresses, sizeof addresses);
    while (__atomic_load_n(addresses[1], __ATOMIC_ACQUIRE))
        usleep(100);
    backend->memory->release(DEVICE, 0, addresses[0]);
}

static void memory_is_freed_twice(void)
{
    char *memory = new_memory(PINNED, 0);
    backend->memory->release(PINNED, 0, memory);
    backend->memory->release(PINNED, 0, memory);
}

static void fresh_and_freed_memory_is_poisoned(void)
{
    weft_native stream = new_stream(0);
    unsigned char *seen = (unsigned char *)new_memory(PINNED, 0);
    assert_int_equal(seen[BYTES - 1], STRICT_FRESH_BYTE);
    memset(seen, 0, BYTES);
    assert_done(memory->copy(seen, new_memory(DEVICE, 1), BYTES, stream));
    finish(stream);
    assert_true(seen[0] == STRICT_FRESH_BYTE && !memcmp(seen, seen + 1, BYTES - 1));
    backend->memory->release(PINNED, 0, seen);
    assert_true(seen[0] == STRICT_FREED_BYTE && !memcmp(seen, seen + 1, BYTES - 1));
}

static void the_host_writes_freed_pinned_memory(void)
{
    char *memory = new_memory(PINNED, 0);
    backend->memory->release(PINNED, 0, memory);
    memory[BYTES - 1] = 1;
    for (int i = 0; i < 100; i++)
        backend->memory->release(PINNED, 0, new_memory(PINNED, 0));
}

static char *pin_pages(void **mapped)
{
    char *pages = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_done(memory->pin(0, pages, BYTES, mapped));
    return pages;
}

static void a_kernel_uses_the_hosts_address_of_pinned_pages(void)
{
    void *mapped = NULL;
    char *pages = pin_pages(&mapped);
    touch(1, mapped, BYTES);
    assert_refused(memory->pin(0, pages + 8, 8, &mapped), "not all pageable");
    touch(0, pages, 1);
}

static void pinned_pages_are_unmapped(void)
{
    void *mapped = NULL;
    char *pages = pin_pages(&mapped);
    munmap(pages, BYTES);
    backend->memory->unpin(0, pages);
}

static void the_middle_of_an_allocation_is_exported(void)
{
    weft_share_handle handle;
    assert_refused(sharing->export_memory(0, new_memory(PINNED, 0), &handle), "did not allocate");
    backend->sharing->export_memory(0, new_memory(DEVICE, 0) + 256, &handle);
}

/* A child plays the other process, and never closes what it opens. */
static void memory_is_freed_while_a_peer_has_it_open(void)
{
    char *memory = new_memory(DEVICE, 0);
    weft_share_handle handle;
    void *base = NULL;
    assert_done(sharing->export_memory(0, memory, &handle));
    assert_refused(sharing->import_memory(0, &handle, &base), "own");
    if (fork() == 0) {
        assert_refused(sharing->import_memory(2, &handle, &base), "not peers");
        _exit(backend->sharing->import_memory(1, &handle, &base) != WEFT_SUCCESS);
    }
    wait(NULL);
    backend->memory->release(DEVICE, 0, memory);
}

static void a_program_ends_with_leaks(void)
{
    void *mapped = NULL;
    pin_pages(&mapped);
    new_memory(DEVICE, 0);
    new_memory(DEVICE, 1);
    new_memory(PINNED, 0);
    new_stream(0);
    new_event(0);
    exit(EXIT_SUCCESS);
}

#define PARTIAL "WEFT_STRICT_PEERS=partial"

const scene MEMORY_SCENES[] = {
    SCENE(the_host_reads_device_memory, NULL, "an address of device 3"),
    SCENE(a_host_function_writes_device_memory, NULL, "the host touched"),
    SCENE(mpi_sends_device_memory, NULL, "MPI_Isend was given the device memory"),
    SCENE(mpi_receives_into_device_memory, NULL, "MPI_Irecv was given the device memory"),
    SCENE(mpi_reduces_device_memory, NULL, "the host touched"),
    SCENE(a_kernel_uses_a_peer_without_access, NULL, "peer access not turned on"),
    SCENE(a_kernel_uses_access_backwards, NULL, "peer access not turned on"),
    SCENE(a_kernel_uses_its_peers_peer, PARTIAL, "of device 2, which is not its peer"),
    SCENE(a_kernel_uses_its_neighbour, PARTIAL, NULL),
    SCENE(a_kernel_uses_its_neighbour, "WEFT_STRICT_PEERS=none", "not its peer"),
    SCENE(the_last_of_32_devices_has_peers, "WEFT_STRICT_DEVICES=32", NULL),
    SCENE(the_last_of_32_devices_has_peers, "WEFT_STRICT_DEVICES=33", "give 1 to 32"),
    SCENE(rows_are_copied_between_strangers, "WEFT_STRICT_PEERS=none", "not its peer"),
    SCENE(a_strided_copy_ends_too_late, NULL, "the strided copy: 1028 bytes"),
    SCENE(a_halo_table_is_in_pageable_memory, NULL, "pageable or freed"),
    SCENE(a_kernel_reads_one_byte_too_many, NULL, "leave the 1024 bytes"),
    SCENE(a_kernel_uses_freed_memory, NULL, "pageable or freed"),
    SCENE(memory_is_freed_under_queued_work, NULL, "freed"),
    SCENE(memory_is_freed_under_running_work, NULL, "running work uses"),
    SCENE(memory_is_freed_twice, NULL, "no such memory"),
    SCENE(fresh_and_freed_memory_is_poisoned, NULL, NULL),
    SCENE(the_host_writes_freed_pinned_memory, NULL, "written after it was freed"),
    SCENE(a_kernel_uses_the_hosts_address_of_pinned_pages, NULL, "by the host's address"),
    SCENE(pinned_pages_are_unmapped, NULL, "unmapped while it was pinned"),
    SCENE(the_middle_of_an_allocation_is_exported, NULL, "not the base"),
    SCENE(memory_is_freed_while_a_peer_has_it_open, PARTIAL, "still has"),
    SCENE(a_program_ends_with_leaks, NULL,
          "leaked 2 device allocations, 1 pinned allocation, 1 pinned range, 1 stream, 1 event"),
    {NULL, NULL, NULL, NULL},
};
