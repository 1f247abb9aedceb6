/* staged: MPI moves the message in pieces. An end with device memory has a ring in pinned memory,
 * between its own stream and its own host, so MPI sees only host memory. */
#include "transport/path/memory.h"

/* Each piece pays for a rendezvous in MPI, and only whole pieces overlap the copies. */
#define PIECE_BYTES WEFT_MIB
#define LEAST_CHUNK_BYTES (16 * WEFT_KIB)

/* A piece is one slot of every lane. The lanes copy it side by side, and MPI sends it as one. */
static weft_ring choose_ring(const weft_ends *ends)
{
    uint64_t bytes = ends->sender.bytes ? ends->sender.bytes : 1;
    bool uses_memops = weft_ends_use_memops(ends);
    uint64_t needed =
        weft_count_parts(bytes, uses_memops ? WEFT_MEMOPS_SHAPE.most_chunk : PIECE_BYTES);
    uint32_t depth = 1;
    while (depth < needed && depth < WEFT_MAX_TOLD_DEPTH)
        depth *= 2;
    if (ends->sender.posts_whole || ends->receiver.posts_whole)
        needed = weft_count_parts(bytes, WEFT_MPI_PIECE_BYTES);
    uint64_t pieces = needed > depth ? needed : depth;

    uint64_t lanes = uses_memops ? 1 : weft_count_parts(bytes, pieces * LEAST_CHUNK_BYTES);
    lanes = lanes < WEFT_MAX_LANES ? lanes : WEFT_MAX_LANES;
    if (depth == 1 && !ends->sender.single_buffered && !ends->receiver.single_buffered)
        depth = bytes <= 4 * WEFT_KIB ? WEFT_MAX_TOLD_DEPTH : 2;
    return weft_ring_of(ends->sender.bytes, pieces * lanes, (uint32_t)lanes, depth);
}

static const char *check_end(const weft_end *end)
{
    return end->recordable && !end->mpi_in_background
               ? "it can't be recorded without MPI_THREAD_MULTIPLE"
               : NULL;
}

static weft_link_plan plan(const weft_ends *ends, bool allows_zero_copy)
{
    (void)allows_zero_copy;
    bool is_excluded =
        (ends->sender.excluded_paths | ends->receiver.excluded_paths) >> WEFT_PATH_MPI & 1;
    bool mpi_serves = !ends->sender.on_device && !ends->receiver.on_device && !is_excluded;
    return (weft_link_plan){.drawback = mpi_serves ? "host memory needs no staging" : NULL,
                            .ring = choose_ring(ends),
                            .on_stream = weft_stream_executor(ends),
                            .on_host = &weft_mpi_executor,
                            .stream_moves_data = weft_own_end(ends)->on_device};
}

static weft_status set_up(weft_link *link, weft_link_handles *mine)
{
    WEFT_TRY(weft_mpi_path.set_up(link, mine));
    return weft_link_allocate_local(link, link->plan.stream_moves_data);
}

static weft_status connect(weft_link *link, const weft_link_handles *theirs)
{
    weft_block *local = link->memory.local;
    weft_port_attach(&link->port, local, local, local->slots);
    weft_port_attach(&link->host_port, local, local, local->slots);
    link->port.tells_length = link->request.sending && weft_link_runs_kernel(link);
    return weft_mpi_path.connect(link, theirs);
}

const weft_path_type weft_staged_path = {.id = WEFT_PATH_STAGED,
                                         .name = "staged",
                                         .recordable = true,
                                         .check_end = check_end,
                                         .plan = plan,
                                         .set_up = set_up,
                                         .connect = connect};
