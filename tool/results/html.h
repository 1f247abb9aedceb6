/* Writes values into HTML and SVG. Whatever comes from a results file goes through these. */
#ifndef TOOL_HTML_H
#define TOOL_HTML_H

#include "output/table.h"

/* Safe between tags, and inside a quoted attribute. */
void html_text(FILE *file, const char *text);

/* `before` and `after` are markup. */
void html_wrap(FILE *file, const char *before, const char *text, const char *after);

/* As a column of that style shows it. Nothing for NULL. */
void html_value(FILE *file, column_style style, const json_t *value);

typedef struct html_prefix {
    const char *name;
    double factor;
} html_prefix;

/* The decimal prefix that leaves from 1 to 999 of `amount`. */
html_prefix html_prefix_for(double amount);

/* Three digits and a decimal prefix: "12.5 GB/s". */
void html_amount(FILE *file, double amount, const char *unit);

/* "bytes 64 KiB", "memory host", each in a span. */
void html_params(FILE *file, const json_t *params);

/* As table_print does it, but nothing if there is no row. A column of "params" shows them all. */
void html_table(FILE *file, const column *columns, const json_t *rows);

#endif
