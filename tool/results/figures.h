/* Sorts a job's rows into figures, and picks the plot that suits each. */
#ifndef TOOL_FIGURES_H
#define TOOL_FIGURES_H

#include <jansson.h>
#include <stdio.h>

/* Every row of `rows`, which are of one job, ends up in exactly one figure. */
void figures_print(FILE *file, const json_t *rows);

#endif
