#include "faults/usage.h"

#include "conformance/conformance.h"
#include "kernels/table.h"

#include <dirent.h>
#include <inttypes.h>
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

/* The allowances are for what the C library, MPI and the GPU's runtime keep in their pools, and for
 * the last plan's links, whose memory waits until the peer has let go too. */
static const struct {
    const char *name;
    int64_t allowance;
} MEASURED[MEASURES] = {
    [HEAP_BYTES] = {"heap bytes", 2 << 20},
    [RESIDENT_BYTES] = {"resident bytes", 16 << 20},
    [DEVICE_BYTES] = {"device bytes", 16 << 20},
    [DESCRIPTORS] = {"descriptors", 8},
    [MAPPINGS] = {"mappings", 64},
    [TASKS] = {"threads", 0},
};

static int64_t count_entries(const char *path)
{
    DIR *directory = opendir(path);
    assert_non_null(directory);
    int64_t count = 0;
    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count;
}

static void read_mappings(usage *found)
{
    FILE *file = fopen("/proc/self/smaps", "re");
    assert_non_null(file);
    char line[512];
    while (fgets(line, sizeof line, file))
        if (!strncmp(line, "Rss:", 4)) {
            found->amounts[MAPPINGS]++;
            found->amounts[RESIDENT_BYTES] += 1024 * strtoll(line + 4, NULL, 10);
        }
    fclose(file);
}

usage usage_measure(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(100000); /* for the threads of destroyed streams to end */
    usage found = {0};
    found.amounts[HEAP_BYTES] = (int64_t)mallinfo2().uordblks;
    found.amounts[DESCRIPTORS] = count_entries("/proc/self/fd");
    found.amounts[TASKS] = count_entries("/proc/self/task");
    if (backend_kernels()->free_device_bytes)
        found.amounts[DEVICE_BYTES] = -(int64_t)backend_kernels()->free_device_bytes();
    read_mappings(&found);
    MPI_Barrier(MPI_COMM_WORLD);
    return found;
}

void usage_expect_flat(usage before, const char *during)
{
    usage after = usage_measure();
    /* On a busy machine, ending takes a thread longer. */
    for (int naps = 0; naps < 1000 && after.amounts[TASKS] > before.amounts[TASKS]; naps++) {
        usleep(10000);
        after.amounts[TASKS] = count_entries("/proc/self/task");
    }
    print_message("%s; growth:", during);
    for (int i = 0; i < MEASURES; i++)
        print_message(" %" PRId64 " %s%s", after.amounts[i] - before.amounts[i], MEASURED[i].name,
                      i + 1 < MEASURES ? "," : "\n");
    for (int i = 0; i < MEASURES; i++)
        if (after.amounts[i] - before.amounts[i] > MEASURED[i].allowance)
            fail_msg("%s: %" PRId64 " more %s", during, after.amounts[i] - before.amounts[i],
                     MEASURED[i].name);
}
