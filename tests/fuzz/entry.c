#include "fuzz.h"

static const struct {
    const char *name;
    void (*run)(char *input, size_t length);
} PARSERS[] = {{"sizes", fuzz_sizes},         {"grids", fuzz_grids}, {"options", fuzz_options},
               {"equations", fuzz_equations}, {"npy", fuzz_npy},     {"results", fuzz_results}};

bool fuzz_accepted(weft_status status)
{
    REQUIRE(status == WEFT_SUCCESS || (status == WEFT_ERROR_INVALID && *failure_message(status)));
    failure_clear();
    return status == WEFT_SUCCESS;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    const char *name = getenv("WEFT_FUZZ");
    size_t chosen = 0;
    while (name && chosen < sizeof PARSERS / sizeof *PARSERS &&
           strcmp(name, PARSERS[chosen].name) != 0)
        chosen++;
    REQUIRE(name && chosen < sizeof PARSERS / sizeof *PARSERS);
    char *input = calloc(length + 1, 1);
    REQUIRE(input);
    memcpy(input, data, length);
    PARSERS[chosen].run(input, length);
    free(input);
    return 0;
}
