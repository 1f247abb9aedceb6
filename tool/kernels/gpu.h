/* For the .cu files of the command's plugin:
 *
 *     static __global__ void delay(int cycles) { ... }
 *     KERNEL_PRELOAD(delay);
 *
 *     static weft_status launch_delay(int cycles, weft_stream *stream)
 *     {
 *         stream_scope on(stream);
 *         delay<<<1, 1, 0, on.stream>>>(cycles);
 *         return on.launched("the delay kernel");
 *     }
 *
 *     KERNEL_TABLE(sync_kernels, sync_gpu_kernels) = {launch_delay};
 */
#ifndef TOOL_GPU_H
#define TOOL_GPU_H

#include "gpu/names.h"

#include <weft/core.h>

/* Defines a table that kernels_find() finds as "name". Clang would put a const one on the
 * device too, where its functions are not. */
#define KERNEL_TABLE(type, name)                                                                   \
    extern "C" WEFT_API type name;                                                                 \
    type name

/* A kernel is otherwise loaded at its first launch, which can wait for the whole device: for ever,
 * if another kernel is polling for this one. */
#define KERNEL_PRELOAD(kernel)                                                                     \
    static const preloaded_kernel preloaded_##kernel(reinterpret_cast<const void *>(kernel))

struct preloaded_kernel {
    explicit preloaded_kernel(const void *kernel) noexcept;
    const void *function;
    const preloaded_kernel *next;
};

/* As FAIL does, with the message "doing: cause". */
weft_status kernel_fail(weft_status status, const char *doing, const char *cause);

/* Turns the runtime's error into a status and a message. */
weft_status kernel_result(gpu_error error, const char *doing);

/* Makes a stream's device current for the length of a scope. */
class stream_scope
{
  public:
    explicit stream_scope(const weft_stream *on);

    /* The outcome of the launch just made. */
    weft_status launched(const char *what) const;

    /* Enough blocks of `threads` to fill the device, for a grid-stride loop over `items`. */
    unsigned blocks(uint64_t items, unsigned threads) const;

    const gpu_stream stream;

  private:
    const weft_device_info device;
    const device_scope entered;
};

#endif
