#include "results/plot.h"

#include "output/text.h"

#include <math.h>
#include <stdlib.h>

enum { LEFT = 48, TOP = 38, ROOM = 464, WIDEST_CELL = 58, TALLEST_CELL = 34, LABEL_WIDTH = 28 };

typedef struct side {
    const char *param;
    double *positions;
    size_t count;
    double pitch;
} side;

typedef struct grid {
    const plot *plot;
    side down, across;
    double best;        /* the value that gets the darkest shade */
    html_prefix prefix; /* of the numbers in the cells */
} grid;

static double offset_of(const side *side, double position)
{
    return side->pitch * (double)plot_find(side->positions, side->count, position);
}

/* A device's copy to itself is so fast that it would leave all the links pale. */
static double find_best(const grid *grid, bool with_own)
{
    const plot *plot = grid->plot;
    double best = 0;
    for (size_t i = 0; i < json_array_size(plot->rows); i++) {
        const json_t *row = json_array_get(plot->rows, i);
        double value = plot_value(plot, row);
        bool is_own = json_equal(row_field(row, "params.device"), row_field(row, "params.peer"));
        if (value > 0 && (with_own || !is_own) &&
            (best == 0 || (value > best) == plot->shown->is_rate))
            best = value;
    }
    return best > 0 || with_own ? best : find_best(grid, true);
}

static void print_cell_text(const grid *grid, const json_t *row, double x, double y)
{
    FILE *file = grid->plot->file;
    double number = plot_value(grid->plot, row) / grid->prefix.factor;
    fprintf(file, "<text x=\"%.1f\" y=\"%.1f\">", x, y);
    if (row_is(row, "status", "ok"))
        fprintf(file, number < 999.5 ? "%.3g" : "%.0f", number);
    else
        fputs(row_is(row, "status", "skipped") ? "&ndash;" : "&times;", file);
    fputs("</text>", file);
}

static void print_cell(const grid *grid, const json_t *row, double down, double across)
{
    FILE *file = grid->plot->file;
    double x = LEFT + offset_of(&grid->across, across);
    double y = TOP + offset_of(&grid->down, down);
    double value = plot_value(grid->plot, row);
    double share = 0;
    if (value > 0)
        share = fmin(1, grid->plot->shown->is_rate ? value / grid->best : grid->best / value);
    fprintf(file, "<g class=\"cell %s%s\">", row_text(row, "status"), share > 0.7 ? " dark" : "");
    char place[CELL_BYTES];
    snprintf(place, sizeof place, "%s %g", grid->down.param, down);
    if (grid->across.param)
        text_append(place, sizeof place, ", %s %g", grid->across.param, across);
    plot_tooltip(grid->plot, place, row);
    fprintf(file,
            "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" "
            "fill=\"hsl(212,72%%,%.0f%%)\"/>",
            x, y, 0.96 * grid->across.pitch, 0.94 * grid->down.pitch, 97 - 60 * share);
    if (grid->across.pitch >= LABEL_WIDTH && grid->down.pitch >= LABEL_WIDTH / 2.0)
        print_cell_text(grid, row, x + 0.48 * grid->across.pitch, y + 0.47 * grid->down.pitch + 4);
    fputs("</g>\n", file);
}

static void print_labels(const grid *grid)
{
    FILE *file = grid->plot->file;
    const side *down = &grid->down;
    const side *across = &grid->across;
    fputs("<g class=\"faint\" text-anchor=\"middle\">", file);
    for (size_t i = 0; i < down->count; i += (size_t)ceil(LABEL_WIDTH / 2.0 / down->pitch))
        fprintf(file, "<text x=\"%d\" y=\"%.1f\">%g</text>", LEFT - 14,
                TOP + ((double)i + 0.47) * down->pitch + 4, down->positions[i]);
    fprintf(file, "<text transform=\"translate(12 %.1f) rotate(-90)\">%s</text>",
            TOP + (double)down->count * down->pitch / 2, down->param);
    for (size_t i = 0; across->param && i < across->count;
         i += (size_t)ceil(LABEL_WIDTH / across->pitch))
        fprintf(file, "<text x=\"%.1f\" y=\"%d\">%g</text>",
                LEFT + ((double)i + 0.48) * across->pitch, TOP - 7, across->positions[i]);
    if (across->param)
        fprintf(file, "<text x=\"%.1f\" y=\"13\">%s</text>",
                LEFT + (double)across->count * across->pitch / 2, across->param);
    fputs("</g>\n", file);
}

/* A round trip, or traffic both ways, is measured once for a pair of ranks. */
static bool is_mirrored(const json_t *row)
{
    return row_field(row, "params.from") && row_field(row, "params.to") &&
           (row_is(row, "params.mode", "latency") || row_is(row, "params.mode", "bibw"));
}

/* So that both sides of a mirrored map have every rank. */
static json_t *with_mirror_images(const json_t *rows)
{
    json_t *all = json_copy((json_t *)rows);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!is_mirrored(row))
            continue;
        json_t *image = json_copy((json_t *)row);
        json_object_set_new(image, "params",
                            json_pack("{sO sO}", "from", row_field(row, "params.to"), "to",
                                      row_field(row, "params.from")));
        json_array_append_new(all, image);
    }
    return all;
}

static side make_side(const json_t *rows, const char *param, double largest_pitch)
{
    side made = {.param = param};
    made.positions = plot_positions(rows, param, &made.count);
    made.pitch = fmin(largest_pitch, ROOM / fmax(1, (double)made.count));
    return made;
}

static void print_key(const grid *grid)
{
    const plot *plot = grid->plot;
    double limit = plot_limit(plot);
    const json_t *first = json_array_get(plot->rows, 0);
    html_wrap(plot->file, "<p class=\"key\"><b>", row_text(first, "method"), "</b>");
    fprintf(plot->file, ": %s in %s%s, darkest at ", plot->shown->name, grid->prefix.name,
            plot->shown->unit);
    html_amount(plot->file, grid->best, plot->shown->unit);
    fputc('.', plot->file);
    if (limit > 0 && !row_is(first, "role", "limit")) {
        fputs(" Limit: ", plot->file);
        html_amount(plot->file, limit, plot->shown->unit);
    }
    fputs("</p>", plot->file);
}

void plot_heat_map(const plot *plot, const char *down, const char *across)
{
    json_t *cells = with_mirror_images(plot->rows);
    grid grid = {
        plot, make_side(cells, down, TALLEST_CELL), make_side(cells, across, WIDEST_CELL), 0, {0}};
    grid.best = find_best(&grid, false);
    grid.prefix = html_prefix_for(grid.best);
    double width = LEFT + (double)grid.across.count * grid.across.pitch + 8;
    fputs("<div class=\"map\">", plot->file);
    print_key(&grid);
    fprintf(plot->file, "<svg class=\"heat-map\" width=\"%.0f\" viewBox=\"0 0 %.0f %.0f\">\n",
            width, width, TOP + (double)grid.down.count * grid.down.pitch + 8);
    print_labels(&grid);
    for (size_t i = 0; grid.down.count && grid.across.count && i < json_array_size(cells); i++) {
        const json_t *row = json_array_get(cells, i);
        print_cell(&grid, row, plot_position(row, down), plot_position(row, across));
    }
    fputs("</svg></div>\n", plot->file);
    free(grid.down.positions);
    free(grid.across.positions);
    json_decref(cells);
}
