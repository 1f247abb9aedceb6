/* What is wrong with a machine, the evidence, and what to do about it. */
#ifndef TOOL_FINDINGS_H
#define TOOL_FINDINGS_H

#include <jansson.h>

/* The "findings" of docs/results.md, worst first, in a new array. They depend on nothing but the
 * report's "machine" and "results", and what is missing there gives no finding. */
json_t *findings_make(const json_t *report);

#endif
