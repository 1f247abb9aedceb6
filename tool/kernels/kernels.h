/* Finds a job's workload kernels. A job declares a struct of launchers, each of which takes a
 * weft_stream and returns a weft_status, and fills it twice: in C with weft_stream_call, and in a
 * .cu file (see gpu.h) that goes into the plugin lib/weft/weft-tool-BACKEND.so. */
#ifndef TOOL_KERNELS_H
#define TOOL_KERNELS_H

#include <weft/core.h>

/* Whether the back end's kernels are host functions, so that it needs no plugin. */
bool kernels_run_on_host(const char *backend);

/* `*table` becomes `cpu_table` on such a back end, else the plugin's KERNEL_TABLE `name`. */
weft_status kernels_find(const weft_context *context, const char *name, const void *cpu_table,
                         const void **table);

/* Loads every KERNEL_PRELOAD kernel on `device`. The session does this for the job's devices. */
weft_status kernels_preload(const weft_context *context, int device);

#endif
