/* What the files of the SYCL back end share. A stream's handle points to a sycl::queue, and an
 * event's to a sycl::event. No kernel here waits for another, or for the host. */
#ifndef WEFT_SYCL_PLUGIN_H
#define WEFT_SYCL_PLUGIN_H

#include "backend/halo.h"

#include <stdexcept>
#include <string>
#include <sycl/sycl.hpp>

/* An error of the back end's own, with the status that it gives. */
struct refusal : std::runtime_error {
    refusal(weft_status given, const std::string &cause) : std::runtime_error(cause), status(given)
    {
    }
    weft_status status;
};

/* Inside a handler: makes the exception this thread's last error, and gives its status. */
weft_status report_exception(const char *doing) noexcept;

/* Every slot runs its work through this, so that no exception reaches the library. */
template <typename Work> weft_status guarded(const char *doing, Work work) noexcept
{
    try {
        work();
        return WEFT_SUCCESS;
    } catch (...) {
        return report_exception(doing);
    }
}

/* The devices are those of one platform, and the context is that platform's default one, which an
 * application's queues have unless it asks for another. */
const sycl::device &device_at(int ordinal);
const sycl::context &shared_context();

/* -1 for a device that is not one of them. */
int ordinal_of(const sycl::device &device);

/* Never destroyed: the runtime's threads may outlive static objects. */
template <typename State> State &the()
{
    static auto *const state = new State;
    return *state;
}

/* Refuses a queue that weft's work would go wrong on. */
sycl::queue &queue_of(weft_native stream);

/* Counts a host task that a library has just enqueued towards the limit on their backlog. */
void count_host_task(weft_native stream);

/* Compiles a kernel now, so that its first launch does not use up a peer's patience. */
template <typename Kernel> void load_kernel(int ordinal)
{
    sycl::get_kernel_bundle<Kernel, sycl::bundle_state::executable>(shared_context(),
                                                                    {device_at(ordinal)});
}

extern const weft_backend_memory sycl_memory;
extern const weft_backend_streams sycl_streams;
extern const weft_backend_events sycl_events;
extern const weft_backend_transfer sycl_transfer;
extern const weft_backend_halo sycl_halo;
extern const struct weft_backend_tensor sycl_tensor;

#endif
