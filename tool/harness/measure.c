#include "harness/measure.h"

#include "harness/trial.h"
#include "output/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { DEFAULT_REPEATS = 20 };

typedef struct measuring {
    session *session;
    const workload *workload;
    /* A copy of the workload's, so that a rank that fails early can't meet the others in one of the
     * job's own collectives. MPI_COMM_NULL for one process. */
    MPI_Comm ranks;
    bool leads;
    int repeats;
    trial trials[MAX_METHODS];
    int count;
} measuring;

static bool is_collective(const measuring *all)
{
    return all->ranks != MPI_COMM_NULL;
}

static void drop(trial *trial, trial_status status, const char *reason)
{
    trial->status = status;
    snprintf(trial->reason, sizeof trial->reason, "%s", reason);
}

/* Whether a step succeeded on every rank. If not, the trial is over. */
static bool survives(const measuring *all, trial *trial, weft_status status)
{
    ranks_note_progress(all->leads);
    if (is_collective(all))
        status = ranks_agree(all->ranks, status);
    if (status != WEFT_SUCCESS)
        drop(trial, status == WEFT_ERROR_UNSUPPORTED ? TRIAL_SKIPPED : TRIAL_FAILED,
             failure_message(status));
    /* A plan that has timed out would fail the other methods' waits for as long as it exists. */
    if (status != WEFT_SUCCESS && trial->needs_closing) {
        all->workload->calls->close(trial->instance);
        trial->needs_closing = trial->opened = false;
    }
    failure_clear();
    return status == WEFT_SUCCESS;
}

static void open_trial(const measuring *all, trial *trial)
{
    const workload *workload = all->workload;
    if (workload->omitted >> trial->method & 1) {
        drop(trial, TRIAL_SKIPPED, "does not apply to these parameters");
        return;
    }
    trial->needs_closing = true;
    trial->opened = survives(
        all, trial, workload->calls->open(trial->instance, workload->shared, trial->method));
}

static weft_status run_once(const measuring *all, const trial *trial, sample *taken)
{
    TRY(all->workload->calls->run(trial->instance, taken));
    if (!isfinite(taken->seconds + taken->host_seconds) || taken->seconds < 0)
        return FAIL(WEFT_ERROR_SYSTEM, "the clock gave a time of %g s", taken->seconds);
    return WEFT_SUCCESS;
}

static bool run(const measuring *all, trial *trial, bool timed)
{
    sample taken = {0};
    if (trial->status != TRIAL_OK || !survives(all, trial, run_once(all, trial, &taken)))
        return false;
    double times[] = {taken.seconds, taken.host_seconds};
    /* Also lines the ranks up for the next run. */
    if (is_collective(all))
        ranks_maximum(all->ranks, times, 2);
    if (timed) {
        trial->seconds[trial->samples] = times[0];
        trial->host_seconds[trial->samples++] = times[1];
    }
    return true;
}

static void judge(const measuring *all, trial *trial, verdict *found)
{
    char rank_name[32] = "";
    int rank = is_collective(all) ? ranks_first(all->ranks, found->wrong) : -1;
    if (rank >= 0) {
        int in_world = all->session->place.rank;
        ranks_broadcast(all->ranks, rank, found, sizeof *found);
        ranks_broadcast(all->ranks, rank, &in_world, sizeof in_world);
        snprintf(rank_name, sizeof rank_name, " on rank %d", in_world);
    }
    if (!found->wrong)
        return;
    trial->status = TRIAL_WRONG;
    trial->offset = found->offset;
    snprintf(trial->reason, sizeof trial->reason, "first bad offset %" PRIu64 "%s: %s",
             found->offset, rank_name, found->detail);
}

/* Differs for every prepare of the process, so that no earlier output can pass for a later one. */
static uint64_t fresh_seed(const measuring *all)
{
    static double seed;
    seed++;
    if (is_collective(all))
        ranks_maximum(all->ranks, &seed, 1);
    return (uint64_t)seed;
}

