/* A GPU with no memory left. Nothing else should use it meanwhile. */
#include "faults/life.h"
#include "kernels/table.h"

#include <mpi.h>

enum { MOST_PIECES = 4096 };

static size_t fill_device(weft_context *context, void *pieces[])
{
    size_t count = 0;
    for (uint64_t bytes = (uint64_t)1 << 36; bytes >= 256; bytes /= 2)
        while (count < MOST_PIECES && weft_memory_allocate(context, WEFT_MEMORY_DEVICE, 0, bytes,
                                                           &pieces[count]) == WEFT_SUCCESS)
            count++;
    assert_fails(weft_memory_allocate(context, WEFT_MEMORY_DEVICE, 0, 1 << 21, &(void *){NULL}),
                 WEFT_ERROR_MEMORY, "device memory");
    return count;
}

enum { MOST_WORKLOADS = 64 };

static size_t open_possible(weft_context *context, const workload *loads[], workbench benches[])
{
    size_t count = 0;
    for (const workload *load = WORKLOADS; load->name && count < MOST_WORKLOADS; load++) {
        benches[count] = life_open(context, load);
        if (life_is_possible(&benches[count], load))
            loads[count++] = load;
        else
            life_close(&benches[count]);
    }
    return count;
}

static void each_plan_falls_back_or_says_that_memory_is_short(void **state)
{
    (void)state;
    if (!backend_kernels()->free_device_bytes)
        skip_because("this back end's device memory is the machine's");
    weft_context *context = test_context_with_timeout(BENCH_DEVICES, 10);
    const workload *loads[MOST_WORKLOADS];
    workbench benches[MOST_WORKLOADS];
    size_t count = open_possible(context, loads, benches);

    static void *pieces[MOST_PIECES];
    MPI_Barrier(MPI_COMM_WORLD);
    size_t piece_count = fill_device(context, pieces);
    int refused = 0;
    int unclear = 0;
    for (size_t i = 0; i < count; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        weft_status status = life_lead(&benches[i], loads[i]);
        const char *cause = status == WEFT_SUCCESS ? "right" : benches[i].callback_cause;
        print_message("%s: %s\n", loads[i]->name, cause);
        unclear += status != WEFT_SUCCESS && !strstr(cause, "memory");
        refused += status != WEFT_SUCCESS;
    }

    while (piece_count)
        assert_ok(weft_memory_free(context, pieces[--piece_count]));
    MPI_Barrier(MPI_COMM_WORLD);
    for (size_t i = 0; i < count; i++) {
        assert_ok(life_lead(&benches[i], loads[i]));
        life_close(&benches[i]);
    }
    weft_context_destroy(context);
    assert_true(refused > 0);
    assert_int_equal(unclear, 0);
}

CONFORMANCE_GROUP("full-device", GROUP_MPI,
                  cmocka_unit_test(each_plan_falls_back_or_says_that_memory_is_short))
