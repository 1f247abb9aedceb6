/* The lattice workload: contiguous faces of L^3 sites, to both neighbours along some axes. */
#include "halo/halo.h"
#include "harness/plant.h"
#include "kernels/pattern.h"

#define SITE_BYTES (24 * sizeof(double))

typedef struct lattice {
    traffic *traffic;
    rank_grid ranks;
    uint64_t face_bytes;
    int axes[LATTICE_AXES], axis_count; /* those that this workload exchanges */
    /* Two faces for each of them: what goes to, and what comes from, the low and the high side. */
    region sent, received;
} lattice;

typedef struct lattice_method {
    exchanger base;
    const lattice *lattice;
    uint64_t seed;
    region staged_sent, staged_received;
} lattice_method;

static region face_of(const lattice *lattice, region faces, int face)
{
    return region_part(faces, (uint64_t)face * lattice->face_bytes, lattice->face_bytes);
}

static int neighbour_at(const lattice *lattice, int face)
{
    int step[AXES] = {0};
    step[lattice->axes[face / 2]] = face % 2 ? 1 : -1;
    return rank_grid_neighbour(&lattice->ranks, step);
}

/* What a rank sends low arrives from high, so face n pairs with face n ^ 1. */
static weft_status shift_faces(const lattice *lattice, region sent, region received)
{
    int doubles = (int)(lattice->face_bytes / sizeof(double));
    for (int face = 0; face < 2 * lattice->axis_count; face++)
        TRY(ranks_result(MPI_Sendrecv(
            face_of(lattice, sent, face).data, doubles, MPI_DOUBLE, neighbour_at(lattice, face),
            face, face_of(lattice, received, face ^ 1).data, doubles, MPI_DOUBLE,
            neighbour_at(lattice, face ^ 1), face, lattice->traffic->ranks, MPI_STATUS_IGNORE)));
    return WEFT_SUCCESS;
}

/* `mpi-tuned`: every receive, then every send, and one wait for them all. */
static weft_status post_faces(const lattice *lattice)
{
    MPI_Comm ranks = lattice->traffic->ranks;
    MPI_Request requests[4 * LATTICE_AXES];
    int doubles = (int)(lattice->face_bytes / sizeof(double));
    int faces = 2 * lattice->axis_count;
    for (int face = 0; face < faces; face++)
        TRY(ranks_result(MPI_Irecv(face_of(lattice, lattice->received, face).data, doubles,
                                   MPI_DOUBLE, neighbour_at(lattice, face), face ^ 1, ranks,
                                   &requests[face])));
    for (int face = 0; face < faces; face++)
        TRY(ranks_result(MPI_Isend(face_of(lattice, lattice->sent, face).data, doubles, MPI_DOUBLE,
                                   neighbour_at(lattice, face), face, ranks,
                                   &requests[faces + face])));
    return ranks_wait(2 * faces, requests);
}

/* Calls match in order, so the nth send is the face that the nth receive expects. */
static weft_status group_faces(const lattice *lattice)
{
    nccl_message messages[4 * LATTICE_AXES];
    int count = 0;
    for (int face = 0; face < 2 * lattice->axis_count; face++) {
        messages[count++] = (nccl_message){face_of(lattice, lattice->sent, face),
                                           neighbour_at(lattice, face), true};
        messages[count++] = (nccl_message){face_of(lattice, lattice->received, face ^ 1),
                                           neighbour_at(lattice, face ^ 1), false};
    }
    return traffic_nccl_run(lattice->traffic, messages, count, !traffic_stream(lattice->traffic));
}

static weft_status exchange_by_hand(void *instance, int index)
{
    (void)index;
    const lattice_method *method = instance;
    const lattice *lattice = method->lattice;
    const traffic *traffic = lattice->traffic;
    if (method->base.method == TRAFFIC_LIMIT)
        return traffic_copy(traffic, lattice->received, lattice->sent, !traffic_stream(traffic));
    if (method->base.method == TRAFFIC_NCCL)
        return group_faces(lattice);
    if (method->base.tuned)
        return post_faces(lattice);
    if (method->base.method == TRAFFIC_MPI)
        return shift_faces(lattice, lattice->sent, lattice->received);
    TRY(traffic_copy(traffic, method->staged_sent, lattice->sent, true));
    TRY(shift_faces(lattice, method->staged_sent, method->staged_received));
    return traffic_copy(traffic, lattice->received, method->staged_received, true);
}

static weft_status make_plan(lattice_method *method)
{
    const lattice *lattice = method->lattice;
    weft_halo_faces_options options = WEFT_INIT(weft_halo_faces_options);
    options.grid = lattice->ranks.grid;
    options.buffers = method->base.buffers;
    options.memory = lattice->sent.kind;
    options.path = traffic_path(method->base.method);
    options.recordable = lattice->traffic->issue == ISSUE_REPLAY;
    for (int face = 0; face < 2 * lattice->axis_count; face++) {
        int axis = lattice->axes[face / 2];
        void **buffers = &method->base.buffers[4 * axis + face % 2];
        options.face_bytes[axis] = lattice->face_bytes;
        buffers[WEFT_FACE_TO_LOW] = face_of(lattice, lattice->sent, face).data;
        buffers[WEFT_FACE_FROM_LOW] = face_of(lattice, lattice->received, face).data;
    }
    return weft_halo_create_faces(lattice->traffic->communicator, &options, &method->base.plan);
}

