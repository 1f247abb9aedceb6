/* The one screen that `weft check` ends with. */
#ifndef TOOL_SUMMARY_H
#define TOOL_SUMMARY_H

#include <jansson.h>
#include <stdio.h>

/* A line for each run of rows that have the same "command", then notes and findings. */
void summary_print(FILE *file, const json_t *report);

#endif
