/* Each other file here tries one parser on an input, and aborts if a promise of it is broken. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "harness/failure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(promise)                                                                           \
    do {                                                                                           \
        if (!(promise)) {                                                                          \
            fprintf(stderr, "%s:%d: broken: %s\n", __FILE__, __LINE__, #promise);                  \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* `input` may be changed, and a zero follows its `length` bytes. */
void fuzz_sizes(char *input, size_t length);
void fuzz_grids(char *input, size_t length);
void fuzz_options(char *input, size_t length);
void fuzz_equations(char *input, size_t length);
void fuzz_npy(char *input, size_t length);
void fuzz_results(char *input, size_t length);

/* Whether `status` is success. Anything else must be a refusal of the input, with a message. */
bool fuzz_accepted(weft_status status);

/* libFuzzer's entry. $WEFT_FUZZ names the parser. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);

#endif
