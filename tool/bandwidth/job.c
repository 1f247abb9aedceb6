/* weft bandwidth: its options, and which series they ask for. */
#include "bandwidth/series.h"
#include "harness/parse.h"
#include "harness/sweep.h"
#include "info/topology.h"

enum { KEY_DIRECTION = FIRST_JOB_KEY, KEY_MODE, KEY_SIZE };

#define MOST_BYTES ((uint64_t)1 << 40)

typedef struct bandwidth_settings {
    uint32_t directions; /* bit N stands for DIRECTIONS[N]; 0 for all that apply */
    bool skips[2];       /* bandwidth, and latency */
    sweep sizes;
} bandwidth_settings;

static weft_status take_direction(const char *item, void *state)
{
    const char *names[DIRECTION_COUNT + 1] = {0};
    for (int i = 0; i < DIRECTION_COUNT; i++)
        names[i] = DIRECTIONS[i].name;
    int choice = 0;
    TRY(parse_choice(item, names, &choice));
    ((bandwidth_settings *)state)->directions |= 1U << choice;
    return WEFT_SUCCESS;
}

static weft_status parse(void *given, int key, const char *text)
{
    bandwidth_settings *settings = given;
    int mode = 0;
    switch (key) {
    case KEY_DIRECTION:
        return parse_items(text, ",", take_direction, settings);
    case KEY_SIZE:
        return sweep_parse_sizes(text, 1, MOST_BYTES, &settings->sizes);
    case KEY_MODE:
        TRY(parse_choice(text, COPY_MODES, &mode));
        settings->skips[mode] = false;
        settings->skips[!mode] = true;
        return WEFT_SUCCESS;
    default:
        /* Sizes without a mode are for bandwidth. */
        if (settings->sizes.count && !settings->skips[0])
            settings->skips[1] = true;
        return WEFT_SUCCESS;
    }
}

static bool is_wanted(const series *series, const bandwidth_settings *settings)
{
    const direction *direction = series->direction;
    if (settings->directions)
        return settings->directions >> (direction - DIRECTIONS) & 1;
    bool is_one_copy = direction->inward != direction->outward && !direction->all_near &&
                       direction->far != FAR_OTHER_DEVICES;
    return (is_one_copy || !series->waits_for_each) &&
           (weft_context_device_count(series->session->context) > 1 ||
            series_suits_one_device(direction));
}

static weft_status run_mode(series series, const bandwidth_settings *settings)
{
    static const sweep usual[] = {{1, {256 << 20}}, {1, {8}}};
    const sweep *sizes = settings->sizes.count ? &settings->sizes : &usual[series.waits_for_each];
    for (int i = 0; i < DIRECTION_COUNT; i++) {
        series.direction = &DIRECTIONS[i];
        for (int size = 0; is_wanted(&series, settings) && size < sizes->count; size++) {
            series.bytes = sizes->values[size];
            TRY(series_measure(&series));
        }
    }
    return WEFT_SUCCESS;
}

static weft_status run(session *session, const void *given)
{
    const bandwidth_settings *settings = given;
    if (weft_context_device_count(session->context) > MOST_BANDWIDTH_DEVICES)
        return FAIL_USAGE("bandwidth takes at most %d devices", MOST_BANDWIDTH_DEVICES);
    series series = {.session = session};
    TRY(topology_open(&series.topology));
    weft_status status = WEFT_SUCCESS;
    for (int mode = 0; mode < 2 && status == WEFT_SUCCESS; mode++) {
        series.waits_for_each = mode;
        if (!settings->skips[mode])
            status = run_mode(series, settings);
    }
    hwloc_topology_destroy(series.topology);
    return status;
}

static const job_method METHODS[] = {
    [COPY_PAGEABLE] = {"pageable", ROLE_BASELINE, "the runtime's copy, on memory from malloc"},
    [COPY_VIA_HOST] = {"via-host", ROLE_BASELINE, "between devices: to pinned memory, and on"},
    [COPY_ENGINE] = {"engine", ROLE_LIBRARY, "the runtime's copy, on pinned or device memory"},
    [COPY_KERNEL] = {"kernel", ROLE_LIBRARY, "a kernel's loads and stores, on the same"},
    {0}};

static const struct argp_option OPTIONS[] = {
    {"direction", KEY_DIRECTION, "A,B", 0,
     "host-to-device, device-to-host, host-bidirectional, device-to-device, device-from-device, "
     "device-bidirectional, host-to-all, all-to-host, one-to-all, all-to-one (default: all that "
     "apply)",
     0},
    {"mode", KEY_MODE, "bw|latency", 0,
     "Copies back to back, or each one waited for (default: both; with --size, bw)", 0},
    {"size", KEY_SIZE, "MIN:MAX", 0,
     "Sizes that double, one size, or a list (default: 256M, and 8 for latency)", 0},
    {0}};

static const column COLUMNS[] = {{"direction", "params.direction", COLUMN_TEXT, 0},
                                 {"device", "params.device", COLUMN_INTEGER, 0},
                                 {"mode", "params.mode", COLUMN_TEXT, 0},
                                 {"size", "params.bytes", COLUMN_BYTES, 0},
                                 {"method", "method", COLUMN_TEXT, 0},
                                 {"time (us)", "seconds.median", COLUMN_NUMBER, 1e6},
                                 {"GB/s", "bytes_per_second", COLUMN_NUMBER, 1e-9},
                                 {"of link", "share_of_limit", COLUMN_PERCENT, 0},
                                 {0}};

const job bandwidth_job = {
    .name = "bandwidth",
    .summary = "time and verify copies between the host and the devices",
    .examples = "  weft bandwidth\n"
                "  weft bandwidth --direction host-to-device --size 4K:1G\n"
                "  weft bandwidth --mode latency --method engine\n",
    .ranks = RANKS_ONE,
    .methods = METHODS,
    .settings_bytes = sizeof(bandwidth_settings),
    .options = OPTIONS,
    .parse = parse,
    .run = run,
    .columns = COLUMNS,
    .gpu_checks =
        (const char *const[]){"--direction host-to-device --size 32M --repeats 3",
                              "--direction device-to-host --size 32M --repeats 3",
                              "--direction device-to-device --size 64M --repeats 3", NULL},
    .cpu_checks = (const char *const[]){"--direction host-to-device --size 4M --repeats 3",
                                        "--direction device-to-device --size 4M --repeats 3", NULL},
};
