/* Waiting for, and signalling through, a port's counters inside a kernel. */
#ifndef WEFT_GPU_POLLING_CUH
#define WEFT_GPU_POLLING_CUH

#include "backend/transfer.h"
#include "gpu/gpu.h"

/* A kernel that signals uses these in place of __syncthreads and its kin. After one, a single
 * thread may signal for all that its block has stored. */
__device__ inline void sync_block()
{
    gpu_await_own_stores();
    __syncthreads();
}

__device__ inline int sync_block_or(int predicate)
{
    gpu_await_own_stores();
    return __syncthreads_or(predicate);
}

__device__ inline int sync_block_and(int predicate)
{
    gpu_await_own_stores();
    return __syncthreads_and(predicate);
}

/* Sets a plan's error word, unless it is set. */
__device__ inline void raise_error(volatile uint32_t *error, uint32_t word,
                                   volatile weft_watchdog_page *watchdog)
{
    if (*error)
        return;
    *error = word;
    gpu_fence_system();
    watchdog->failed = 1;
}

/* One thread's wait for a port. */
class port_wait
{
  public:
    static constexpr uint64_t LOOK_NANOSECONDS = 1000000;

    uint64_t since = 0; /* the watchdog's clock plus 1 at the first look; or 0 */

    __device__ void restart()
    {
        looked = 0;
        since = 0;
    }

    /* Call after a poll that failed. True if the wait is over, and the port dead. */
    __device__ bool give_up(const weft_port &port, const weft_polling &polling)
    {
        return is_time_to_look(LOOK_NANOSECONDS) && has_expired(port, polling);
    }

    /* The clock and the error word are in host memory, which is too slow to read at each poll. */
    __device__ bool is_time_to_look(uint64_t nanoseconds)
    {
        uint64_t now = gpu_nanoseconds();
        if (!looked)
            looked = now;
        if (now < looked + nanoseconds)
            return false;
        looked = now;
        return true;
    }

    __device__ bool has_expired(const weft_port &port, const weft_polling &polling)
    {
        uint64_t clock = *static_cast<const volatile uint64_t *>(polling.clock) + 1;
        if (!since)
            since = clock;
        volatile uint32_t *error = port.error;
        if (!*error && clock - since <= WEFT_CLOCK_PER_TIMEOUT)
            return false;
        raise_error(error, port.peer + 1, polling.watchdog);
        *port.dead = 1;
        gpu_fence_system();
        return true;
    }

  private:
    uint64_t looked = 0; /* on the GPU's timer */
};

/* The millisecond and the context of the latest report. */
static __device__ uint64_t latest_report;

/* Tells the host that a plan's kernel has started, so that a wait for a long queue of them does not
 * expire. A store to host memory delays the kernel's end, so it is made at most once a millisecond,
 * and by a thread that has nothing to poll. */
__device__ inline void report_progress(const weft_polling &polling)
{
    if (blockIdx.x != 0 || threadIdx.x != blockDim.x - 1)
        return;
    uint64_t report = gpu_nanoseconds() >> 20 ^ reinterpret_cast<uint64_t>(polling.watchdog);
    if (latest_report == report)
        return;
    latest_report = report;
    static_cast<volatile weft_watchdog_page *>(polling.watchdog)->progressed = 1;
}

__device__ inline uint64_t add_atomically(uint64_t *counter, uint64_t value)
{
    return atomicAdd(reinterpret_cast<unsigned long long *>(counter), value);
}

#endif
