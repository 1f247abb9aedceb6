/* Stands in for libFuzzer in an ordinary build: tries each file that it is given once. */
#include "fuzz.h"
#include "results/source.h"

int main(int argc, char **argv)
{
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        source file = {0};
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(source_read(argv[i], &file) == WEFT_SUCCESS);
        LLVMFuzzerTestOneInput((const uint8_t *)file.bytes, file.length);
        free(file.bytes);
    }
    return 0;
}
