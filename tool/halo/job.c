/* weft halo: the options of both workloads. */
#include "halo/halo.h"

#include <limits.h>
#include <math.h>
#include <strings.h>

enum {
    KEY_MPI = FIRST_TRAFFIC_KEY,
    KEY_LENGTHS,
    KEY_GRID,
    KEY_INPUT,
    KEY_WIDTH,
    KEY_PERIODIC,
    KEY_CORNERS,
    KEY_INDEXED,
    KEY_DUMP,
    KEY_FILL
};

/* A face's doubles must fit an MPI count. */
enum { MAX_LENGTH = 400 };

#define MAX_CELLS ((uint64_t)1 << 40)

static weft_status parse_axes(const char *text, const char *separators, uint64_t lowest,
                              uint64_t highest, axis_list *list)
{
    return parse_list(text, (list_rules){separators, lowest, highest, AXES}, list->values,
                      &list->count);
}

static bool has_field(const halo_settings *settings)
{
    return settings->cells.count || settings->input;
}

static weft_status check_settings(const halo_settings *settings)
{
    if (settings->cells.count && settings->input)
        return FAIL_USAGE("--input replaces --grid: give one of them");
    if (has_field(settings) && settings->has_lengths)
        return FAIL_USAGE("--L is for the lattice, and does not go with --grid or --input");
    if (settings->indexed && (!has_field(settings) || settings->dump))
        return FAIL_USAGE("--indexed needs --grid or --input, and does not go with --dump");
    if (!has_field(settings) && (settings->widths.count || settings->periodic.count ||
                                 settings->corners || settings->dump || settings->has_fill))
        return FAIL_USAGE(
            "--width, --periodic, --corners, --dump and --fill need --grid or --input");
    return WEFT_SUCCESS;
}

static weft_status parse(void *given, int key, const char *text)
{
    halo_settings *settings = given;
    switch (key) {
    case KEY_MPI:
        return parse_axes(text, ".x,", 1, INT_MAX, &settings->ranks);
    case KEY_LENGTHS:
        settings->has_lengths = true;
        return parse_range(text, 1, MAX_LENGTH, &settings->lengths);
    case KEY_GRID:
        return parse_axes(text, ".x,", 1, MAX_CELLS, &settings->cells);
    case KEY_WIDTH:
        return parse_axes(text, ",", 0, MAX_CELLS, &settings->widths);
    case KEY_PERIODIC:
        return parse_axes(text, ",", 0, 1, &settings->periodic);
    case KEY_FILL:
        settings->has_fill = true;
        settings->fill = (double)NAN;
        return strcasecmp(text, "nan") ? parse_number(text, &settings->fill) : WEFT_SUCCESS;
    case KEY_INPUT:
        settings->input = text;
        return WEFT_SUCCESS;
    case KEY_DUMP:
        settings->dump = text;
        return WEFT_SUCCESS;
    case KEY_CORNERS:
        settings->corners = true;
        return WEFT_SUCCESS;
    case KEY_INDEXED:
        settings->indexed = true;
        return WEFT_SUCCESS;
    case ARGP_KEY_END:
        return check_settings(settings);
    default:
        return traffic_parse(&settings->traffic, key, text);
    }
}

static weft_status run(session *session, const void *given)
{
    const halo_settings *settings = given;
    traffic traffic;
    weft_status status = traffic_open(&traffic, session, MPI_COMM_WORLD, settings->traffic.issue);
    if (status == WEFT_SUCCESS)
        status = (has_field(settings) ? field_run : lattice_run)(&traffic, settings);
    return traffic_close(&traffic, status);
}

static const struct argp_option OPTIONS[] = {
    {"mpi", KEY_MPI, "1.1.1.2", 0, "Ranks along each axis, between . x or , (default: balanced)",
     0},
    {"L", KEY_LENGTHS, "FIRST:LAST:STEP", 0, "The lattice's local lengths (default 16:64:4)", 0},
    {"grid", KEY_GRID, "512x512", 0, "Exchange a field of that many doubles, not a lattice", 0},
    {"input", KEY_INPUT, "FIELD.npy", 0, "Exchange the field in that file", 0},
    {"width", KEY_WIDTH, "W[,W...]", 0, "Ghost width, for all axes or for each (default 1)", 0},
    {"periodic", KEY_PERIODIC, "0|1[,...]", 0, "For all axes or for each (default 1)", 0},
    {"corners", KEY_CORNERS, NULL, 0, "Fill edges and corners too", 0},
    {"indexed", KEY_INDEXED, NULL, 0, "Hold the field as a sparse solver does, with index lists",
     0},
    {"dump", KEY_DUMP, "DIR", 0, "Write each rank's cells and ghosts to DIR/rank-R.npy", 0},
    {"fill", KEY_FILL, "VALUE", 0, "What ghosts hold that nothing fills (default 0)", 0},
    TRAFFIC_OPTIONS,
    {0}};

static const column COLUMNS[] = {{"memory", "params.memory", COLUMN_TEXT, 0},
                                 {"grid", "params.grid", COLUMN_TEXT, 0},
                                 {"L", "params.L", COLUMN_INTEGER, 0},
                                 {"dim", "params.dim", COLUMN_INTEGER, 0},
                                 {"packet bytes", "params.bytes", COLUMN_INTEGER, 0},
                                 {"method", "method", COLUMN_TEXT, 0},
                                 {"path", "path", COLUMN_TEXT, 0},
                                 {"issue", "issue", COLUMN_TEXT, 0},
                                 {"time (us)", "seconds.median", COLUMN_NUMBER, 1e6},
                                 {"host (us)", "host_seconds.median", COLUMN_NUMBER, 1e6},
                                 {"MB/s/node", "bytes_per_second", COLUMN_NUMBER, 1e-6},
                                 {0}};

const job halo_job = {
    .name = "halo",
    .summary = "time and verify halo exchange on a grid of ranks",
    .examples =
        "  mpirun -n 2 weft halo --mpi 1.1.1.2 --L 16:64:4\n"
        "  mpirun -n 4 weft halo --mpi 2x2 --grid 512x512 --periodic 1,0 --corners\n"
        "  mpirun -n 4 weft halo --input field.npy --width 2 --dump ghosts\n"
        "  mpirun -n 2 weft halo --memory device --method mpi-tuned,auto --issue blocking\n",
    .ranks = RANKS_MPI,
    .fewest_ranks = 1,
    .methods = HALO_METHODS,
    .defaults = &(const halo_settings){.lengths = {16, 64, 4}},
    .settings_bytes = sizeof(halo_settings),
    .options = OPTIONS,
    .parse = parse,
    .run = run,
    .columns = COLUMNS,
    .gpu_checks =
        (const char *const[]){"--L 24 --memory device --repeats 3",
                              "--grid 128x128x128 --corners --memory device --repeats 3", NULL},
    .cpu_checks =
        (const char *const[]){"--L 8 --memory host --repeats 3",
                              "--grid 48x48x48 --corners --memory device --repeats 3", NULL},
};
