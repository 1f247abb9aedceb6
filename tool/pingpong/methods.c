/* The operations that every ping-pong method times, and the check of their outcome. */
#include "harness/plant.h"
#include "kernels/pattern.h"
#include "pingpong/pingpong.h"

/* Launch queues are finite, so a gate holds a bounded number of messages. */
enum { MOST_ROUND_TRIPS = 200, MOST_MESSAGES = MAX_WINDOW };

static bool leads(const pair *pair)
{
    return pair->side == 0;
}

/* With --increment one message goes round and round, so the result depends on every trip. */
static weft_status round_trip(void *instance, int index)
{
    sender *sender = instance;
    const pair *pair = sender->pair;
    const traffic *traffic = &pair->traffic;
    if (leads(pair)) {
        TRY(sender->calls->send(sender, pair->increment && index ? pair->inbound : pair->outbound));
        return sender->calls->receive(sender);
    }
    TRY(sender->calls->receive(sender));
    if (!pair->increment)
        return sender->calls->send(sender, pair->outbound);
    TRY(pattern_increment(pair->inbound));
    if (traffic->on_device && !(traffic_follows_issue(sender->method) && traffic_stream(traffic)))
        TRY(traffic_settle(traffic));
    return sender->calls->send(sender, pair->inbound);
}

/* A blocking one-way window ends in a barrier, so that its time includes the arrival. */
static weft_status move_window(void *instance, int index)
{
    (void)index;
    sender *sender = instance;
    const pair *pair = sender->pair;
    TRY(sender->calls->window(sender, pair_sends(pair), pair_receives(pair)));
    if (pair->mode == MODE_BIBW ||
        (traffic_follows_issue(sender->method) && traffic_stream(&pair->traffic)))
        return WEFT_SUCCESS;
    return ranks_result(MPI_Barrier(pair->traffic.ranks));
}

static int messages_in_operation(const pair *pair)
{
    return pair->mode == MODE_LATENCY ? 2 : pair->window;
}

static bool copies_here(const pair *pair)
{
    return leads(pair) || pair->mode == MODE_BIBW;
}

static weft_status copy_locally(void *instance, int index)
{
    (void)index;
    const pair *pair = ((sender *)instance)->pair;
    for (int i = 0; copies_here(pair) && i < messages_in_operation(pair); i++)
        TRY(traffic_copy(&pair->traffic, pair_message(pair, pair->inbound, i),
                         pair_message(pair, pair->outbound, i), !traffic_stream(&pair->traffic)));
    return WEFT_SUCCESS;
}

static weft_status open_method(void *instance, void *shared, int method)
{
    const pair *pair = shared;
    sender *sender = instance;
    int most = pair->mode == MODE_LATENCY ? MOST_ROUND_TRIPS : MOST_MESSAGES / pair->window;
    sender->pair = pair;
    sender->method = method;
    sender->timer =
        (traffic_timer){.traffic = &pair->traffic,
                        .operate = pair->mode == MODE_LATENCY ? round_trip : move_window,
                        .instance = sender,
                        .fewest = pair->operations ? pair->operations : 1,
                        .most = pair->operations ? pair->operations : most,
                        .first = pair->warm_ups ? pair->warm_ups : 1};
    TRY(traffic_check_issue(&pair->traffic, method));
    if (method == TRAFFIC_LIMIT) {
        sender->timer.gated = traffic_can_gate(&pair->traffic, method, false);
        sender->timer.operate = copy_locally;
        return WEFT_SUCCESS;
    }
    sender->calls = method == TRAFFIC_MPI            ? &PLAIN_SENDER
                    : method == TRAFFIC_NAIVE_STAGED ? &NAIVE_SENDER
                    : method == TRAFFIC_NCCL         ? &NCCL_SENDER
                                                     : &LIBRARY_SENDER;
    TRY(sender->calls->open(sender));
    if (traffic_follows_issue(method))
        traffic_fit_nccl(&sender->timer,
                         method == TRAFFIC_NCCL || sender->route.path == WEFT_PATH_NCCL,
                         messages_in_operation(pair));
    return WEFT_SUCCESS;
}

static pattern pattern_of(const sender *sender, int rank)
{
    return (pattern){.seed = sender->seed + (uint64_t)rank};
}

static weft_status prepare(void *instance, uint64_t seed)
{
    sender *sender = instance;
    const pair *pair = sender->pair;
    sender->seed = 2 * seed;
    TRY(pattern_fill(pair->outbound, pattern_of(sender, pair->side)));
    TRY(pattern_poison(pair->inbound));
    return traffic_settle(&pair->traffic);
}

static weft_status run(void *instance, sample *sample)
{
    sender *sender = instance;
    TRY(traffic_time(&sender->timer, sample));
    sample->seconds /= messages_in_operation(sender->pair);
    sample->host_seconds /= messages_in_operation(sender->pair);
    return WEFT_SUCCESS;
}

static weft_status check(void *instance, verdict *verdict)
{
    const sender *sender = instance;
    const pair *pair = sender->pair;
    bool is_limit = sender->method == TRAFFIC_LIMIT;
    if (is_limit ? !copies_here(pair) : !pair_receives(pair))
        return WEFT_SUCCESS;
    pattern expected = pattern_of(sender, is_limit ? pair->side : pair_peer(pair));
    if (pair->increment && !is_limit) {
        expected = pattern_of(sender, 0);
        expected.increments = (uint64_t)sender->timer.last_batch;
    }
    TRY(plant_fault(pair->traffic.session->options.plant, pair->inbound,
                    pair->bytes % 8 || pair->bytes < 16 ? PLANT_BYTES : PLANT_DOUBLES));
    return pattern_check(pair->inbound, expected, verdict);
}

static void describe(void *instance, json_t *row)
{
    const sender *sender = instance;
    const pair *pair = sender->pair;
    traffic_describe(&pair->traffic, sender->method, sender->route.size ? &sender->route : NULL,
                     row);
    const json_t *median = row_field(row, "seconds.median");
    if (median && pair->increment && sender->method != TRAFFIC_LIMIT)
        json_object_set_new(row, "round_trip_seconds", json_real(2 * json_number_value(median)));
}

static void close_method(void *instance)
{
    sender *sender = instance;
    traffic_timer_close(&sender->timer);
    weft_channel_destroy(sender->sending);
    weft_channel_destroy(sender->receiving);
    traffic_free(&sender->pair->traffic, &sender->staged_in);
    traffic_free(&sender->pair->traffic, &sender->staged_out);
}

const method_calls PAIR_CALLS = {open_method, prepare,      run,           check,
                                 describe,    close_method, sizeof(sender)};