static void run_checked(const measuring *all, trial *trial, bool timed)
{
    const method_calls *calls = all->workload->calls;
    verdict found = {0};
    if (trial->status == TRIAL_OK &&
        survives(all, trial, calls->prepare(trial->instance, fresh_seed(all))) &&
        run(all, trial, timed) && survives(all, trial, calls->check(trial->instance, &found)))
        judge(all, trial, &found);
}

static void show(const measuring *all, const trial *trial, int round)
{
    const job *job = all->session->job;
    if (all->session->place.rank == 0)
        progress_show(job->name, all->workload->params, job->methods[trial->method].name, round,
                      all->repeats);
}

static void run_trials(measuring *all)
{
    trial *end = all->trials + all->count;
    for (trial *each = all->trials; each < end; each++)
        open_trial(all, each);
    for (trial *each = all->trials; each < end; each++) {
        show(all, each, 0);
        run_checked(all, each, false);
        for (int i = 0; i < all->workload->warm_ups; i++)
            run(all, each, false);
    }
    for (int round = 1; round < all->repeats; round++) {
        show(all, all->trials, round);
        for (trial *each = all->trials; each < end; each++)
            run(all, each, true);
    }
    for (trial *each = all->trials; each < end; each++)
        run_checked(all, each, true);
    progress_clear();
}

static weft_status add_trial(measuring *all, int method)
{
    trial *added = &all->trials[all->count++];
    added->method = method;
    added->instance = calloc(1, all->workload->calls->instance_bytes + 1);
    added->seconds = calloc((size_t)all->repeats, sizeof(double));
    added->host_seconds = calloc((size_t)all->repeats, sizeof(double));
    return added->instance && added->seconds && added->host_seconds ? WEFT_SUCCESS : FAIL_MEMORY();
}

static weft_status choose_trials(measuring *all)
{
    const common_options *options = &all->session->options;
    if (!all->workload->params)
        return FAIL_USAGE("the parameters are not valid UTF-8, or not finite");
    for (int i = 0; i < options->method_count; i++)
        TRY(add_trial(all, options->methods[i]));
    for (int i = 0; !options->method_count && all->session->job->methods[i].name; i++)
        if (!(all->workload->omitted >> i & 1))
            TRY(add_trial(all, i));
    return WEFT_SUCCESS;
}

static weft_status start(measuring *all)
{
    weft_status status = choose_trials(all);
    if (!all->workload->ranks || !ranks_started())
        return status;
    TRY(ranks_agree(*all->workload->ranks, status));
    int rank = 0;
    MPI_Comm_rank(*all->workload->ranks, &rank);
    all->leads = rank == 0;
    return ranks_result(MPI_Comm_dup(*all->workload->ranks, &all->ranks));
}

static void finish(measuring *all)
{
    for (trial *each = all->trials; each < all->trials + all->count; each++) {
        if (each->needs_closing)
            all->workload->calls->close(each->instance);
        free(each->instance);
        free(each->seconds);
        free(each->host_seconds);
    }
    if (is_collective(all)) {
        /* The job may free its buffers next, which no peer may then still have mapped. */
        ranks_agree(all->ranks, WEFT_SUCCESS);
        MPI_Comm_free(&all->ranks);
    }
    json_decref(all->workload->params);
}

weft_status measure(session *session, const workload *workload)
{
    int repeats = session->options.repeats ? session->options.repeats : workload->repeats;
    measuring all = {.session = session,
                     .workload = workload,
                     .ranks = MPI_COMM_NULL,
                     .leads = true,
                     .repeats = repeats > 0 ? repeats : DEFAULT_REPEATS};
    failure_clear();
    weft_status status = start(&all);
    if (status == WEFT_SUCCESS && all.count) {
        run_trials(&all);
        trials_add_rows(session, workload, all.trials, all.count);
    }
    finish(&all);
    return status;
}
