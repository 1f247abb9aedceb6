/* Sizes, grids, and the command lines of all jobs. */
#include "fuzz.h"
#include "harness/options.h"
#include "harness/parse.h"

#include <ctype.h>

enum { AXES = 6, MOST_WORDS = 32 };

/* Exact up to 2^64, and it does not wrap beyond. */
static long double read_digits(const char **cursor)
{
    REQUIRE(isdigit((unsigned char)**cursor));
    long double value = 0;
    for (; isdigit((unsigned char)**cursor); ++*cursor)
        value = 10 * value + (**cursor - '0');
    return value;
}

static long double read_size(const char *text)
{
    static const char UNITS[] = "BKMGT";
    long double value = read_digits(&text);
    const char *unit = *text ? strchr(UNITS, toupper((unsigned char)*text)) : UNITS;
    REQUIRE(unit);
    for (; unit > UNITS; unit--)
        value *= 1024;
    return value;
}

void fuzz_sizes(char *input, size_t length)
{
    (void)length;
    uint64_t bytes = 0;
    if (fuzz_accepted(parse_size(input, 0, UINT64_MAX, &bytes)))
        REQUIRE((long double)bytes == read_size(input));
    range sizes;
    if (fuzz_accepted(parse_size_range(input, 8, (uint64_t)1 << 50, &sizes)))
        REQUIRE(8 <= sizes.first && sizes.first <= sizes.last && sizes.last <= (uint64_t)1 << 50);
    if (fuzz_accepted(parse_range(input, 0, 400, &sizes)))
        REQUIRE(sizes.first <= sizes.last && sizes.last <= 400 && sizes.step > 0);
}

void fuzz_grids(char *input, size_t length)
{
    (void)length;
    uint64_t extents[AXES];
    int axes = 0;
    if (!fuzz_accepted(parse_list(input, (list_rules){".x,", 1, INT_MAX, AXES}, extents, &axes)))
        return;
    REQUIRE(axes >= 1 && axes <= AXES);
    const char *cursor = input;
    for (int axis = 0; axis < axes; axis++, cursor++) {
        REQUIRE(extents[axis] >= 1 && extents[axis] <= INT_MAX);
        REQUIRE((long double)extents[axis] == read_digits(&cursor));
        REQUIRE((*cursor == '\0') == (axis == axes - 1));
    }
}

void fuzz_options(char *input, size_t length)
{
    /* An option may try the path that it is given, and must stay in the working directory. */
    if (memchr(input, '/', length))
        return;
    char *words[MOST_WORDS + 1] = {0};
    for (int i = 0; input && i < MOST_WORDS; i++)
        words[i] = strsep(&input, " ");
    for (size_t i = 0; i < JOB_COUNT; i++) {
        if (!words[0] || strcmp(words[0], JOBS[i]->name) != 0)
            continue;
        common_options options = options_defaults();
        void *settings = NULL;
        if (fuzz_accepted(options_parse(JOBS[i], words, &options, &settings)))
            REQUIRE(options.timeout > 0 && options.method_count <= MAX_METHODS);
        free(settings);
    }
}
