/* Separate plans on separate threads, all of one context. */
#include "faults/life.h"
#include "faults/sheet.h"
#include "kernels/table.h"

#include <pthread.h>

enum { THREADS = 3, BATCHES = 5 };

static void *run_batches(void *argument)
{
    sheet *sheet = argument;
    uint64_t random = sheet->options.plan;
    for (int i = 0; i < BATCHES; i++)
        assert_ok(sheet_run(sheet, &random));
    return NULL;
}

static void *create_and_run(void *argument)
{
    for (int i = 0; i < 2; i++) {
        assert_ok(sheet_connect(argument));
        run_batches(argument);
        sheet_disconnect(argument);
    }
    return NULL;
}

static sheet make_sheet(const rig *rig, int thread, weft_path path)
{
    return sheet_allocate(
        rig, (sheet_options){(sheet_plan)thread, path, WEFT_MEMORY_DEVICE, 2, 500, 1, 10, false});
}

static void run_threads(void *(*work)(void *), sheet sheets[])
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &sheets[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_true(sheets[i].exchanges >= BATCHES * sheets[i].options.batch);
    }
}

static rig open_threaded(void)
{
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    if (level != MPI_THREAD_MULTIPLE)
        skip_because("this MPI has no MPI_THREAD_MULTIPLE");
    return rig_open();
}

static void share_a_communicator(bool blocks)
{
    rig shared = open_threaded();
    rig rigs[THREADS];
    for (int i = 0; i < THREADS; i++) {
        rigs[i] = shared;
        rigs[i].stream = test_stream(shared.context, 0);
    }
    for (int staged = 0; staged < 2; staged++) {
        sheet sheets[THREADS];
        for (int i = 0; i < THREADS; i++) {
            sheets[i] = make_sheet(&rigs[i], i, staged ? WEFT_PATH_STAGED : WEFT_PATH_AUTO);
            sheets[i].options.blocks = blocks;
            assert_ok(sheet_connect(&sheets[i]));
        }
        run_threads(run_batches, sheets);
        for (int i = 0; i < THREADS; i++)
            sheet_disconnect(&sheets[i]);
    }
    for (int i = 0; i < THREADS; i++)
        weft_stream_destroy(rigs[i].stream);
    rig_close(&shared);
}

static void plans_of_one_communicator_block_at_once(void **state)
{
    (void)state;
    share_a_communicator(true);
}

/* On a GPU this needs a hardware queue for each stream. */
static void plans_of_one_communicator_are_enqueued_at_once(void **state)
{
    (void)state;
    share_a_communicator(false);
}

static void plans_of_several_communicators_are_created_at_once(void **state)
{
    (void)state;
    if (backend_has_gpu())
        skip_because("freeing GPU memory waits for the other threads' transfers, which may wait "
                     "for this thread's peer");
    rig rigs[THREADS] = {open_threaded()};
    sheet sheets[THREADS];
    for (int i = 0; i < THREADS; i++) {
        if (i > 0)
            rigs[i] = rig_open_with(rigs->context, MPI_COMM_WORLD, NULL);
        sheets[i] = make_sheet(&rigs[i], i, WEFT_PATH_AUTO);
    }
    run_threads(create_and_run, sheets);
    for (int i = THREADS - 1; i > 0; i--) {
        weft_stream_destroy(rigs[i].stream);
        weft_communicator_destroy(rigs[i].communicator);
    }
    rig_close(rigs);
}

typedef struct strand {
    pthread_t thread;
    const workload *load;
    workbench bench;
} strand;

static void *lead_lives(void *argument)
{
    strand *own = argument;
    for (int i = 0; i < BATCHES; i++)
        assert_ok(life_lead(&own->bench, own->load));
    return NULL;
}

static void plans_of_one_process_come_run_and_go_at_once(void **state)
{
    (void)state;
    enum { MOST_STRANDS = 32 };
    weft_context *context = test_context(BENCH_DEVICES);
    strand strands[MOST_STRANDS];
    size_t count = 0;
    for (const workload *load = WORKLOADS; load->name && count < MOST_STRANDS; load++) {
        if (load->primitive->between_ranks)
            continue;
        strands[count] = (strand){.load = load, .bench = life_open(context, load)};
        if (life_is_possible(&strands[count].bench, load))
            count++;
        else
            life_close(&strands[count].bench);
    }
    assert_true(count > THREADS);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_create(&strands[i].thread, NULL, lead_lives, &strands[i]), 0);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(pthread_join(strands[i].thread, NULL), 0);
        life_close(&strands[i].bench);
    }
    weft_context_destroy(context);
}

CONFORMANCE_GROUP("threads", GROUP_MPI,
                  cmocka_unit_test(plans_of_one_process_come_run_and_go_at_once),
                  cmocka_unit_test(plans_of_one_communicator_block_at_once),
                  cmocka_unit_test(plans_of_one_communicator_are_enqueued_at_once),
                  cmocka_unit_test(plans_of_several_communicators_are_created_at_once))
