/* For the SYCL files of the command's plugin, as kernels/gpu.h is for the .cu files. */
#ifndef TOOL_SYCL_LAUNCH_H
#define TOOL_SYCL_LAUNCH_H

#include <sycl/sycl.hpp>
#include <weft/core.h>

/* Defines a table that kernels_find() finds as "name". */
#define KERNEL_TABLE(type, name) extern "C" WEFT_API const type name

/* As FAIL does, with the message "doing: cause". */
weft_status kernel_fail(weft_status status, const char *doing, const char *cause);

/* Calls submit(the stream's queue), and turns an exception into a status. */
template <typename Submit> weft_status launch(const char *doing, weft_stream *stream, Submit submit)
{
    try {
        submit(*static_cast<sycl::queue *>(weft_stream_native(stream)));
        return WEFT_SUCCESS;
    } catch (const std::exception &error) {
        return kernel_fail(WEFT_ERROR_BACKEND, doing, error.what());
    }
}

/* Runs body(i) on the device for each i below `count`. */
template <typename Body>
weft_status launch_loop(const char *doing, weft_stream *stream, uint64_t count, Body body)
{
    constexpr uint64_t GROUP_SIZE = 256;
    constexpr uint64_t MOST_GROUPS = 1 << 20;
    uint64_t items = std::min(count / GROUP_SIZE + 1, MOST_GROUPS) * GROUP_SIZE;
    return launch(doing, stream, [&](sycl::queue &queue) {
        queue.parallel_for(sycl::nd_range<1>(items, GROUP_SIZE), [=](sycl::nd_item<1> item) {
            for (uint64_t i = item.get_global_id(0); i < count; i += items)
                body(i);
        });
    });
}

#endif
