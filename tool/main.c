/* The `weft` command: finds the job, runs it, and reports once for all ranks. */
#include "harness/allocate.h"
#include "harness/session.h"
#include "output/file.h"
#include "output/report.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static bool is_root(void)
{
    return ranks_place().rank == 0;
}

static void print_overview(void)
{
    puts("Usage: weft COMMAND [OPTION...]\n"
         "Measures and verifies how this machine moves data between GPUs.\n\nCommands:");
    for (size_t i = 0; i < JOB_COUNT; i++)
        printf("  %-10s %s\n", JOBS[i]->name, JOBS[i]->summary);
    puts("\n'weft COMMAND --help' lists a command's options; 'weft --version' the version.\n"
         "\nExamples:\n"
         "  weft check\n"
         "  weft overlap --bytes 1G --format json --output overlap.json\n"
         "  mpirun -n 2 weft pingpong --memory device\n"
         "\nExit status: 0 all well, 1 wrong data, a regression or a bad node,\n"
         "2 bad usage or input, 3 the environment failed.");
}

static const job *find_job(const char *name)
{
    for (size_t i = 0; name && i < JOB_COUNT; i++)
        if (!strcmp(name, JOBS[i]->name))
            return JOBS[i];
    return NULL;
}

typedef struct running {
    session session;
    const void *settings;
    enum exit_status found;
} running;

/* Rows that were measured before a failure are still written. */
static void save_rows(void *state, const char *error)
{
    running *stopped = state;
    if (json_array_size(stopped->session.results))
        report_write(&stopped->session, stopped->settings, error, &stopped->found);
}

static weft_status write_results(running *ended, weft_status status)
{
    if (status == WEFT_SUCCESS)
        return report_write(&ended->session, ended->settings, NULL, &ended->found);
    char error[MESSAGE_BYTES];
    snprintf(error, sizeof error, "%s", failure_message(status));
    save_rows(ended, error);
    return FAIL(status, "%s", error);
}

static weft_status run_job(const job *job, common_options options, const void *settings,
                           enum exit_status *found)
{
    char output[PATH_MAX];
    if (options.output) {
        TRY(file_expand_name(options.output, output));
        options.output = output;
    }
    if (job->ranks == RANKS_MPI)
        TRY(ranks_start());
    TRY(ranks_rejoin(is_root() && options.output ? file_check_writable(output) : WEFT_SUCCESS));
    running now = {.settings = settings};
    ranks_before_abandoning(is_root() ? save_rows : NULL, &now);
    weft_status status = session_open(&now.session, &options);
    if (status == WEFT_SUCCESS)
        status = session_run(&now.session, job, settings);
    ranks_before_abandoning(NULL, NULL);
    ranks_lift_deadline(); /* a pager may be slow to read */
    if (is_root())
        status = write_results(&now, status);
    *found = now.found;
    ranks_note_progress(false);
    session_close(&now.session);
    ranks_lift_deadline();
    return status;
}

static weft_status run_command(const job *job, char **words, enum exit_status *found)
{
    common_options options = options_defaults();
    ranks_set_timeout(options.timeout);
    void *settings = NULL;
    weft_status status = ranks_rejoin(options_parse(job, words, &options, &settings));
    if (status == WEFT_SUCCESS && !options.wants_help)
        status = job->run_on_files ? job->run_on_files(settings, found)
                                   : run_job(job, options, settings, found);
    else if (status == WEFT_SUCCESS && is_root())
        options_print_help(job, stdout);
    free(settings);
    return status;
}

static weft_status dispatch(char **words, enum exit_status *found)
{
    const job *job = find_job(words[0]);
    if (ranks_launched() && !(job && job->run_on_files))
        TRY(ranks_start());
    if (job && job->run_on_files)
        allocate_json_or_exit();
    if (job)
        return run_command(job, words, found);
    if (!words[0])
        return FAIL_USAGE("name a command, such as 'weft check' (see 'weft --help')");
    bool wants_help = !strcmp(words[0], "--help") || !strcmp(words[0], "-h");
    if (!wants_help && strcmp(words[0], "--version") != 0)
        return FAIL_USAGE("unknown %s '%s' (see 'weft --help')",
                          *words[0] == '-' ? "option" : "command", words[0]);
    if (is_root() && wants_help)
        print_overview();
    else if (is_root())
        printf("weft %s\n", weft_version());
    return WEFT_SUCCESS;
}

/* Called as osu_latency, say, the program is `weft osu latency --method mpi`, and starts MPI
 * without the threads that slow it. Returns the words of the command, which the caller frees. */
static char **list_words(int argc, char **argv)
{
    char **words = allocate_array((size_t)argc + 4, sizeof *words);
    char *name = argc > 0 ? basename(argv[0]) : "";
    int count = 0;
    if (!strncmp(name, "osu_", strlen("osu_"))) {
        words[count++] = "osu";
        words[count++] = name + strlen("osu_");
        words[count++] = "--method=mpi";
        setenv("WEFT_MPI_THREADS", "funneled", 0);
    }
    for (int i = 1; i < argc; i++)
        words[count++] = argv[i];
    return words;
}

int main(int argc, char **argv)
{
    /* A file that passes `ulimit -f` is then an error with a message, as a full disk is. */
    signal(SIGXFSZ, SIG_IGN);
    enum exit_status exit_status = EXIT_WELL;
    char **words = list_words(argc, argv);
    weft_status status = dispatch(words, &exit_status);
    free(words);
    if (status != WEFT_SUCCESS && is_root())
        fprintf(stderr, "weft: %s\n", failure_message(status));
    if (status != WEFT_SUCCESS && exit_status != EXIT_WRONG)
        exit_status = failure_exit_status(status);
    /* A launcher may kill rank 0 as soon as another rank exits, so all wait until it has
     * printed. */
    fflush(stdout);
    ranks_rejoin(WEFT_SUCCESS);
    ranks_broadcast(MPI_COMM_WORLD, 0, &exit_status, sizeof exit_status);
    ranks_stop();
    /* A stream may be stuck inside a library, such as OpenBLAS, whose destructor would crash it. */
    if (exit_status == EXIT_ENVIRONMENT)
        _Exit(EXIT_ENVIRONMENT);
    return (int)exit_status;
}
