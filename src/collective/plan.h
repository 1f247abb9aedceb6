/* An all-reduce plan: links, and the kernel launches around them. */
#ifndef WEFT_COLLECTIVE_PLAN_H
#define WEFT_COLLECTIVE_PLAN_H

#include "collective/schedule.h"
#include "core/fence.h"
#include "core/own_stream.h"
#include "core/teardown.h"
#include "transport/transport.h"

#include <weft/allreduce.h>

/* A round is a list of stages. Each is a launch, and then the messages that the transport moves. If
 * all of a rank's links are fused, it has one stage, and one launch does every round. */
typedef struct weft_reduce_stage {
    uint32_t first_step, step_count;
    size_t operation_count;
    weft_operation operations[2 * (WEFT_MAX_MEMBERS - 1)];
} weft_reduce_stage;

/* The bytes that a box covers, around its first element. */
typedef struct weft_box_span {
    uint64_t below, bytes;
} weft_box_span;

struct weft_allreduce {
    weft_communicator *communicator;
    weft_context *context;
    int device;
    weft_async_error *error;
    weft_link_set *link_set;
    weft_allreduce_info info;
    bool on_device;
    bool runs_in_caller; /* as a halo of host memory may */
    bool marks_progress; /* its kernels can't reach the watchdog's page */
    bool awaits_all;     /* one block waits for all ranks, ahead of the launch with every lane */

    weft_reduce_schedule schedule;
    /* At each level, those from and to each member; NULL where nothing is sent. */
    weft_link *links[WEFT_MAX_LEVELS][WEFT_MAX_MEMBERS][2];
    weft_operation *routes; /* the same links, end to end */

    weft_reduction reduction; /* without the arrays */
    weft_reduce_stage *stages;
    size_t stage_count;
    const weft_reduce_step *steps;
    weft_eager_launch eager; /* in place of the stages, if it has members */
    void *tables;            /* holds the steps, the lanes and the accumulator */

    /* A reproducible sum is an all-reduce of the ranks' accumulators. */
    bool is_reproducible;
    weft_exact_terms terms; /* without the arrays */
    weft_box_span x_span, y_span;

    weft_own_stream own; /* for a call that brings none, if the data is on the device */
    weft_fence fence;
    weft_teardown teardown;
};

/* What either kind of options asks for. */
typedef struct weft_reduce_settings {
    uint64_t bytes;
    weft_combiner combiner;
    weft_memory_kind memory;
    weft_path path;
    bool recordable;
    uint64_t hash;      /* of the options that must be the same on every rank */
    const char *agreed; /* names them */
} weft_reduce_settings;

/* ---- plan.c ---- */

/* Collective. `read` checks the application's struct, as far as this rank can by itself. */
weft_status weft_allreduce_plan(weft_communicator *communicator,
                                weft_status (*read)(weft_allreduce *plan, const void *given,
                                                    weft_reduce_settings *settings),
                                const void *given, weft_allreduce **allreduce);

/* ---- program.c ---- */

/* Turns the schedule into stages, or into the eager launch, once the links are there. */
weft_status weft_allreduce_build(weft_allreduce *plan, bool is_eager);

/* ---- run.c ---- */

/* Refuses a call that the plan can't take now. */
weft_status weft_allreduce_admit(weft_allreduce *plan, bool is_reproducible, weft_stream *stream);

/* Refuses an array that is not in the plan's kind of memory, or not aligned to `alignment`. */
weft_status weft_allreduce_check_array(const weft_allreduce *plan, const char *name,
                                       const void *first, weft_box_span span, uint64_t alignment);

/* A call's arrays. With `result`, the input and output are the accumulator, to which the terms are
 * added first. */
typedef struct weft_reduce_call {
    const void *input;
    void *output;
    const weft_exact_terms *terms;
    double *result;
} weft_reduce_call;

weft_status weft_allreduce_run_call(weft_allreduce *plan, const weft_reduce_call *call,
                                    weft_stream *stream);

#endif
