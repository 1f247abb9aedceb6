/* weft-sweep BACKEND FAULTS PATTERN [NTH]: fails each back-end call, or each host allocation, of
 * the workloads that match, in turn. FAULTS is calls, allocations, both or none. Workloads between
 * ranks run only on several ranks, and the others only on one. */
#include "strict/control.h"
#include "strict/sweep/trial.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RANKS = 4, MOST_FINDINGS = 3, HANG_SECONDS = 120 };

/* On a busy machine a short timeout may pass by itself, so a bad trial is tried with the next. */
static const double TIMEOUTS[] = {0.05, 0.5, 5};

static int rank, rank_count;
static uint64_t only_nth;
static char current_trial[TEXT_BYTES];

typedef struct tally {
    int errors, recoveries, findings;
} tally;

static void name_the_trial(int number)
{
    const char *what = number == SIGALRM ? "hung in " : "stopped in ";
    bool written = write(STDERR_FILENO, what, strlen(what)) > 0 &&
                   write(STDERR_FILENO, current_trial, strlen(current_trial)) > 0;
    _exit(written ? EXIT_FAILURE : 2);
}

static bool names_cause(const trial *asked, const outcome *seen)
{
    static const char *const OF_ALLOCATION[] = {"out of host memory", "Cannot allocate memory",
                                                "can't allocate", "more than this machine has",
                                                "no shareable memory"};
    for (size_t i = 0; asked->kind == FAULT_ALLOCATION && i < sizeof OF_ALLOCATION / sizeof(char *);
         i++)
        if (strstr(seen->message, OF_ALLOCATION[i]))
            return true;
    return strstr(seen->message, STRICT_PLANTED);
}

/* Planning fails on all ranks, with the cause. A run fails with it where it happened, and peers may
 * time out. Returns what is wrong, or NULL. */
static const char *judge(const trial *asked, const outcome *all)
{
    bool any_error = false;
    bool any_cause = false;
    for (const outcome *seen = all; seen < all + rank_count; seen++) {
        if (seen->complaint[0])
            return seen->complaint;
        if (seen->created != all->created)
            return "planning failed on some ranks only";
        bool has_cause = names_cause(asked, seen);
        bool may_lack_cause = seen->created && seen->status == WEFT_ERROR_TIMEOUT;
        if (seen->status != WEFT_SUCCESS && !has_cause && !may_lack_cause)
            return "an error lacks its cause";
        any_error |= seen->status != WEFT_SUCCESS;
        any_cause |= has_cause;
    }
    return any_error && !any_cause ? "no rank has the cause" : NULL;
}

static void run_on_all(const trial *asked, outcome *all)
{
    snprintf(current_trial, sizeof current_trial, "%s, %s %" PRIu64 " failing on %s\n",
             asked->load->name, asked->kind == FAULT_CALL ? "call" : "allocation", asked->nth,
             asked->on_all_ranks ? "all ranks" : "the last rank");
    alarm(HANG_SECONDS);
    outcome own = trial_run(asked);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
    alarm(0);
}

static void report(const char *finding, const outcome *all)
{
    printf("FAILED: %s  %s\n", current_trial, finding);
    for (int i = 0; i < rank_count; i++)
        printf("  rank %d, failed at '%s': %s: %s %s\n", i, all[i].failed_call,
               all[i].created ? "running" : "planning", weft_status_name(all[i].status),
               all[i].message);
}

static bool has_timed_out(const outcome *all)
{
    for (int i = 0; i < rank_count; i++)
        if (all[i].status == WEFT_ERROR_TIMEOUT || strstr(all[i].message, "timed out"))
            return true;
    return false;
}

