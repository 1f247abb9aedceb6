/* The HTML page of `weft report`. It has no script, and refers to nothing outside itself. */
#ifndef TOOL_PAGE_H
#define TOOL_PAGE_H

#include <jansson.h>
#include <stdio.h>

/* `runs` is an array of {"name": a file's, "document": as document_read gave it}. */
void page_print(FILE *file, const json_t *runs);

#endif
