/* A job whose methods misbehave on cue, mostly on the last rank only. With the command's own main.c
 * it makes the program that test_harness.py runs. */
#include "harness/measure.h"
#include "output/text.h"

#include <unistd.h>

enum { BY_HAND, FAST, UNSUPPORTED, BROKEN, WRONG, WRONG_LATER, LIMIT, STALLS, BLOCKS, CLINGS };
enum { KEY_LABEL = FIRST_JOB_KEY, KEY_STOP, KEY_VANISH, KEY_PAIR };

static const job_method METHODS[] = {{"by-hand", ROLE_BASELINE, ""},
                                     {"fast", ROLE_LIBRARY, ""},
                                     {"unsupported", ROLE_LIBRARY, ""},
                                     {"broken", ROLE_LIBRARY, ""},
                                     {"wrong", ROLE_LIBRARY, ""},
                                     {"wrong-later", ROLE_LIBRARY, ""},
                                     {"limit", ROLE_LIMIT, ""},
                                     {"stalls", ROLE_LIBRARY, ""},
                                     {"blocks", ROLE_LIBRARY, ""},
                                     {"clings", ROLE_LIBRARY, ""},
                                     {0}};

typedef struct script {
    const char *label;
    bool stops;     /* the last rank fails after measuring */
    bool vanishes;  /* the last rank stops answering after measuring */
    bool uses_pair; /* only ranks 0 and 1 take part */
} script;

typedef struct stage {
    int rank;
    bool is_last;
    char trace[1024]; /* "p0 r0 c0": prepare, run and check of method 0 */
} stage;

typedef struct actor {
    stage *stage;
    int method;
    int runs;
    uint64_t seed;
} actor;

static bool plays(const actor *actor, int method)
{
    return actor->method == method && actor->stage->is_last;
}

static void trace(const actor *actor, char step)
{
    text_append(actor->stage->trace, sizeof actor->stage->trace, "%c%d ", step, actor->method);
}

static weft_status open_actor(void *instance, void *shared, int method)
{
    *(actor *)instance = (actor){.stage = shared, .method = method};
    return plays(instance, UNSUPPORTED) ? FAIL(WEFT_ERROR_UNSUPPORTED, "not here") : WEFT_SUCCESS;
}

static weft_status prepare(void *instance, uint64_t seed)
{
    actor *actor = instance;
    trace(actor, 'p');
    if (seed == actor->seed)
        return FAIL(WEFT_ERROR_SYSTEM, "the seed is not fresh");
    actor->seed = seed;
    return WEFT_SUCCESS;
}

static weft_status wait_for_nobody(void)
{
    static char byte;
    MPI_Request request = MPI_REQUEST_NULL;
    TRY(ranks_result(MPI_Irecv(&byte, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request)));
    return ranks_wait(1, &request);
}

static int ignore_query(void *state, MPI_Status *status)
{
    (void)state;
    (void)status;
    return MPI_SUCCESS;
}

static int ignore_freeing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int ignore_cancelling(void *state, int is_complete)
{
    (void)state;
    (void)is_complete;
    return MPI_SUCCESS;
}

static weft_status wait_past_cancelling(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    TRY(ranks_result(
        MPI_Grequest_start(ignore_query, ignore_freeing, ignore_cancelling, NULL, &request)));
    return ranks_wait(1, &request);
}

/* Run N of `fast` on rank R takes N (R + 1) seconds; `by-hand` 4 times that, and `limit` half. */
static weft_status run_actor(void *instance, sample *sample)
{
    actor *actor = instance;
    trace(actor, 'r');
    double factor = actor->method == BY_HAND ? 4 : 1;
    factor = actor->method == LIMIT ? 0.5 : factor;
    sample->seconds = factor * actor->runs++ * (actor->stage->rank + 1);
    if (actor->method == BLOCKS)
        pause();
    if (plays(actor, STALLS))
        return wait_for_nobody();
    if (plays(actor, CLINGS))
        return wait_past_cancelling();
    if (plays(actor, BROKEN) && actor->runs == 2)
        return FAIL(WEFT_ERROR_BACKEND, "it broke");
    return WEFT_SUCCESS;
}

static weft_status check(void *instance, verdict *verdict)
{
    const actor *actor = instance;
    trace(actor, 'c');
    if (plays(actor, WRONG) || (plays(actor, WRONG_LATER) && actor->runs > 1))
        verdict_wrong(verdict, 24, "on cue");
    return WEFT_SUCCESS;
}

static void describe(void *instance, json_t *row)
{
    json_object_set_new(row, "trace", json_string(((actor *)instance)->stage->trace));
}

static void close_actor(void *instance)
{
    (void)instance;
}

static weft_status run(session *session, const void *settings)
{
    static const method_calls calls = {open_actor, prepare,     run_actor,    check,
                                       describe,   close_actor, sizeof(actor)};
    const script *script = settings;
    int rank = session->place.rank;
    int count = script->uses_pair ? 2 : session->place.rank_count;
    stage stage = {.rank = rank, .is_last = rank == count - 1};
    MPI_Comm ranks = MPI_COMM_NULL;
    if (ranks_started())
        MPI_Comm_split(MPI_COMM_WORLD, rank < count, rank, &ranks);
    bool all_methods = !session->options.method_count;
    if (rank < count)
        TRY(measure(session, &(workload){.params = json_pack("{ss}", "label", script->label),
                                         .calls = &calls,
                                         .shared = &stage,
                                         .ranks = &ranks,
                                         .bytes = 600,
                                         .omitted = all_methods ? ~0U << STALLS : 0}));
    if (script->vanishes && stage.is_last)
        pause();
    if (script->vanishes)
        TRY(ranks_agree(ranks, WEFT_SUCCESS));
    if (ranks_started())
        MPI_Comm_free(&ranks);
    return script->stops && stage.is_last ? FAIL(WEFT_ERROR_SYSTEM, "stopped") : WEFT_SUCCESS;
}

static weft_status parse(void *settings, int key, const char *text)
{
    script *script = settings;
    script->label = key == KEY_LABEL ? text : script->label;
    script->stops |= key == KEY_STOP;
    script->vanishes |= key == KEY_VANISH;
    script->uses_pair |= key == KEY_PAIR;
    return WEFT_SUCCESS;
}

static const job scripted_job = {
    .name = "scripted",
    .ranks = RANKS_OPTIONAL,
    .methods = METHODS,
    .defaults = &(const script){.label = "plain"},
    .settings_bytes = sizeof(script),
    .options = (const struct argp_option[]){{"label", KEY_LABEL, "TEXT", 0, "", 0},
                                            {"stop", KEY_STOP, NULL, 0, "", 0},
                                            {"vanish", KEY_VANISH, NULL, 0, "", 0},
                                            {"pair", KEY_PAIR, NULL, 0, "", 0},
                                            {0}},
    .parse = parse,
    .run = run,
    .columns = (const column[]){{"method", "method", COLUMN_TEXT, 0},
                                {"time", "seconds.median", COLUMN_DURATION, 0},
                                {"unused", "nothing", COLUMN_TEXT, 0},
                                {0}},
};

const job *const JOBS[] = {&scripted_job};
const size_t JOB_COUNT = 1;
