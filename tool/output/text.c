#include "output/text.h"

#include "output/table.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void text_append(char *text, size_t capacity, const char *format, ...)
{
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, capacity - used, format, arguments);
    va_end(arguments);
}

void text_append_params(char *text, size_t capacity, const json_t *params)
{
    const char *gap = "";
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)params, key, value) {
        char cell[CELL_BYTES];
        column shown = {.style = strcmp(key, "bytes") == 0 ? COLUMN_BYTES : COLUMN_TEXT};
        table_format(&shown, value, cell);
        text_append(text, capacity, "%s%s=%s", gap, key, cell);
        gap = " ";
    }
}

void text_make_printable(char *text)
{
    for (; *text; text++)
        if (iscntrl((unsigned char)*text))
            *text = ' ';
}

json_t *text_to_json(const char *text)
{
    json_t *value = json_string(text);
    char *ascii = value ? NULL : strdup(text);
    if (!ascii)
        return value;
    for (char *letter = ascii; *letter; letter++)
        if ((unsigned char)*letter > 127)
            *letter = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

void text_add_once(json_t *array, const char *text)
{
    json_t *value = text_to_json(text);
    size_t place = 0;
    while (place < json_array_size(array) && !json_equal(json_array_get(array, place), value))
        place++;
    if (place == json_array_size(array))
        json_array_append(array, value);
    json_decref(value);
}
