#include "results/source.h"

#include "harness/failure.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static weft_status copy_stream(FILE *from, FILE *to)
{
    char block[BUFSIZ];
    size_t total = 0;
    for (size_t count; (count = fread(block, 1, sizeof block, from)) > 0;) {
        total += count;
        if (total > SOURCE_MOST_BYTES)
            return FAIL_USAGE("larger than the limit of %d MiB", SOURCE_MOST_BYTES >> 20);
        if (fwrite(block, 1, count, to) < count)
            return FAIL_MEMORY();
    }
    return ferror(from) ? FAIL_USAGE("%s", strerror(errno)) : WEFT_SUCCESS;
}

weft_status source_read(const char *path, source *file)
{
    FILE *from = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
    if (!from)
        return FAIL_USAGE("%s", strerror(errno));
    FILE *to = open_memstream(&file->bytes, &file->length);
    weft_status status = to ? copy_stream(from, to) : FAIL_MEMORY();
    if (to && fclose(to) != 0)
        status = FAIL_MEMORY();
    if (from != stdin)
        fclose(from);
    return status;
}

static bool starts_with(const char *bytes, size_t length, const char *mark)
{
    return length >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

static bool convert_from_utf16(const char *bytes, size_t length, source *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t)-1)
        return false;
    char *from = (char *)bytes;
    char *to = text->bytes;
    size_t room = 2 * length;
    bool converted = iconv(converter, &from, &length, &to, &room) != (size_t)-1;
    text->length = (size_t)(to - text->bytes);
    iconv_close(converter);
    return converted;
}

weft_status source_decode(const char *bytes, size_t length, source *text)
{
    bool is_utf16 =
        starts_with(bytes, length, "\xFF\xFE") || starts_with(bytes, length, "\xFE\xFF");
    size_t mark = starts_with(bytes, length, "\xEF\xBB\xBF") ? 3 : 0;
    source decoded = {malloc((is_utf16 ? 2 * length : length) + 1), length - mark};
    if (!decoded.bytes)
        return FAIL_MEMORY();
    if (!is_utf16) {
        memcpy(decoded.bytes, bytes + mark, decoded.length);
    } else if (!convert_from_utf16(bytes, length, &decoded)) {
        free(decoded.bytes);
        return FAIL_USAGE("damaged: it starts as UTF-16, and is not");
    }
    *text = decoded;
    return WEFT_SUCCESS;
}
