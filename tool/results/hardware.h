#ifndef TOOL_HARDWARE_H
#define TOOL_HARDWARE_H

#include <jansson.h>
#include <stdio.h>

/* HTML tables of what a document's "machine" holds. */
void hardware_print(FILE *file, const json_t *machine);

#endif
