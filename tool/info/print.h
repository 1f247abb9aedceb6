#ifndef TOOL_INFO_PRINT_H
#define TOOL_INFO_PRINT_H

#include <jansson.h>
#include <stdio.h>

/* The tables of `weft info`. */
void info_print(FILE *file, const json_t *report);

#endif
