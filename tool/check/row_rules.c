/* The findings that follow from single workloads. */
#include "check/rules.h"
#include "harness/failure.h"
#include "output/table.h"
#include "output/text.h"

/* Short messages mostly measure how the ranks were placed. */
static const double FEWEST_BYTES = 1 << 20;
static const double CLEARLY_SLOWER = 1.25;

void find_wrong_data(const json_t *report, json_t *cases)
{
    const json_t *rows = row_field(report, "results");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!row_is(row, "status", "wrong"))
            continue;
        char at[MESSAGE_BYTES] = "";
        text_append_params(at, sizeof at, row_field(row, "params"));
        case_add(cases, "%s %s at %s: %s", row_text(row, "job"), row_text(row, "method"), at,
                 row_text(row, "reason"));
    }
}

static bool is_long_device_message(const json_t *row, const char *method)
{
    return row_is(row, "job", "pingpong") && row_is(row, "method", method) &&
           row_is(row, "status", "ok") && row_is(row, "params.memory", "device") &&
           row_number(row, "params.bytes") >= FEWEST_BYTES;
}

static void compare_with_staging(const json_t *rows, const json_t *direct, json_t *cases)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *staged = json_array_get(rows, i);
        if (is_long_device_message(staged, "naive-staged") &&
            json_equal(row_field(staged, "params"), row_field(direct, "params")) &&
            row_number(direct, "seconds.min") >
                CLEARLY_SLOWER * row_number(staged, "seconds.median"))
            case_add(cases,
                     "%g MiB of device memory went at %.1f GB/s by MPI alone, and at %.1f GB/s "
                     "through the host",
                     row_number(direct, "params.bytes") / (1 << 20),
                     row_number(direct, "bytes_per_second") * 1e-9,
                     row_number(staged, "bytes_per_second") * 1e-9);
    }
}

void find_slow_gpu_support(const json_t *report, json_t *cases)
{
    const json_t *rows = row_field(report, "results");
    bool has_gpus = json_array_size(row_field(report, "machine.gpus"));
    for (size_t i = 0; has_gpus && i < json_array_size(rows); i++)
        if (is_long_device_message(json_array_get(rows, i), "mpi"))
            compare_with_staging(rows, json_array_get(rows, i), cases);
}
