/* The one way in which every job's methods are checked and timed.
 *
 * measure() opens all the chosen methods, and takes each through
 *     prepare, run, check     to warm up,
 *     run, run, ...           taking turns with the other methods, a sample from each run,
 *     prepare, run, check     as its turn in the last round, which gives a sample too.
 * So a check always follows exactly one prepare and one run of its own method, with no other
 * method's in between, and methods may share their buffers. The other runs start from whatever the
 * buffers hold. A method that fails or is wrong drops out, and the rest go on. */
#ifndef TOOL_MEASURE_H
#define TOOL_MEASURE_H

#include "harness/session.h"
#include "harness/verdict.h"

/* Per operation: a run that does 100 exchanges divides by 100. */
typedef struct sample {
    double seconds;
    double host_seconds; /* optional: the time that the host took to enqueue it */
} sample;

/* In a collective workload every rank makes each of these calls, and they meet after each. */
typedef struct method_calls {
    /* Plans `method`, an index into the job's methods, in `instance`: `instance_bytes` of zeros.
     * WEFT_ERROR_UNSUPPORTED makes the row "skipped", with the message as its reason. */
    weft_status (*open)(void *instance, void *shared, int method);
    /* Makes input from `seed`, which is new each time and equal on all ranks, poisons the output,
     * and waits for both. */
    weft_status (*prepare)(void *instance, uint64_t seed);
    /* Does the work, waits for it, and times it. */
    weft_status (*run)(void *instance, sample *sample);
    /* Calls plant_fault() on the output, then compares every element. Wrong data goes into
     * `verdict` and is not a failure of the call. */
    weft_status (*check)(void *instance, verdict *verdict);
    /* Optional: adds fields such as "path" or "error" to the finished row of a method that is open.
     * The row has "seconds" only if it is "ok". Rank 0's row is the one that is kept. */
    void (*describe)(void *instance, json_t *row);
    /* Follows every open, also one that failed, and at once if any later call fails. */
    void (*close)(void *instance);
    size_t instance_bytes;
} method_calls;

typedef struct workload {
    /* json_pack("{sI}", "bytes", (json_int_t)bytes); measure() releases it. Leave a new key out
     * while its option has the default, or the rows no longer match those of earlier releases. */
    json_t *params;
    const method_calls *calls;
    void *shared; /* handed to `open` */
    /* NULL for one process. Else the ranks that call measure(). A sample is the slowest rank's, and
     * a failure or fault on any rank is the method's. */
    const MPI_Comm *ranks;
    int repeats;      /* samples, unless --repeats is given. Default: 20. */
    int warm_ups;     /* more untimed runs after the first, checked one */
    double bytes;     /* per operation, for "bytes_per_second"; or 0 */
    double flops;     /* per operation, for "flops_per_second"; or 0 */
    uint32_t omitted; /* bit N: method N does not apply, and has a row only if asked for by name */
} workload;

/* Appends a row for each method to the session's results. A method's failure is not this call's. */
weft_status measure(session *session, const workload *workload);

#endif
