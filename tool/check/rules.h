/* Each rule looks for one kind of finding in a report, and adds a sentence for each case of it. */
#ifndef TOOL_RULES_H
#define TOOL_RULES_H

#include <jansson.h>

typedef void rule(const json_t *report, json_t *cases);

/* machine_rules.c */
rule find_narrow_links, find_slow_links, find_far_ranks, find_idle_gpus, find_time_slicing,
    find_missing_peer_access, find_missing_gpu_support;

/* row_rules.c */
rule find_wrong_data, find_slow_gpu_support;

/* outliers.c */
rule find_slow_pairs, find_slow_nodes;

void case_add(json_t *cases, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
