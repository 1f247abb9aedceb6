#ifndef WEFT_RANK_CONTRACT_FINGERPRINT_H
#define WEFT_RANK_CONTRACT_FINGERPRINT_H

#include "contract/plan.h"

/* A hash of all that ranks must agree on: the problem but for its strides, and how it was cut. */
uint64_t weft_plan_fingerprint(const weft_plan *plan);

#endif
