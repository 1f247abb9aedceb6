#include "transport/setup/tuning_table.h"

#include "util/hash.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char TITLE[] = "weft tuning results 1";
static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

/* The second is far more than a full table has. */
enum { LINE_BYTES = 512, MOST_LINES = 200000 };

void weft_tuning_table_clear(weft_tuning_table *table)
{
    memset(table, 0xff, sizeof *table);
}

uint32_t *weft_tuning_table_find(weft_tuning_table *table, const weft_ends *ends)
{
    const weft_end *sender = &ends->sender;
    const weft_end *receiver = &ends->receiver;
    const bool traits[] = {
        sender->same_node, sender->has_other_gpu, sender->across_pcie || receiver->across_pcie,
        sender->on_device, receiver->on_device,   sender->polls,
        receiver->polls,   receiver->registered};
    _Static_assert(1 << sizeof traits / sizeof *traits == WEFT_TUNING_KINDS, "a bit for each");
    unsigned kind = 0;
    for (unsigned i = 0; i < sizeof traits / sizeof *traits; i++)
        kind |= (unsigned)traits[i] << i;
    int size = 63 - __builtin_clzll(sender->bytes | 1);
    return table->times[kind][size < WEFT_TUNING_SIZES ? size : WEFT_TUNING_SIZES - 1];
}

/* A checksum covers the results, so a digit that has changed does not pass for a measurement. */
void weft_tuning_table_write(const weft_tuning_table *table, const char *machine, FILE *file)
{
    uint64_t checksum = 0;
    fprintf(file, "%s\n%s\n", TITLE, machine);
    for (int kind = 0; kind < WEFT_TUNING_KINDS; kind++)
        for (int size = 0; size < WEFT_TUNING_SIZES; size++)
            for (size_t row = 0; weft_path_at(row); row++) {
                if (table->times[kind][size][row] == WEFT_UNMEASURED)
                    continue;
                char line[LINE_BYTES];
                snprintf(line, sizeof line, "%d %d %" PRIu32 " %s", kind, size,
                         table->times[kind][size][row], weft_path_at(row)->name);
                checksum = weft_hash_text(checksum, line);
                fprintf(file, "%s\n", line);
            }
    fprintf(file, "end %016" PRIx64 "\n", checksum);
}

typedef struct reader {
    FILE *file;
    int number;
    char buffer[LINE_BYTES];
} reader;

/* The next line that has anything on it, without the space around that; or NULL. */
static const char *read_line(reader *lines)
{
    while (lines->number < MOST_LINES && fgets(lines->buffer, sizeof lines->buffer, lines->file)) {
        char *start = lines->buffer;
        if (++lines->number == 1 && !strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
            start += strlen(BYTE_ORDER_MARK);
        for (size_t end = strlen(start); end && isspace((unsigned char)start[end - 1]); end--)
            start[end - 1] = '\0';
        start += strspn(start, " \t");
        if (*start)
            return start;
    }
    return NULL;
}

static bool read_result(weft_tuning_table *table, const char *line)
{
    char *rest = NULL;
    unsigned long kind = strtoul(line, &rest, 10);
    unsigned long size = strtoul(rest, &rest, 10);
    unsigned long time = strtoul(rest, &rest, 10);
    if (kind >= WEFT_TUNING_KINDS || size >= WEFT_TUNING_SIZES || *rest != ' ')
        return false;
    for (size_t row = 0; weft_path_at(row); row++)
        if (!strcmp(rest + 1, weft_path_at(row)->name))
            table->times[kind][size][row] = (uint32_t)time;
    return true;
}

static weft_status read_results(weft_tuning_table *table, reader *lines)
{
    uint64_t checksum = 0;
    const char *line = NULL;
    while ((line = read_line(lines)) && strncmp(line, "end ", 4) != 0) {
        if (!read_result(table, line))
            return WEFT_FAIL(WEFT_ERROR_INVALID, "it is damaged at line %d", lines->number);
        checksum = weft_hash_text(checksum, line);
    }
    if (!line)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "it is damaged: its end is missing");
    if (strtoull(line + 4, NULL, 16) != checksum)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "it is damaged: its checksum is wrong");
    return WEFT_SUCCESS;
}

weft_status weft_tuning_table_read(weft_tuning_table *table, const char *machine, FILE *file,
                                   bool *is_foreign)
{
    reader lines = {.file = file};
    const char *line = read_line(&lines);
    weft_tuning_table_clear(table);
    *is_foreign = line ? strcmp(line, TITLE) != 0 : !feof(file);
    if (*is_foreign)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "it does not begin with \"%s\"", TITLE);
    line = line ? read_line(&lines) : NULL;
    if (!line)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "it is empty");
    if (strcmp(line, machine) != 0)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "it is stale: it is for \"%.200s\"", line);
    weft_status status = read_results(table, &lines);
    if (status != WEFT_SUCCESS)
        weft_tuning_table_clear(table);
    return status;
}
