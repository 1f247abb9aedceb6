/* The "machine" object of a report. */
#ifndef TOOL_MACHINE_H
#define TOOL_MACHINE_H

#include "harness/session.h"

/* Fills the session's `machine`, in full on rank 0. Collective over all ranks. */
weft_status machine_describe(session *session);

/* New values: this node's name; this thread's cores, as in "0-3,8"; and a list of "devices". */
json_t *machine_host(void);
json_t *machine_cores(void);
json_t *machine_devices(const weft_context *context);

/* The entry of the machine's "gpus", or NULL. */
json_t *machine_find_gpu(const json_t *machine, const char *host, const char *uuid);

/* Whether two entries of the machine's "devices" or "ranks" are one GPU. */
bool machine_shares_gpu(const json_t *machine, const char *list);

#endif