/* Returns whether the failure was reached on any rank. */
static bool try_one(trial asked, tally *counts)
{
    outcome all[MAX_RANKS];
    const char *finding = NULL;
    for (size_t i = 0; i < sizeof TIMEOUTS / sizeof *TIMEOUTS; i++) {
        asked.timeout = TIMEOUTS[i];
        run_on_all(&asked, all);
        finding = judge(&asked, all);
        if (!finding || !has_timed_out(all) || strstr(finding, "wrong data"))
            break;
    }
    bool reached = false;
    bool failed = false;
    for (int i = 0; i < rank_count; i++) {
        reached |= all[i].failed_call[0] != '\0';
        failed |= all[i].status != WEFT_SUCCESS;
    }
    if (finding)
        report(finding, all);
    counts->findings += finding != NULL;
    counts->errors += reached && failed;
    counts->recoveries += reached && !failed;
    return reached;
}

static int sweep(trial asked)
{
    tally counts = {0};
    asked.nth = only_nth ? only_nth : 1;
    while (try_one(asked, &counts) && !only_nth && counts.findings < MOST_FINDINGS)
        asked.nth += 1 + (asked.load->form.repetitive ? asked.nth / 6 : 0);
    printf("%s, %s on %s: %d errors, %d recoveries\n", asked.load->name,
           asked.kind == FAULT_CALL ? "calls" : "allocations",
           asked.on_all_ranks ? "all ranks" : "one rank", counts.errors, counts.recoveries);
    return counts.findings + (!only_nth && !counts.errors);
}

/* With no failure planted. It also lets MPI and the BLAS make what they keep. */
static int try_plain(trial asked, bool *supported)
{
    outcome all[MAX_RANKS];
    asked.timeout = HANG_SECONDS / 4.0;
    run_on_all(&asked, all);
    run_on_all(&asked, all);
    *supported = all->status != WEFT_ERROR_UNSUPPORTED;
    for (int i = 0; i < rank_count; i++)
        if (all[i].complaint[0] || all[i].status != (*supported ? 0 : WEFT_ERROR_UNSUPPORTED)) {
            report(all[i].complaint, all);
            return 1;
        }
    printf("%s: %s%s\n", asked.load->name, *supported ? "right" : "skipped: ", all->message);
    return 0;
}

static int try_workload(const char *backend, const char *faults, const workload *load)
{
    static const char *const KINDS[] = {[FAULT_CALL] = "calls", [FAULT_ALLOCATION] = "allocations"};
    trial asked = {.backend = backend, .load = load};
    bool supported = false;
    int findings = try_plain(asked, &supported);
    if (findings || !supported)
        return findings || strcmp(faults, "none") != 0;
    for (asked.kind = FAULT_CALL; asked.kind <= FAULT_ALLOCATION; asked.kind++)
        for (int all = 0; all <= (rank_count > 1); all++) {
            asked.on_all_ranks = all;
            if (!strcmp(faults, "both") || !strcmp(faults, KINDS[asked.kind]))
                findings += sweep(asked);
        }
    return findings;
}

int main(int argc, char **argv)
{
    /* The library is part of this program, so its plugins are not beside it. */
    setenv("WEFT_PLUGIN_DIRECTORY", PLUGIN_DIRECTORY, 0);
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    if (argc < 4 || argc > 5 || rank_count > MAX_RANKS) {
        fprintf(stderr, "usage: %s BACKEND calls|allocations|both|none PATTERN [NTH]\n", argv[0]);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    only_nth = argc == 5 ? strtoull(argv[4], NULL, 10) : 0;
    if (rank != 0 && !freopen("/dev/null", "w", stdout))
        abort();
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGALRM, name_the_trial);
    signal(SIGABRT, name_the_trial);
    int tried = 0;
    int findings = 0;
    for (const workload *load = WORKLOADS; load->name; load++)
        if (load->primitive->between_ranks == (rank_count > 1) &&
            !fnmatch(argv[3], load->name, FNM_EXTMATCH)) {
            findings += try_workload(argv[1], argv[2], load);
            tried++;
        }
    MPI_Finalize();
    return findings || !tried;
}
