/* What the tests between ranks share. They fill and check data with the command's pattern. */
#ifndef WEFT_TESTS_RIG_H
#define WEFT_TESTS_RIG_H

#include "conformance/conformance.h"
#include "kernels/pattern.h"

#include <weft/channel.h>

typedef struct rig {
    weft_context *context;
    weft_communicator *communicator;
    weft_communicator_info info;
    weft_stream *stream;
    int rank, count;
    bool all_peers; /* every rank's device can address every other's memory */
} rig;

/* On MPI_COMM_WORLD. */
rig rig_open(void);

/* Takes over `context`. `options` may be NULL. */
rig rig_open_with(weft_context *context, MPI_Comm comm, const weft_communicator_options *options);

/* With `memops`, transfers use stream memory operations and copies, as on a time-sliced GPU.
 * Otherwise the library chooses. */
rig rig_open_memops(bool memops);

/* Without `memops`, transfers are kernels that poll, even on a time-sliced GPU. */
rig rig_open_with_timeout(double seconds, bool memops);
void rig_close(rig *rig);

/* Whether NCCL is there, and has taken the place of `staged`. */
static inline bool rig_tests_nccl(void)
{
    return getenv("WEFT_TEST_NCCL");
}

/* Whether `path` can join ends of those kinds on this machine. */
bool rig_has_path(const rig *rig, weft_path path, weft_memory_kind one, weft_memory_kind other);

/* `path` if it can join device memory here, and else the next that can. */
weft_path rig_path_near(const rig *rig, weft_path path);

region rig_allocate(const rig *rig, weft_memory_kind kind, uint64_t bytes);
void rig_free(const rig *rig, region freed);
region rig_part(region whole, uint64_t offset, uint64_t bytes);

/* These wait for the rig's stream. */
void rig_fill(const rig *rig, region target, uint64_t seed);
void rig_expect(region found, uint64_t seed);
void rig_settle(const rig *rig);

/* One end of a channel with `peer`. A receiving end registers `data` if `registers`. */
weft_channel_options rig_end(weft_direction direction, int peer, weft_path path, region data,
                             bool registers);

/* The channel from rank 0 to rank 1. */
weft_channel *rig_connect(const rig *rig, weft_path path, region data, bool registers);

/* Sends on rank 0, and receives on rank 1. */
weft_status rig_move(const rig *rig, weft_channel *channel, region data, weft_stream *stream);

weft_route rig_route(const weft_channel *channel);

#define FOR_EACH_PATH(path) for (weft_path path = WEFT_PATH_AUTO; weft_path_name(path); (path)++)

#endif
