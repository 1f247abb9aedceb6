#include "harness/matrix.h"

#include "harness/cells.h"
#include "harness/failure.h"
#include "output/table.h"
#include "output/text.h"

#include <limits.h>

enum { MOST_SHOWN = 16, SLOWEST_SHOWN = 3, SMALL_BYTES = 1 << 16, CELL_WIDTH = 8 };

/* The values along one side, in rising order. */
typedef struct side {
    int values[MOST_SHOWN];
    int count;
} side;

static const column *figure_of(const json_t *cell)
{
    static const column latency = {"us", "seconds.median", COLUMN_NUMBER, 1e6};
    static const column rate = {"GB/s", "bytes_per_second", COLUMN_NUMBER, 1e-9};
    bool is_small = row_number(cell, "params.bytes") < SMALL_BYTES;
    return is_small && row_is(cell, "params.mode", "latency") ? &latency : &rate;
}

static const char *format_cell(const json_t *cell, char text[CELL_BYTES])
{
    const column *figure = figure_of(cell);
    if (!row_field(cell, figure->path))
        return cell ? row_text(cell, "status") : "-";
    table_format(figure, row_field(cell, figure->path), text);
    return text;
}

/* False if there are too many to show. */
static bool list_side(const json_t *cells, int (*place_of)(const json_t *cell), side *side)
{
    for (int last = -1;; side->values[side->count++] = last) {
        int next = INT_MAX;
        for (size_t i = 0; i < json_array_size(cells); i++) {
            int place = place_of(json_array_get(cells, i));
            next = place > last && place < next ? place : next;
        }
        if (next == INT_MAX || side->count == MOST_SHOWN)
            return next == INT_MAX;
        last = next;
    }
}

static const json_t *find_cell(const json_t *cells, int down, int across)
{
    for (size_t i = 0; i < json_array_size(cells); i++) {
        const json_t *cell = json_array_get(cells, i);
        if (cell_down(cell) == down && cell_across(cell) == across)
            return cell;
    }
    return NULL;
}

static void print_grid(FILE *file, const json_t *cells, const side *down, const side *across)
{
    const cell_axes *axes = cell_axes_of(json_array_get(cells, 0));
    char text[CELL_BYTES];
    int width = fprintf(file, "%s \\ %s", axes->down, axes->across);
    for (int j = 0; j < across->count; j++)
        fprintf(file, "%*d", CELL_WIDTH, across->values[j]);
    for (int i = 0; i < down->count; i++) {
        fprintf(file, "\n%-*d", width, down->values[i]);
        for (int j = 0; j < across->count; j++)
            fprintf(file, "%*s", CELL_WIDTH,
                    format_cell(find_cell(cells, down->values[i], across->values[j]), text));
    }
    fputc('\n', file);
}

static void print_extremes(FILE *file, const json_t *sorted)
{
    size_t count = json_array_size(sorted);
    char text[CELL_BYTES];
    fprintf(file, "%zu pairs: best %s", count, format_cell(json_array_get(sorted, 0), text));
    fprintf(file, ", median %s, worst", format_cell(json_array_get(sorted, count / 2), text));
    for (size_t i = 0; i < SLOWEST_SHOWN && i < count; i++) {
        const json_t *cell = json_array_get(sorted, count - 1 - i);
        fprintf(file, "%s %s (%d-%d)", i ? "," : "", format_cell(cell, text), cell_down(cell),
                cell_across(cell));
    }
    fputc('\n', file);
}

static void print_caption(FILE *file, const json_t *first, const json_t *middle)
{
    char caption[MESSAGE_BYTES] = "";
    json_t *params = cell_common_params(first);
    text_append_params(caption, sizeof caption, params);
    json_decref(params);
    fprintf(file, "%s in %s, %s", row_text(first, "method"), figure_of(first)->title, caption);
    if (row_field(middle, "speedup") && !row_is(middle, "baseline", row_text(middle, "method")))
        fprintf(file, " (the median cell: %.2fx %s)", row_number(middle, "speedup"),
                row_text(middle, "baseline"));
    fputc('\n', file);
}

static void print_matrix(FILE *file, const json_t *cells)
{
    json_t *sorted = cells_by_time(cells);
    side down = {0};
    side across = {0};
    print_caption(file, json_array_get(cells, 0),
                  json_array_get(sorted, json_array_size(sorted) / 2));
    if (list_side(cells, cell_down, &down) && list_side(cells, cell_across, &across))
        print_grid(file, cells, &down, &across);
    else
        print_extremes(file, sorted);
    fputc('\n', file);
    json_decref(sorted);
}

json_t *matrices_print(FILE *file, const json_t *rows)
{
    json_t *rest = json_array();
    json_t *matrices = cells_group(rows);
    const char *name = NULL;
    json_t *cells = NULL;
    json_object_foreach (matrices, name, cells) {
        if (json_array_size(cells) > 1)
            print_matrix(file, cells);
        else
            json_array_extend(rest, cells);
    }
    json_decref(matrices);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!cell_axes_of(json_array_get(rows, i)))
            json_array_append(rest, json_array_get(rows, i));
    return rest;
}
