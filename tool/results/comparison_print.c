#include "output/csv.h"
#include "output/report.h"
#include "output/text.h"
#include "results/comparison.h"

static const column COLUMNS[] = {{"verdict", "verdict", COLUMN_TEXT, 0},
                                 {"job", "job", COLUMN_TEXT, 0},
                                 {"method", "method", COLUMN_TEXT, 0},
                                 {"old", "old_seconds", COLUMN_DURATION, 0},
                                 {"new", "new_seconds", COLUMN_DURATION, 0},
                                 {"new/old", "ratio", COLUMN_RATIO, 0},
                                 {"at", "at", COLUMN_TEXT, 0},
                                 {"reason", "reason", COLUMN_TEXT, 0},
                                 {0}};

/* The worst first. */
static const struct {
    const char *name;
    bool is_listed;
} VERDICTS[] = {{"wrong", true},    {"failed", true},   {"slower", true}, {"lost", true},
                {"only-old", true}, {"only-new", true}, {"noisy", true},  {"faster", true},
                {"gained", true},   {"skipped", false}, {"same", false}};

/* Without its params, by which the table would part the lines. */
static json_t *make_line(json_t *row)
{
    char at[CELL_BYTES] = "";
    text_append_params(at, sizeof at, row_field(row, "params"));
    json_t *line = json_copy(row);
    json_object_del(line, "params");
    json_object_set_new(line, "at", text_to_json(at));
    return line;
}

/* Fills `lines` with the rows that are worth a look, and `tally` with "2 slower, 40 same". */
static void sort_out(const json_t *rows, json_t *lines, char tally[CELL_BYTES])
{
    for (size_t kind = 0; kind < sizeof VERDICTS / sizeof *VERDICTS; kind++) {
        size_t count = 0;
        for (size_t i = 0; i < json_array_size(rows); i++) {
            json_t *row = json_array_get(rows, i);
            if (!row_is(row, "verdict", VERDICTS[kind].name))
                continue;
            count++;
            if (VERDICTS[kind].is_listed)
                json_array_append_new(lines, make_line(row));
        }
        if (count)
            text_append(tally, CELL_BYTES, "%s%zu %s", *tally ? ", " : "", count,
                        VERDICTS[kind].name);
    }
}

static void print_field(FILE *file, const char *label, const json_t *object, const char *key)
{
    char text[MESSAGE_BYTES];
    snprintf(text, sizeof text, "%s", row_text(object, key));
    text_make_printable(text);
    if (*text)
        fprintf(file, "%s: %s\n", label, text);
}

static void print_table(FILE *file, const json_t *comparison)
{
    json_t *lines = json_array();
    char tally[CELL_BYTES] = "";
    sort_out(row_field(comparison, "comparisons"), lines, tally);
    print_field(file, "old", comparison, "old_machine");
    print_field(file, "new", comparison, "new_machine");
    print_field(file, "The new run stopped early", comparison, "error");
    print_field(file, "The new run fell back to the CPU", comparison, "fallback");
    const json_t *findings = row_field(comparison, "new_findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        print_field(file, "New finding", json_array_get(findings, i), "title");
    fputs(json_array_size(lines) ? "\n" : "", file);
    table_print(file, COLUMNS, lines);
    fprintf(file, "\n%s at a tolerance of %g%%: %s.\n",
            json_is_true(row_field(comparison, "passed")) ? "Passed" : "FAILED",
            100 * row_number(comparison, "tolerance"), *tally ? tally : "no rows");
    json_decref(lines);
}

void comparison_print(FILE *file, const json_t *comparison, output_format format)
{
    static const char *const leading[] = {
        "job", "method", "verdict", "fails", "old_seconds", "new_seconds", "ratio", "reason", NULL};
    if (format == FORMAT_JSON)
        report_print_json(file, comparison);
    else if (format == FORMAT_CSV)
        csv_print(file, leading, row_field(comparison, "comparisons"));
    else
        print_table(file, comparison);
}
