/* weft pingpong: latency and bandwidth between two ranks. */
#include "harness/parse.h"
#include "harness/sweep.h"
#include "pingpong/pingpong.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum {
    KEY_SIZE = FIRST_TRAFFIC_KEY,
    KEY_MODE,
    KEY_WINDOW,
    KEY_INCREMENT,
    KEY_ALL_PAIRS,
    KEY_ROUNDS
};

#define MIB ((uint64_t)1 << 20)

typedef struct pingpong_settings {
    traffic_settings traffic;
    sweep sizes;
    int mode, window, rounds;
    bool increment, all_pairs;
} pingpong_settings;

static weft_status check_settings(pingpong_settings *settings)
{
    if (!settings->sizes.count)
        TRY(sweep_parse_sizes(settings->all_pairs ? "8,16M" : "8:64M", 1, MAX_MESSAGE_BYTES,
                              &settings->sizes));
    if (settings->increment && settings->mode != MODE_LATENCY)
        return FAIL_USAGE("--increment needs a reply, and so --mode latency");
    if (settings->rounds && !settings->all_pairs)
        return FAIL_USAGE("--rounds needs --all-pairs");
    if (settings->window && settings->mode == MODE_LATENCY)
        return FAIL_USAGE("--window needs --mode bw or bibw");
    for (int i = 0; settings->increment && i < settings->sizes.count; i++)
        if (settings->sizes.values[i] % sizeof(double))
            return FAIL_USAGE("--increment needs sizes that are whole doubles of 8 bytes");
    return WEFT_SUCCESS;
}

static weft_status parse(void *given, int key, const char *text)
{
    pingpong_settings *settings = given;
    switch (key) {
    case KEY_SIZE:
        if (strcmp(text, "0") != 0)
            return sweep_parse_sizes(text, 1, MAX_MESSAGE_BYTES, &settings->sizes);
        settings->sizes = (sweep){.count = 1};
        return WEFT_SUCCESS;
    case KEY_MODE:
        return parse_choice(text, MODE_NAMES, &settings->mode);
    case KEY_WINDOW:
        return parse_int(text, 1, MAX_WINDOW, &settings->window);
    case KEY_INCREMENT:
        settings->increment = true;
        return WEFT_SUCCESS;
    case KEY_ALL_PAIRS:
        settings->all_pairs = true;
        return WEFT_SUCCESS;
    case KEY_ROUNDS:
        return parse_int(text, 1, INT_MAX, &settings->rounds);
    case ARGP_KEY_END:
        return check_settings(settings);
    default:
        return traffic_parse(&settings->traffic, key, text);
    }
}

/* The fastest forced path among the rows from `first` on. The path that led at the size before
 * keeps the lead unless it is beaten by more than noise. */
static const char *fastest_path(const json_t *rows, size_t first, const char *leader)
{
    const char *fastest = NULL;
    int paths = 0;
    double least = (double)INFINITY;
    for (size_t i = first; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *path = row_text(row, "path");
        const json_t *median = row_field(row, "seconds.median");
        if (!path[0] || !median || !strcmp(row_text(row, "method"), "auto"))
            continue;
        double seconds = json_number_value(median) * (leader && !strcmp(path, leader) ? 0.95 : 1);
        paths++;
        if (seconds < least) {
            least = seconds;
            fastest = path;
        }
    }
    return paths > 1 ? fastest : NULL;
}

static int default_window(uint64_t bytes)
{
    return (int)fmax(2, fmin(64, (double)(64 * MIB) / (double)(bytes ? bytes : 1)));
}

static uint64_t largest(const sweep *sizes)
{
    uint64_t most = 0;
    for (int i = 0; i < sizes->count; i++)
        most = sizes->values[i] > most ? sizes->values[i] : most;
    return most;
}

static weft_status sweep_sizes(pair *pair, const pingpong_settings *settings)
{
    session *session = pair->traffic.session;
    const char *leader = NULL;
    char leads[MESSAGE_BYTES] = "";
    TRY(pair_reserve(pair, largest(&settings->sizes)));
    for (int i = 0; i < settings->sizes.count; i++) {
        size_t first = json_array_size(session->results);
        pair->bytes = settings->sizes.values[i];
        pair->window = settings->window ? settings->window : default_window(pair->bytes);
        pair->repeats = pair->bytes > 256 * MIB ? 3 : pair->bytes >= 16 * MIB ? 10 : 20;
        TRY(pair_measure(pair));

        const char *fastest = fastest_path(session->results, first, leader);
        if (!fastest || (leader && !strcmp(fastest, leader)))
            continue;
        char size[CELL_BYTES];
        table_format(&(column){.style = COLUMN_BYTES},
                     row_field(json_array_get(session->results, first), "params.bytes"), size);
        snprintf(leads + strlen(leads), sizeof leads - strlen(leads), "%s%s from %s",
                 leader ? ", " : "", fastest, size);
        leader = fastest;
    }
    if (leader && settings->sizes.count > 1 && !settings->all_pairs)
        session_note(session, "The fastest path for %s memory is %s.",
                     traffic_memory_name(&pair->traffic), leads);
    return WEFT_SUCCESS;
}

