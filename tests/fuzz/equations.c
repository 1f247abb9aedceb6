#include "fuzz.h"

#include <weft/contract.h>

static void check_modes(const weft_contraction_modes *modes, int a_count, int b_count)
{
    REQUIRE(memchr(modes->a, 0, sizeof modes->a) && memchr(modes->b, 0, sizeof modes->b) &&
            memchr(modes->d, 0, sizeof modes->d));
    REQUIRE(a_count < 0 || (int)strlen(modes->a) == a_count);
    REQUIRE(b_count < 0 || (int)strlen(modes->b) == b_count);
    for (const char *mode = modes->d; *mode; mode++)
        REQUIRE((strchr(modes->a, *mode) || strchr(modes->b, *mode)) && !strchr(mode + 1, *mode));

    char spelled[sizeof *modes + sizeof ",->"];
    snprintf(spelled, sizeof spelled, "%s,%s->%s", modes->a, modes->b, modes->d);
    weft_contraction_modes again;
    REQUIRE(weft_contraction_parse(spelled, a_count, b_count, &again) == WEFT_SUCCESS);
    REQUIRE(!strcmp(again.a, modes->a) && !strcmp(again.b, modes->b) && !strcmp(again.d, modes->d));
}

/* The first two characters are the mode counts: '0' is none, and '/' is -1. */
void fuzz_equations(char *input, size_t length)
{
    if (length < 2)
        return;
    int a_count = input[0] - '0';
    int b_count = input[1] - '0';
    weft_contraction_modes modes;
    if (fuzz_accepted(weft_contraction_parse(input + 2, a_count, b_count, &modes)))
        check_modes(&modes, a_count, b_count);
}
