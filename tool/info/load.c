#include "info/load.h"

#include "harness/failure.h"
#include "harness/ranks.h"
#include "info/link.h"

enum { UPLOAD_BYTES = 16 << 20, UPLOADS_IN_BATCH = 8 };

static const double WAKING_SECONDS = 0.1;

typedef struct load {
    weft_stream *stream;
    void *host, *device;
    double fastest; /* bytes a second */
} load;

static weft_status open_load(load *load, weft_context *context, int device)
{
    TRY(weft_stream_create(context, device, &load->stream));
    TRY(weft_memory_allocate(context, WEFT_MEMORY_PINNED, device, UPLOAD_BYTES, &load->host));
    return weft_memory_allocate(context, WEFT_MEMORY_DEVICE, device, UPLOAD_BYTES, &load->device);
}

static weft_status enqueue_batch(const load *load)
{
    for (int i = 0; i < UPLOADS_IN_BATCH; i++)
        TRY(weft_memory_copy(load->device, load->host, UPLOAD_BYTES, load->stream));
    return WEFT_SUCCESS;
}

/* Returns with one more batch on its way. */
static weft_status wake_link(load *load)
{
    for (double end = clock_seconds() + WAKING_SECONDS; clock_seconds() < end;) {
        double started = clock_seconds();
        TRY(enqueue_batch(load));
        TRY(weft_stream_synchronize(load->stream));
        double rate = (double)UPLOADS_IN_BATCH * UPLOAD_BYTES / (clock_seconds() - started);
        load->fastest = rate > load->fastest ? rate : load->fastest;
    }
    return enqueue_batch(load);
}

json_t *load_describe_link(weft_context *context, int device, hwloc_topology_t topology,
                           const char *pci_directory, const char *address)
{
    load load = {0};
    json_t *link = NULL;
    if (open_load(&load, context, device) == WEFT_SUCCESS && wake_link(&load) == WEFT_SUCCESS) {
        link = link_describe(topology, pci_directory, address);
        json_object_set_new(link, "bytes_per_second", json_real(load.fastest));
    }
    if (load.stream)
        weft_stream_synchronize(load.stream);
    weft_stream_destroy(load.stream);
    weft_memory_free(context, load.host);
    weft_memory_free(context, load.device);
    return link;
}