static weft_status run_pair(pair *pair, const void *given)
{
    const pingpong_settings *settings = given;
    pair->mode = (pair_mode)settings->mode;
    pair->increment = settings->increment;
    for (int on_device = 0; on_device < 2; on_device++) {
        pair->traffic.on_device = on_device;
        pair->omitted = traffic_omitted(&pair->traffic);
        if (settings->all_pairs && !pair->traffic.session->options.method_count)
            pair->omitted = ~(1U << TRAFFIC_AUTO);
        if (!settings->traffic.skips[on_device])
            TRY(sweep_sizes(pair, settings));
    }
    return WEFT_SUCCESS;
}

static weft_status run(session *session, const void *given)
{
    const pingpong_settings *settings = given;
    pair_rounds rounds = {settings->rounds, settings->mode == MODE_BW};
    if (settings->all_pairs)
        return pair_run_all(session, settings->traffic.issue, rounds, settings, run_pair);
    return pair_run(session, settings->traffic.issue, settings, run_pair);
}

static const struct argp_option OPTIONS[] = {
    {"size", KEY_SIZE, "MIN:MAX", 0, "Sizes that double (default 8:64M), one size, or a list", 0},
    {"mode", KEY_MODE, "latency|bw|bibw", 0,
     "Round trips (default), or windows of messages one way or both ways", 0},
    {"window", KEY_WINDOW, "N", 0, "Messages in flight (default 64, fewer above 1 MiB)", 0},
    {"increment", KEY_INCREMENT, NULL, 0, "Rank 1 adds one to every double before it replies", 0},
    {"all-pairs", KEY_ALL_PAIRS, NULL, 0,
     "A matrix over all ranks (by default of the method auto, at sizes 8,16M)", 0},
    {"rounds", KEY_ROUNDS, "N", 0, "With --all-pairs: only N rounds, so N partners for each rank",
     0},
    TRAFFIC_OPTIONS,
    {0}};

static const column COLUMNS[] = {{"memory", "params.memory", COLUMN_TEXT, 0},
                                 {"size", "params.bytes", COLUMN_BYTES, 0},
                                 {"method", "method", COLUMN_TEXT, 0},
                                 {"path", "path", COLUMN_TEXT, 0},
                                 {"issue", "issue", COLUMN_TEXT, 0},
                                 {"time (us)", "seconds.median", COLUMN_NUMBER, 1e6},
                                 {"p10", "seconds.p10", COLUMN_NUMBER, 1e6},
                                 {"p90", "seconds.p90", COLUMN_NUMBER, 1e6},
                                 {"host (us)", "host_seconds.median", COLUMN_NUMBER, 1e6},
                                 {"round trip (us)", "round_trip_seconds", COLUMN_NUMBER, 1e6},
                                 {"GB/s", "bytes_per_second", COLUMN_NUMBER, 1e-9},
                                 {0}};

const job pingpong_job = {
    .name = "pingpong",
    .summary = "time and verify messages between two ranks",
    .examples = "  mpirun -n 2 weft pingpong\n"
                "  mpirun -n 2 weft pingpong --size 2G --increment\n"
                "  mpirun -n 2 weft pingpong --memory device --mode bibw --method mpi,auto\n"
                "  mpirun -n 2 weft pingpong --memory device --issue replay\n"
                "  mpirun -n 8 weft pingpong --all-pairs\n",
    .ranks = RANKS_MPI,
    .fewest_ranks = 2,
    .methods = TRAFFIC_METHODS,
    .defaults = &(const pingpong_settings){0},
    .settings_bytes = sizeof(pingpong_settings),
    .options = OPTIONS,
    .parse = parse,
    .run = run,
    .columns = COLUMNS,
    .gpu_checks = (const char *const[]){"--size 8 --memory host --repeats 5",
                                        "--size 16M --memory host --increment --repeats 15",
                                        "--size 8 --memory device --repeats 5",
                                        "--size 64M --memory device --increment --repeats 5", NULL},
    .cpu_checks = (const char *const[]){"--size 8 --memory host --repeats 3",
                                        "--size 1M --memory device --increment --repeats 3", NULL},
    .crowd_check = "--all-pairs --rounds 8 --size 4M --memory device "
                   "--method naive-staged,auto,limit --repeats 3",
};
