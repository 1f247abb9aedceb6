#include "kernels/table.h"

#include "conformance/conformance.h"
#include "conformance/host_kernels.h"
#include "kernels/kernels.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>

static bool launch_step(step taken, weft_stream *stream)
{
    return weft_stream_call(stream, step_on_host, &taken, sizeof taken) == WEFT_SUCCESS;
}

static bool launch_blend(const blend *task, weft_stream *stream)
{
    return weft_stream_call(stream, blend_on_host, task, sizeof *task) == WEFT_SUCCESS;
}

static const test_kernels *load_module(void)
{
    char program[PATH_MAX];
    char path[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", program));
    snprintf(path, sizeof path, "%s/../lib/weft-test-%s.so", dirname(program), test_backend());
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = module ? dlsym(module, "test_kernels_entry") : NULL;
    if (!symbol) {
        print_error("can't load the tests' kernels: %s\n", dlerror());
        abort();
    }
    const test_kernels *(*entry)(void) = NULL;
    memcpy((void *)&entry, (const void *)&symbol, sizeof symbol);
    return entry();
}

const test_kernels *backend_kernels(void)
{
    static const test_kernels on_host = {.launch_step = launch_step, .launch_blend = launch_blend};
    static const test_kernels *found;
    if (!found)
        found = backend_runs_host_kernels() ? &on_host : load_module();
    return found;
}

bool backend_runs_host_kernels(void)
{
    return kernels_run_on_host(test_backend());
}

bool backend_has_gpu(void)
{
    weft_context *context = test_context(1);
    weft_device_info info = WEFT_INIT(weft_device_info);
    assert_ok(weft_context_get_device_info(context, 0, &info));
    weft_context_destroy(context);
    return info.is_gpu;
}