static weft_status open_resources(lattice_method *method)
{
    const lattice *lattice = method->lattice;
    TRY(traffic_check_issue(method->base.traffic, method->base.method));
    if (traffic_is_library(method->base.method))
        return make_plan(method);
    if (method->base.method == TRAFFIC_MPI)
        return traffic_check_mpi(lattice->traffic);
    if (method->base.method == TRAFFIC_NCCL)
        return traffic_nccl_open(lattice->traffic);
    if (method->base.method == TRAFFIC_LIMIT)
        return WEFT_SUCCESS;
    TRY(traffic_allocate_staging(lattice->traffic, lattice->sent.bytes, &method->staged_sent));
    return traffic_allocate_staging(lattice->traffic, lattice->sent.bytes,
                                    &method->staged_received);
}

static weft_status open_method(void *instance, void *shared, int index)
{
    lattice_method *method = instance;
    method->lattice = shared;
    method->base = exchanger_make(method->lattice->traffic, index);
    TRY(ranks_agree(method->lattice->traffic->ranks, open_resources(method)));
    return exchanger_start(&method->base, exchange_by_hand);
}

/* Each face is its own stretch of one pattern, placed by its rank, axis and side. */
static pattern pattern_of(const lattice_method *method, int rank, int face)
{
    uint64_t place =
        ((uint64_t)rank * LATTICE_AXES + (uint64_t)method->lattice->axes[face / 2]) * 2 +
        (uint64_t)face % 2;
    return (pattern){.seed = method->seed, .start = place * method->lattice->face_bytes};
}

static weft_status prepare(void *instance, uint64_t seed)
{
    lattice_method *method = instance;
    const lattice *lattice = method->lattice;
    method->seed = seed;
    for (int face = 0; face < 2 * lattice->axis_count; face++)
        TRY(pattern_fill(face_of(lattice, lattice->sent, face),
                         pattern_of(method, lattice->traffic->info.rank, face)));
    TRY(pattern_poison(lattice->received));
    return traffic_settle(lattice->traffic);
}

static weft_status check(void *instance, verdict *verdict)
{
    const lattice_method *method = instance;
    const lattice *lattice = method->lattice;
    TRY(plant_fault(lattice->traffic->session->options.plant, lattice->received, PLANT_DOUBLES));
    for (int face = 0; face < 2 * lattice->axis_count && !verdict->wrong; face++) {
        pattern expected = method->base.method == TRAFFIC_LIMIT
                               ? pattern_of(method, lattice->traffic->info.rank, face)
                               : pattern_of(method, neighbour_at(lattice, face), face ^ 1);
        TRY(pattern_check(face_of(lattice, lattice->received, face), expected, verdict));
        if (verdict->wrong)
            verdict->offset += (uint64_t)face * lattice->face_bytes;
    }
    return WEFT_SUCCESS;
}

static void close_method(void *instance)
{
    lattice_method *method = instance;
    exchanger_close(&method->base);
    traffic_free(method->lattice->traffic, &method->staged_sent);
    traffic_free(method->lattice->traffic, &method->staged_received);
}

static const method_calls CALLS = {open_method,        prepare,      exchanger_run,         check,
                                   exchanger_describe, close_method, sizeof(lattice_method)};

/* `dimension` is released. The rate counts what all of a node's ranks send and receive. */
static weft_status measure_axes(lattice *lattice, uint64_t length, json_t *dimension)
{
    const traffic *traffic = lattice->traffic;
    uint64_t bytes = 2 * (uint64_t)lattice->axis_count * lattice->face_bytes;
    json_t *params = json_pack("{sI so sI ss ss}", "L", (json_int_t)length, "dim", dimension,
                               "bytes", (json_int_t)lattice->face_bytes, "memory",
                               traffic_memory_name(traffic), "mpi", lattice->ranks.name);
    weft_status status = traffic_allocate(traffic, bytes, &lattice->sent);
    if (status == WEFT_SUCCESS)
        status = traffic_allocate(traffic, bytes, &lattice->received);
    status = ranks_agree(traffic->ranks, status);
    if (status == WEFT_SUCCESS)
        status = measure(traffic->session,
                         &(workload){json_incref(params), &CALLS, lattice, &traffic->ranks,
                                     .warm_ups = 1,
                                     .bytes = 2.0 * (double)bytes * traffic->info.node_rank_count,
                                     .omitted = halo_omitted(traffic)});
    json_decref(params);
    traffic_free(traffic, &lattice->sent);
    traffic_free(traffic, &lattice->received);
    return status;
}

/* A lone rank has no split axis, and is its own neighbour along all four. */
static weft_status measure_length(lattice *lattice, uint64_t length)
{
    bool alone = lattice->traffic->info.rank_count == 1;
    lattice->face_bytes = length * length * length * SITE_BYTES;
    for (int axis = 0; axis < LATTICE_AXES; axis++) {
        lattice->axes[0] = axis;
        lattice->axis_count = 1;
        if (lattice->ranks.grid.ranks[axis] > 1)
            TRY(measure_axes(lattice, length, json_integer(axis)));
    }
    lattice->axis_count = 0;
    for (int axis = 0; axis < LATTICE_AXES; axis++)
        if (alone || lattice->ranks.grid.ranks[axis] > 1)
            lattice->axes[lattice->axis_count++] = axis;
    return measure_axes(lattice, length, json_string("all"));
}

weft_status lattice_run(traffic *traffic, const halo_settings *settings)
{
    lattice lattice = {.traffic = traffic};
    TRY(rank_grid_make(traffic, &settings->ranks, LATTICE_AXES, NULL, &lattice.ranks));
    for (int axis = 0; axis < LATTICE_AXES; axis++)
        lattice.ranks.grid.periodic[axis] = true;
    const range *lengths = &settings->lengths;
    for (int on_device = 0; on_device < 2; on_device++) {
        traffic->on_device = on_device;
        for (uint64_t length = lengths->first;
             length <= lengths->last && !settings->traffic.skips[on_device];
             length += lengths->step)
            TRY(measure_length(&lattice, length));
    }
    return WEFT_SUCCESS;
}
