#include "conformance/conformance.h"

#include <fnmatch.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_FILES = 128, BAD_USAGE = 2, SKIPPED = 77 };

typedef struct test_file {
    const char *group;
    group_kind kind;
    const struct CMUnitTest *tests;
    size_t count;
} test_file;

static test_file files[MAX_FILES];
static size_t file_count;
static const char *backend;

void conformance_register(const char *name, group_kind kind, const struct CMUnitTest *tests,
                          size_t count)
{
    if (file_count == MAX_FILES)
        abort();
    files[file_count++] = (test_file){name, kind, tests, count};
}

const char *test_backend(void)
{
    return backend;
}

static bool backend_is_available(void)
{
    weft_context_options options = WEFT_INIT(weft_context_options);
    options.backend = backend;
    weft_context *context = NULL;
    weft_status status = weft_context_create(&options, &context);
    if (status != WEFT_SUCCESS)
        printf("%s: %s\n", status == WEFT_ERROR_BACKEND ? "skipped" : "error",
               weft_error_message());
    if (status != WEFT_SUCCESS && status != WEFT_ERROR_BACKEND)
        exit(BAD_USAGE);
    weft_context_destroy(context);
    return status == WEFT_SUCCESS;
}

/* WEFT_TEST_THREADS=single takes the progress thread away. */
static void start_mpi(void)
{
    int started = 0;
    MPI_Initialized(&started);
    if (started)
        return;
    const char *threads = getenv("WEFT_TEST_THREADS");
    bool single = threads && !strcmp(threads, "single");
    int provided = 0;
    MPI_Init_thread(NULL, NULL, single ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE, &provided);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank != 0 && !freopen("/dev/null", "w", stdout))
        abort();
    /* A rank that went on after a failure would leave the others waiting for it. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
}

/* Runs the file's tests whose names match, and adds their number to `selected`. Returns how many
 * failed. */
static int run_matching(const test_file *file, const char *pattern, size_t *selected)
{
    struct CMUnitTest *tests = calloc(file->count, sizeof *tests);
    if (!tests)
        abort();
    size_t count = 0;
    for (size_t i = 0; i < file->count; i++)
        if (fnmatch(pattern, file->tests[i].name, 0) == 0)
            tests[count++] = file->tests[i];
    if (count && file->kind == GROUP_MPI)
        start_mpi();
    int failed = count ? _cmocka_run_group_tests(file->group, tests, count, NULL, NULL) : 0;
    free(tests);
    *selected += count;
    return failed;
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 4) {
        fprintf(stderr, "usage: %s BACKEND [GROUP [TEST-PATTERN]]\n", argv[0]);
        return BAD_USAGE;
    }
    backend = argv[1];
    const char *group = argc > 2 ? argv[2] : NULL;
    const char *pattern = argc > 3 ? argv[3] : "*";
    if (!backend_is_available())
        return SKIPPED;

    size_t selected = 0;
    int failed = 0;
    for (const test_file *file = files; file < files + file_count; file++)
        if (group ? !strcmp(group, file->group) : file->kind != GROUP_MPI)
            failed += run_matching(file, pattern, &selected);
    if (!selected) {
        fprintf(stderr, "no test of the group %s matches %s\n", group ? group : "(any)", pattern);
        return BAD_USAGE;
    }

    /* The run counts as skipped only if every test skipped on every rank. */
    int all_skipped = tests_skipped == selected;
    int started = 0;
    MPI_Initialized(&started);
    if (started) {
        MPI_Allreduce(MPI_IN_PLACE, &all_skipped, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
        /* Over UCX's TCP, MPICH 4.0's MPI_Finalize can hang, in any program, if one rank begins it
         * while another is still in an earlier call. */
        if (getenv("WEFT_CLUSTER_STAGE"))
            sleep(1);
        MPI_Finalize();
    }
    return failed ? EXIT_FAILURE : all_skipped ? SKIPPED : EXIT_SUCCESS;
}
