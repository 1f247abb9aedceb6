/* `weft report`: results as one HTML page. */
#include "harness/failure.h"
#include "harness/job.h"
#include "output/file.h"
#include "output/text.h"
#include "results/document.h"
#include "results/page.h"

#include <string.h>
#include <unistd.h>

enum { KEY_OUTPUT = FIRST_JOB_KEY, MOST_FILES = 256 };

typedef struct report_settings {
    const char *paths[MOST_FILES];
    int path_count;
    const char *output;
} report_settings;

static weft_status parse(void *given, int key, const char *text)
{
    report_settings *settings = given;
    switch (key) {
    case KEY_OUTPUT:
        settings->output = text;
        return WEFT_SUCCESS;
    case ARGP_KEY_ARG:
        if (settings->path_count == MOST_FILES)
            return FAIL_USAGE("the most is %d results files", MOST_FILES);
        settings->paths[settings->path_count++] = text;
        return WEFT_SUCCESS;
    default:
        if (!settings->path_count)
            return FAIL_USAGE("name a results file, as '--format json --output FILE' makes it");
        if (!settings->output && isatty(STDOUT_FILENO))
            return FAIL_USAGE("name the page with --output, or redirect it");
        return WEFT_SUCCESS;
    }
}

static weft_status read_runs(const report_settings *settings, json_t *runs)
{
    for (int i = 0; i < settings->path_count; i++) {
        const char *path = settings->paths[i];
        json_t *document = NULL;
        TRY(document_read(path, &document));
        json_t *name = text_to_json(strcmp(path, "-") == 0 ? "Results" : basename(path));
        if (json_array_append_new(runs, json_pack("{so so}", "name", name, "document", document)))
            return FAIL_MEMORY();
    }
    return WEFT_SUCCESS;
}

static void print(FILE *file, const void *runs)
{
    page_print(file, runs);
}

static weft_status run(const void *given, enum exit_status *found)
{
    const report_settings *settings = given;
    *found = EXIT_WELL; /* whatever the results say */
    TRY(file_check_spares(settings->output, settings->paths, settings->path_count));
    json_t *runs = json_array();
    weft_status status = read_runs(settings, runs);
    if (status == WEFT_SUCCESS)
        status = file_deliver(settings->output, print, runs);
    json_decref(runs);
    return status;
}

static const struct argp_option OPTIONS[] = {
    {"output", KEY_OUTPUT, "FILE", 0, "Write the page to FILE, atomically", 0}, {0}};

const job report_job = {
    .name = "report",
    .summary = "draw results as one self-contained HTML page",
    .arguments = "RESULTS.json...",
    .examples = "  weft report node.json --output node.html\n"
                "  weft report node.json pingpong.json sync.json --output node.html\n",
    .settings_bytes = sizeof(report_settings),
    .options = OPTIONS,
    .parse = parse,
    .run_on_files = run,
};
