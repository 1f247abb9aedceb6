/* What the two property tests share: random fields, random calls, and their check. Every element
 * starts as a small whole number that depends on its rank and place, so sums are exact in any type.
 * An oracle says which of those each element must hold after a call. */
#ifndef WEFT_TESTS_HALO_MODEL_H
#define WEFT_TESTS_HALO_MODEL_H

#include "ranks/rig.h"

#include <weft/halo.h>

enum { MAX_AXES = WEFT_HALO_MAX_AXES, MAX_FIELDS = 3, MAX_RANKS = 8 };

/* This rank's array of one field. */
typedef struct array {
    int axes;
    int64_t length[MAX_AXES], stride[MAX_AXES];
    uint64_t first, bytes; /* its first element's offset in the bytes that it spans */
    uint64_t offset;       /* of those, in the example's space */
} array;

/* The sum that an element must hold. */
typedef struct total {
    uint64_t seed, value;
} total;

/* Adds the starting value of some rank's element. */
void total_add(total *sum, int rank, int axes, const int64_t index[]);

typedef struct example {
    const rig *rig;
    uint64_t seed, state;
    weft_memory_kind memory;
    weft_path path;
    size_t field_count;
    weft_halo_field fields[MAX_FIELDS];
    array arrays[MAX_FIELDS];
    uint64_t bytes;
    bool has_depth;
    /* Adds up what the element must hold after `call`. False if that leaves it as it was. */
    bool (*oracle)(const struct example *test, const weft_halo_call_options *call, size_t field,
                   const int64_t index[], total *sum);
    weft_halo *halo;
} example;

/* The same on every rank. */
uint64_t example_draw(example *test, uint64_t count);

/* Draws the memory, the path, and the fields' elements. */
example example_begin(const rig *rig, uint64_t seed);

/* Draws the strides of an array whose axes and lengths are set. */
void example_lay_out(example *test, size_t field, weft_order order);

/* Makes some calls on the plan, checks every byte after each, and destroys it. */
void example_run(example *test);

/* Calls `run` with one in `share` of the cases. WEFT_TEST_SEED and WEFT_TEST_CASES widen the
 * search.
 */
void for_each_example(uint64_t share, void (*run)(const rig *rig, uint64_t seed));

#endif
