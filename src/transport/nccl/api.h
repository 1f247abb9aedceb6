/* The part of NCCL's binary interface that weft uses. RCCL has the same, under the same names. */
#ifndef WEFT_TRANSPORT_NCCL_API_H
#define WEFT_TRANSPORT_NCCL_API_H

#include "util/error.h"

/* Values of ncclResult_t. */
enum {
    WEFT_NCCL_SUCCESS = 0,
    WEFT_NCCL_SYSTEM_ERROR = 2,
    WEFT_NCCL_REMOTE_ERROR = 6,
    WEFT_NCCL_IN_PROGRESS = 7
};

enum { WEFT_NCCL_BYTES = 0 /* ncclInt8 */ };

/* ncclUniqueId. */
typedef struct weft_nccl_id {
    char bytes[128];
} weft_nccl_id;

/* ncclConfig_t as it was in 2.14. Later releases go by `version`, and fill in the rest. */
typedef struct weft_nccl_config {
    size_t size;
    unsigned magic, version;
    int blocking;
} weft_nccl_config;

#define WEFT_NCCL_NON_BLOCKING ((weft_nccl_config){sizeof(weft_nccl_config), 0xcafebeef, 21400, 0})

typedef struct weft_nccl_api {
    int (*get_version)(int *version);
    const char *(*get_error_string)(int result);
    int (*get_unique_id)(weft_nccl_id *id);
    int (*comm_init_rank_config)(void **comm, int ranks, weft_nccl_id id, int rank,
                                 weft_nccl_config *config);
    int (*comm_get_async_error)(void *comm, int *result);
    int (*comm_count)(void *comm, int *ranks);
    int (*comm_abort)(void *comm);
    int (*comm_destroy)(void *comm);
    int (*group_start)(void);
    int (*group_end)(void);
    int (*send)(const void *buffer, size_t count, int type, int peer, void *comm, void *stream);
    int (*recv)(void *buffer, size_t count, int type, int peer, void *comm, void *stream);
} weft_nccl_api;

/* The library stays loaded until the process ends. */
weft_status weft_nccl_load(const char *file, weft_nccl_api *api);

static inline weft_status weft_nccl_result(const weft_nccl_api *api, int result, const char *doing)
{
    if (result == WEFT_NCCL_SUCCESS)
        return WEFT_SUCCESS;
    return WEFT_FAIL(WEFT_ERROR_BACKEND, "%s: %s", doing, api->get_error_string(result));
}

#endif
