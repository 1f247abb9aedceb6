/* Small helpers for text in buffers and in JSON. */
#ifndef TOOL_TEXT_H
#define TOOL_TEXT_H

#include <jansson.h>

/* Adds to the string in `text`, as far as `capacity` allows. */
void text_append(char *text, size_t capacity, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds "bytes=8 memory=host". */
void text_append_params(char *text, size_t capacity, const json_t *params);

/* Turns line breaks, and other characters that a terminal would obey, into spaces. */
void text_make_printable(char *text);

/* A JSON string. If `text` is not UTF-8, its bytes outside ASCII become '?'. */
json_t *text_to_json(const char *text);

/* Appends `text` to a JSON array that does not hold it yet. */
void text_add_once(json_t *array, const char *text);

#endif
