#include "transport/nccl/api.h"

#include <dlfcn.h>
#include <string.h>

/* Earlier ones launch inside ncclGroupEnd, which can block where nothing could abort it. */
enum { OLDEST_VERSION = 21800 };

static const struct {
    const char *name;
    size_t offset;
} FUNCTIONS[] = {{"ncclGetVersion", offsetof(weft_nccl_api, get_version)},
                 {"ncclGetErrorString", offsetof(weft_nccl_api, get_error_string)},
                 {"ncclGetUniqueId", offsetof(weft_nccl_api, get_unique_id)},
                 {"ncclCommInitRankConfig", offsetof(weft_nccl_api, comm_init_rank_config)},
                 {"ncclCommGetAsyncError", offsetof(weft_nccl_api, comm_get_async_error)},
                 {"ncclCommCount", offsetof(weft_nccl_api, comm_count)},
                 {"ncclCommAbort", offsetof(weft_nccl_api, comm_abort)},
                 {"ncclCommDestroy", offsetof(weft_nccl_api, comm_destroy)},
                 {"ncclGroupStart", offsetof(weft_nccl_api, group_start)},
                 {"ncclGroupEnd", offsetof(weft_nccl_api, group_end)},
                 {"ncclSend", offsetof(weft_nccl_api, send)},
                 {"ncclRecv", offsetof(weft_nccl_api, recv)}};

weft_status weft_nccl_load(const char *file, weft_nccl_api *api)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "%s", dlerror());
    for (size_t i = 0; i < sizeof FUNCTIONS / sizeof *FUNCTIONS; i++) {
        void *function = dlsym(library, FUNCTIONS[i].name);
        if (!function)
            return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "%s has no %s", file, FUNCTIONS[i].name);
        memcpy((char *)api + FUNCTIONS[i].offset, (const void *)&function, sizeof function);
    }
    int version = 0;
    WEFT_TRY(weft_nccl_result(api, api->get_version(&version), "asking for NCCL's version"));
    if (version < OLDEST_VERSION)
        return WEFT_FAIL(WEFT_ERROR_UNSUPPORTED, "%s is version %d, and weft needs %d", file,
                         version, OLDEST_VERSION);
    return WEFT_SUCCESS;
}
