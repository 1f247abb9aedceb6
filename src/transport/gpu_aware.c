/* Evidence that MPI takes device memory. Trying it is no test: an MPI that does not, crashes. */
#include "transport/communicator.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Open MPI and MPICH extensions. They are looked up at run time, because the MPI that runs need
 * not be the one that weft was built with. */
static const struct {
    const char *platform, *query;
} QUERIES[] = {
    {"cuda", "MPIX_Query_cuda_support"},
    {"hip", "MPIX_Query_rocm_support"},
    {"hip", "MPIX_Query_hip_support"},
    {"sycl", "MPIX_Query_ze_support"},
};

static bool is_cray_mpich(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(version, &length);
    return strstr(version, "CRAY MPICH") != NULL;
}

bool weft_detect_gpu_aware_mpi(const weft_backend *backend, char *evidence, size_t evidence_bytes)
{
    const weft_backend_sharing *sharing = backend->sharing;
    const char *platform = sharing && sharing->platform ? sharing->platform : backend->name;
    if (!strcmp(platform, "cpu")) {
        snprintf(evidence, evidence_bytes, "the CPU back end's device memory is host memory");
        return true;
    }
    if (is_cray_mpich()) {
        const char *value = getenv("MPICH_GPU_SUPPORT_ENABLED");
        snprintf(evidence, evidence_bytes, "Cray MPICH, with MPICH_GPU_SUPPORT_ENABLED %s%s",
                 value ? "set to " : "unset", value ? value : "");
        return value && !strcmp(value, "1");
    }
    for (size_t i = 0; i < sizeof QUERIES / sizeof *QUERIES; i++) {
        int (*query)(void) = NULL;
        if (!strcmp(platform, QUERIES[i].platform))
            *(void **)&query = dlsym(RTLD_DEFAULT, QUERIES[i].query);
        if (query) {
            int answer = query();
            snprintf(evidence, evidence_bytes, "%s() returned %d", QUERIES[i].query, answer);
            return answer != 0;
        }
    }
    snprintf(evidence, evidence_bytes, "this MPI has no way to ask about %s support", platform);
    return false;
}
