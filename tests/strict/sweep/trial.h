/* One life of a workload, in a context of its own, with one failure planted in it. */
#ifndef WEFT_TESTS_SWEEP_TRIAL_H
#define WEFT_TESTS_SWEEP_TRIAL_H

#include "strict/workloads/workload.h"

enum { TEXT_BYTES = 1024 };

typedef enum fault_kind { FAULT_CALL, FAULT_ALLOCATION } fault_kind;

typedef struct trial {
    const char *backend;
    const workload *load;
    fault_kind kind;
    uint64_t nth;      /* 0 for no failure */
    bool on_all_ranks; /* or on the last alone */
    double timeout;
} trial;

/* What one rank saw. */
typedef struct outcome {
    weft_status status;
    bool created;
    char failed_call[64]; /* empty if the planted failure was not reached */
    char message[TEXT_BYTES];
    char complaint[TEXT_BYTES]; /* wrong data, a leak or the like; else empty */
} outcome;

/* Collective over MPI_COMM_WORLD, if the workload is between ranks. */
outcome trial_run(const trial *asked);

#endif
