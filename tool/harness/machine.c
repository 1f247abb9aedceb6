#include "harness/machine.h"

#include "harness/collect.h"
#include "output/text.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

json_t *machine_host(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    return text_to_json(host);
}

json_t *machine_cores(void)
{
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    char text[CPU_SETSIZE * 5] = "";
    for (size_t first = 0; first < CPU_SETSIZE; first++) {
        if (!CPU_ISSET(first, &cores))
            continue;
        size_t last = first;
        while (last + 1 < CPU_SETSIZE && CPU_ISSET(last + 1, &cores))
            last++;
        text_append(text, sizeof text, "%s%zu", *text ? "," : "", first);
        if (last > first)
            text_append(text, sizeof text, "-%zu", last);
        first = last;
    }
    return json_string(text);
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

json_t *machine_devices(const weft_context *context)
{
    json_t *devices = json_array();
    weft_device_info info = WEFT_INIT(weft_device_info);
    for (int device = 0; device < weft_context_device_count(context); device++) {
        weft_context_get_device_info(context, device, &info);
        json_t *entry =
            json_pack("{si si so sI si ss* ss*}", "device", device, "ordinal", info.ordinal, "name",
                      text_to_json(info.name), "memory_bytes", (json_int_t)info.memory_bytes,
                      "compute_units", info.compute_units, "uuid", unless_empty(info.uuid),
                      "pci_address", unless_empty(info.pci_address));
        if (info.is_gpu)
            json_object_set_new(entry, "runs_processes_together",
                                json_boolean(info.runs_processes_together));
        json_array_append_new(devices, entry);
    }
    return devices;
}

/* Both queries work before MPI is started. */
static json_t *describe_mpi(void)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    int major = 0;
    int minor = 0;
    MPI_Get_library_version(library, &length);
    MPI_Get_version(&major, &minor);
    library[strcspn(library, ",\n")] = '\0';
    for (char *tab = library; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    return json_pack("{so so}", "library", text_to_json(library), "standard",
                     json_sprintf("%d.%d", major, minor));
}

static json_t *describe_own_rank(const session *session)
{
    weft_device_info info = WEFT_INIT(weft_device_info);
    weft_context_get_device_info(session->context, session->device, &info);
    return json_pack("{si so ss si ss* so}", "rank", session->place.rank, "host", machine_host(),
                     "backend", weft_context_backend(session->context), "ordinal", info.ordinal,
                     "uuid", unless_empty(info.uuid), "cores", machine_cores());
}

static weft_status check_backends(json_t *ranks, const char *backend)
{
    for (size_t i = 0; i < json_array_size(ranks); i++) {
        json_t *rank = json_array_get(ranks, i);
        if (!row_is(rank, "backend", backend))
            return FAIL(WEFT_ERROR_BACKEND,
                        "rank 0 uses the %s back end, and rank %zu on %s uses %s: name one with "
                        "--backend to see why",
                        backend, i, row_text(rank, "host"), row_text(rank, "backend"));
        json_object_del(rank, "backend");
    }
    return WEFT_SUCCESS;
}

static weft_status describe_ranks(const session *session)
{
    json_t *own = json_pack("[o]", describe_own_rank(session));
    json_t *ranks = json_array();
    json_object_set_new(session->machine, "ranks", ranks);
    weft_status status = collect_arrays(own, ranks);
    json_decref(own);
    TRY(status);
    return check_backends(ranks, weft_context_backend(session->context));
}

weft_status machine_describe(session *session)
{
    const char *reason = weft_context_backend_reason(session->context);
    session->machine =
        json_pack("{ss so* so so}", "backend", weft_context_backend(session->context),
                  "backend_reason", *reason ? text_to_json(reason) : NULL, "devices",
                  machine_devices(session->context), "mpi", describe_mpi());
    return ranks_agree(MPI_COMM_WORLD, describe_ranks(session));
}

json_t *machine_find_gpu(const json_t *machine, const char *host, const char *uuid)
{
    const json_t *gpus = json_object_get(machine, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_array_get(gpus, i);
        if (row_is(gpu, "uuid", uuid) && row_is(gpu, "host", host))
            return gpu;
    }
    return NULL;
}

bool machine_shares_gpu(const json_t *machine, const char *list)
{
    const json_t *entries = json_object_get(machine, list);
    json_t *seen = json_object();
    size_t gpus = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const char *uuid = row_text(json_array_get(entries, i), "uuid");
        if (*uuid && json_object_set_new(seen, uuid, json_true()) == 0)
            gpus++;
    }
    bool shares = json_object_size(seen) < gpus;
    json_decref(seen);
    return shares;
}
