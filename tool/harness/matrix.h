/* Prints cells as matrices. */
#ifndef TOOL_HARNESS_MATRIX_H
#define TOOL_HARNESS_MATRIX_H

#include <jansson.h>
#include <stdio.h>

/* Prints each matrix among `rows` that has several cells, with a blank line after it. Returns a new
 * array of the other rows. */
json_t *matrices_print(FILE *file, const json_t *rows);

#endif
