#include "contract/settings.h"

#include "harness/failure.h"
#include "harness/parse.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEY_PATH = FIRST_JOB_KEY, /* one for each array */
    KEY_EXTENT = KEY_PATH + ARRAYS,
    KEY_BLOCK,
    KEY_SPREAD,
    KEY_TYPE,
    KEY_ALPHA,
    KEY_BETA,
    KEY_CONJUGATE,
    KEY_DATA,
    KEY_MEMORY,
    KEY_WORKSPACE,
    KEY_COPIES,
    KEY_ALONE,
    KEY_PLAN_ONLY,
    KEY_RANKS
};

const char *const DATA_NAMES[] = {"signed", "positive", "normal", NULL};
const char *const COPY_NAMES[] = {"auto", "always", "host", NULL};
const char *const MEMORY_NAMES[] = {"device", "host", NULL};

const contract_settings CONTRACT_DEFAULTS = {.type = -1, .alpha = {1, 0}};

const struct argp_option CONTRACT_OPTIONS[] = {
    {"extent", KEY_EXTENT, "i=N,...", 0, "The length of each mode (i, j and k are 4096)", 0},
    {"block", KEY_BLOCK, "i=N,...", 0, "The length of a mode's blocks", 0},
    {"spread", KEY_SPREAD, "i=N,...", 0, "The number of owners along a mode", 0},
    {"dtype", KEY_TYPE, "TYPE", 0, "f32 (default), f64, c64, c128, f16 or bf16", 0},
    {"alpha", KEY_ALPHA, "X", 0, "The product's factor, such as 2 or 1-0.5j (default 1)", 0},
    {"beta", KEY_BETA, "X", 0, "C's factor (default 0)", 0},
    {"conjugate", KEY_CONJUGATE, "a,b", 0, "The inputs to conjugate", 0},
    {"a", KEY_PATH + A, "A.npy", 0, "Read A, its extents and its type", 0},
    {"b", KEY_PATH + B, "B.npy", 0, "Read B", 0},
    {"c", KEY_PATH + C, "C.npy", 0, "Read C", 0},
    {"out", KEY_PATH + D, "D.npy", 0, "Write the first method's result", 0},
    {"data", KEY_DATA, "KIND", 0, "Random input: signed [-1,1) (default), positive [0,1), normal",
     0},
    {"memory", KEY_MEMORY, "KIND", 0, "Who owns the tensors: device (default) or host", 0},
    {"workspace", KEY_WORKSPACE, "SIZE", 0, "The most workspace on each device or rank", 0},
    {"copies", KEY_COPIES, "WHEN", 0,
     "Between logical devices of one GPU: auto (none), always, or host (always, by way of it)", 0},
    {"alone", KEY_ALONE, NULL, 0, "Under a launcher, run on rank 0 while the others wait", 0},
    {"plan-only", KEY_PLAN_ONLY, NULL, 0, "Print each rank's traffic, memory and work; run nothing",
     0},
    {"ranks", KEY_RANKS, "N", 0, "The ranks to plan for (default: those that were started)", 0},
    {0}};

typedef struct letter_list {
    letter_values *values;
    uint64_t lowest, highest;
} letter_list;

static weft_status take_letter(const char *item, void *state)
{
    const letter_list *list = state;
    unsigned char letter = (unsigned char)item[0];
    if (letter >= LETTERS || !isalpha(letter) || item[1] != '=')
        return FAIL_USAGE("'%s' is not of the form LETTER=NUMBER", item);
    if (list->values->given[letter])
        return FAIL_USAGE("mode '%c' is given twice", letter);
    uint64_t value = 0;
    TRY(parse_count(item + 2, list->lowest, list->highest, &value));
    list->values->any = list->values->given[letter] = true;
    list->values->values[letter] = (int64_t)value;
    return WEFT_SUCCESS;
}

static weft_status parse_letters(const char *text, letter_list list)
{
    return parse_items(text, ",", take_letter, &list);
}

static weft_status take_conjugate(const char *item, void *state)
{
    int input = 0;
    TRY(parse_choice(item, (const char *const[]){"a", "b", NULL}, &input));
    ((bool *)state)[input] = true;
    return WEFT_SUCCESS;
}

static weft_status parse_scalar(const char *text, weft_scalar *scalar)
{
    char *end = NULL;
    weft_scalar read = {strtod(text, &end), 0};
    bool has_number = end != text;
    if (*end == '+' || *end == '-') {
        read.imaginary = strtod(end, &end);
        has_number = has_number && *end;
    } else if (*end) {
        read = (weft_scalar){0, read.real};
    }
    if (!has_number || (*end && strcmp(end, "j") != 0 && strcmp(end, "i") != 0) ||
        !isfinite(read.real) || !isfinite(read.imaginary))
        return FAIL_USAGE("'%s' is not a finite number, such as 2 or 1-0.5j", text);
    *scalar = read;
    return WEFT_SUCCESS;
}

static weft_status parse_type(const char *text, int *type)
{
    const char *names[WEFT_TYPE_BF16 + 2] = {0};
    for (int i = 0; i <= WEFT_TYPE_BF16; i++)
        names[i] = weft_type_name((weft_type)i);
    return parse_choice(text, names, type);
}

static weft_status check_together(const contract_settings *settings)
{
    if (settings->ranks && !settings->plan_only)
        return FAIL_USAGE("--ranks is for --plan-only: to run on ranks, use 'mpirun -n %d'",
                          (int)settings->ranks);
    if (settings->plan_only && settings->paths[D])
        return FAIL_USAGE("--plan-only computes nothing for --out");
    return WEFT_SUCCESS;
}

weft_status contract_parse(void *settings, int key, const char *text)
{
    contract_settings *to = settings;
    switch (key) {
    case KEY_EXTENT:
        return parse_letters(text, (letter_list){&to->extents, 0, INT64_MAX});
    case KEY_BLOCK:
        return parse_letters(text, (letter_list){&to->blocks, 1, INT64_MAX});
    case KEY_SPREAD:
        return parse_letters(text, (letter_list){&to->spread, 1, WEFT_TENSOR_MAX_OWNERS});
    case KEY_TYPE:
        return parse_type(text, &to->type);
    case KEY_ALPHA:
        return parse_scalar(text, &to->alpha);
    case KEY_BETA:
        return parse_scalar(text, &to->beta);
    case KEY_CONJUGATE:
        return parse_items(text, ",", take_conjugate, to->conjugate);
    case KEY_DATA:
        return parse_choice(text, DATA_NAMES, &to->data);
    case KEY_MEMORY:
        return parse_choice(text, MEMORY_NAMES, &to->on_host);
    case KEY_WORKSPACE:
        return parse_size(text, 1, INT64_MAX, &to->workspace);
    case KEY_COPIES:
        return parse_choice(text, COPY_NAMES, &to->copies);
    case KEY_ALONE:
        to->alone = true;
        return WEFT_SUCCESS;
    case KEY_PLAN_ONLY:
        to->plan_only = true;
        return WEFT_SUCCESS;
    case KEY_RANKS:
        return parse_count(text, 1, WEFT_TENSOR_MAX_OWNERS, &to->ranks);
    case ARGP_KEY_ARG:
        if (to->equation)
            return FAIL_USAGE("unexpected argument '%s': give one equation, in quotes", text);
        to->equation = text;
        return WEFT_SUCCESS;
    case ARGP_KEY_END:
        return check_together(to);
    default:
        to->paths[key - KEY_PATH] = text;
        return WEFT_SUCCESS;
    }
}
