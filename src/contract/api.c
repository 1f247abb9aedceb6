/* Contractions and permutations, which are both a runner. */
#include "contract/runner.h"

#include <stdlib.h>

struct weft_contraction {
    weft_runner runner;
};

struct weft_permutation {
    weft_runner runner;
};

weft_status weft_request_contraction(const char *equation, const weft_tensor *a,
                                     const weft_tensor *b, const weft_tensor *c,
                                     const weft_contraction_options *options, weft_request *request)
{
    if (!equation || !a || !b || !c)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "the equation, a, b and c must not be NULL");
    *request = (weft_request){.equation = equation, .tensors = {a, b, c}};
    return weft_struct_read(&request->options, sizeof request->options, options,
                            "weft_contraction_options");
}

weft_status weft_request_permutation(const char *equation, const weft_tensor *source,
                                     const weft_tensor *target,
                                     const weft_permutation_options *options, weft_request *request)
{
    if (!source || !target)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "source and target must not be NULL");
    weft_permutation_options ours;
    WEFT_TRY(weft_struct_read(&ours, sizeof ours, options, "weft_permutation_options"));
    *request = (weft_request){
        equation ? equation : "...->...",
        {source, NULL, target},
        {.workspace_limit_bytes = ours.workspace_limit_bytes, .copies = ours.copies}};
    return WEFT_SUCCESS;
}

/* Plans and opens a zeroed runner, and releases one that is of no use. */
static weft_status start(weft_runner *runner, const weft_request *request)
{
    weft_failure failure = {0};
    weft_status planned = weft_runner_plan(runner, request);
    weft_failure_keep(&failure, planned == WEFT_SUCCESS ? weft_runner_open(runner) : planned);
    if (failure.status == WEFT_SUCCESS)
        return WEFT_SUCCESS;
    weft_runner_release(runner);
    return weft_failure_raise(&failure);
}

weft_status weft_contraction_create(const char *equation, const weft_tensor *a,
                                    const weft_tensor *b, const weft_tensor *c,
                                    const weft_contraction_options *options,
                                    weft_contraction **contraction)
{
    WEFT_REQUIRE(contraction);
    weft_request request;
    WEFT_TRY(weft_request_contraction(equation, a, b, c, options, &request));
    weft_contraction *made = calloc(1, sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    weft_status status = start(&made->runner, &request);
    if (status == WEFT_SUCCESS)
        *contraction = made;
    else
        free(made);
    return status;
}

weft_status weft_contraction_query(const char *equation, const weft_tensor *a, const weft_tensor *b,
                                   const weft_tensor *c, const weft_contraction_options *options,
                                   weft_contraction_info *info)
{
    WEFT_REQUIRE(info);
    weft_request request;
    WEFT_TRY(weft_request_contraction(equation, a, b, c, options, &request));
    weft_runner runner = {0};
    weft_status status = weft_runner_plan(&runner, &request);
    if (status == WEFT_SUCCESS)
        status = weft_struct_write(info, &runner.info, sizeof *info, "weft_contraction_info");
    weft_runner_release(&runner);
    return status;
}

weft_status weft_contraction_get_info(const weft_contraction *contraction,
                                      weft_contraction_info *info)
{
    WEFT_REQUIRE(contraction);
    WEFT_REQUIRE(info);
    return weft_struct_write(info, &contraction->runner.info, sizeof *info,
                             "weft_contraction_info");
}

static weft_status describe_ranks(const weft_request *request, int first, int count,
                                  weft_contraction_rank_info *infos)
{
    weft_runner runner = {0};
    weft_status status = weft_runner_plan_shared(&runner, request, 0, 1);
    if (status == WEFT_SUCCESS)
        status = weft_runner_describe_ranks(&runner, first, count, infos);
    weft_runner_release(&runner);
    return status;
}

weft_status weft_contraction_query_ranks(const char *equation, const weft_tensor *a,
                                         const weft_tensor *b, const weft_tensor *c,
                                         const weft_contraction_options *options, int first_rank,
                                         int count, weft_contraction_rank_info infos[])
{
    WEFT_REQUIRE(infos);
    weft_request request;
    WEFT_TRY(weft_request_contraction(equation, a, b, c, options, &request));
    if (first_rank < 0 || count < 1 || count > c->rank_count - first_rank)
        return WEFT_FAIL(WEFT_ERROR_INVALID,
                         "can't describe %d ranks from %d on: the output's rank_count is %d", count,
                         first_rank, c->rank_count);
    weft_contraction_rank_info *ours = calloc((size_t)count, sizeof *ours);
    if (!ours)
        return WEFT_FAIL_MEMORY();
    weft_status status = describe_ranks(&request, first_rank, count, ours);
    size_t stride = infos->size; /* the caller's struct may be of another release */
    for (size_t i = 0; status == WEFT_SUCCESS && i < (size_t)count; i++)
        status = weft_struct_write((char *)infos + i * stride, &ours[i], sizeof *ours,
                                   "weft_contraction_rank_info");
    free(ours);
    return status;
}

weft_status weft_contraction_enqueue(weft_contraction *contraction, weft_scalar alpha,
                                     void *const *a, void *const *b, weft_scalar beta,
                                     void *const *c, void *const *d, weft_stream *const *streams)
{
    WEFT_REQUIRE(contraction);
    weft_arguments arguments = {
        alpha, beta, {a, b, d}, weft_scalar_is_zero(beta) ? NULL : c, streams};
    return weft_runner_run(&contraction->runner, &arguments);
}

void weft_contraction_destroy(weft_contraction *contraction)
{
    if (contraction)
        weft_runner_release(&contraction->runner);
    free(contraction);
}

weft_status weft_permutation_create(const char *equation, const weft_tensor *source,
                                    const weft_tensor *target,
                                    const weft_permutation_options *options,
                                    weft_permutation **permutation)
{
    WEFT_REQUIRE(permutation);
    weft_request request;
    WEFT_TRY(weft_request_permutation(equation, source, target, options, &request));
    weft_permutation *made = calloc(1, sizeof *made);
    if (!made)
        return WEFT_FAIL_MEMORY();
    weft_status status = start(&made->runner, &request);
    if (status == WEFT_SUCCESS)
        *permutation = made;
    else
        free(made);
    return status;
}

weft_status weft_permutation_enqueue(weft_permutation *permutation, void *const *source,
                                     void *const *target, weft_stream *const *streams)
{
    WEFT_REQUIRE(permutation);
    weft_arguments arguments = {.pointers = {source, NULL, target}, .streams = streams};
    return weft_runner_run(&permutation->runner, &arguments);
}

void weft_permutation_destroy(weft_permutation *permutation)
{
    if (permutation)
        weft_runner_release(&permutation->runner);
    free(permutation);
}
