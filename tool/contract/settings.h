/* The options of `weft contract`. */
#ifndef TOOL_CONTRACT_SETTINGS_H
#define TOOL_CONTRACT_SETTINGS_H

#include "harness/job.h"

#include <weft/contract.h>

enum { A, B, C, D, ARRAYS };

/* Tables by letter have this many entries. */
enum { LETTERS = 128 };

typedef enum data_kind { DATA_SIGNED, DATA_POSITIVE, DATA_NORMAL } data_kind;

/* An option such as --extent i=64,j=32. */
typedef struct letter_values {
    bool any, given[LETTERS];
    int64_t values[LETTERS];
} letter_values;

typedef struct contract_settings {
    const char *equation;
    letter_values extents, blocks, spread;
    int type; /* a weft_type, or -1 for the files' or else f32 */
    weft_scalar alpha, beta;
    bool conjugate[2];
    const char *paths[ARRAYS];
    int data, copies, on_host;
    uint64_t workspace;
    bool alone, plan_only;
    uint64_t ranks; /* to plan for; 0 unless given */
} contract_settings;

extern const contract_settings CONTRACT_DEFAULTS;
extern const struct argp_option CONTRACT_OPTIONS[];
extern const char *const DATA_NAMES[], *const COPY_NAMES[], *const MEMORY_NAMES[];

weft_status contract_parse(void *settings, int key, const char *text);

#endif
