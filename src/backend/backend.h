/* The table that a back end gives the library. A plugin uses no symbol of the library.
 *
 * Slots take the back end's own device ordinals, leave the current device as they found it, and
 * may be called from any thread. A slot that fails leaves its cause in `last_error`. Whatever is
 * marked optional may be NULL. */
#ifndef WEFT_BACKEND_H
#define WEFT_BACKEND_H

#include <weft/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raised with every change to this table or to one that it points to. */
#define WEFT_BACKEND_VERSION 9
#define WEFT_BACKEND_ENTRY "weft_backend_entry"

/* A back end's stream or event. */
typedef struct weft_native {
    void *handle;
    int ordinal;
    void *launch_cache; /* for a stream's kernels, or NULL: see weft_backend_recordings */
} weft_native;

typedef struct weft_backend_devices {
    /* Fails, with the cause, where there is no driver or no device. */
    weft_status (*count)(int *count);
    /* Does not start the device: a rank should pay only for the GPU that it uses. */
    weft_status (*describe)(int ordinal, weft_device_info *info);
    /* Makes the device current in this thread, for the application's callbacks. `*previous` is
     * only good for selecting again: it may be -1, for a thread that had no device. */
    weft_status (*select)(int ordinal, int *previous);
    weft_status (*enable_peer)(int ordinal, int peer, bool *possible);
    /* Optional: whether NVLink or xGMI joins the device to the GPU at that PCI address. False for
     * one that this process can't see. Starts neither device. */
    bool (*has_fabric_link)(int ordinal, const char *pci_address);
    /* Optional: undoes `enable_peer`, for a pair that has failed the probe. */
    void (*disable_peer)(int ordinal, int peer);
} weft_backend_devices;

typedef struct weft_pointer_info {
    weft_memory_kind kind;
    /* The rest describes device memory only. */
    int ordinal;
    bool shareable; /* `export_memory` can take it */
    bool managed;   /* every device can address it, whatever `ordinal` is */
    bool confined;  /* pooled, mapped by hand or shared USM: peer access does not open it */
    void *base;     /* the allocation that holds the address */
    uint64_t bytes;
    uint64_t identity; /* differs between allocations that reuse an address */
} weft_pointer_info;

typedef struct weft_backend_memory {
    /* Pinned or device memory. */
    weft_status (*allocate)(weft_memory_kind kind, int ordinal, uint64_t bytes, void **pointer);
    void (*release)(weft_memory_kind kind, int ordinal, void *pointer);
    weft_status (*query)(const void *pointer, weft_pointer_info *info);
    weft_status (*copy)(void *target, const void *source, uint64_t bytes, weft_native stream);
    weft_status (*set)(void *target, uint8_t value, uint64_t bytes, weft_native stream);
    /* Optional pair: pins existing host memory, and gives the address that kernels use for it.
     * Kernels that poll need it, as they read the watchdog's clock. */
    weft_status (*pin)(int ordinal, void *pointer, uint64_t bytes, void **mapped);
    void (*unpin)(int ordinal, void *pointer);
} weft_backend_memory;

typedef struct weft_backend_streams {
    /* An urgent stream's kernels start ahead of the pending blocks of other streams. */
    weft_status (*create)(int ordinal, bool urgent, void **handle);
    /* Does not wait: queued work completes afterwards. */
    void (*destroy)(weft_native stream);
    weft_status (*query)(weft_native stream, bool *idle);
    weft_status (*wait)(weft_native stream, weft_native event);
    weft_status (*call)(weft_native stream, void (*function)(void *), const void *argument,
                        size_t bytes);
    /* Optional, for streams that the host runs: how many operations this one has completed. */
    uint64_t (*count_finished)(weft_native stream);
} weft_backend_streams;

typedef struct weft_backend_events {
    weft_status (*create)(int ordinal, bool timing, void **handle);
    void (*destroy)(weft_native event);
    weft_status (*record)(weft_native event, weft_native stream);
    weft_status (*query)(weft_native event, bool *done);
    weft_status (*elapsed)(weft_native start, weft_native stop, double *seconds);
} weft_backend_events;

typedef struct weft_backend_recordings {
    weft_status (*begin)(weft_native stream);
    weft_status (*end)(weft_native stream, void **recording);
    /* Also true inside the application's own stream capture. */
    weft_status (*active)(weft_native stream, bool *active);
    weft_status (*replay)(void *recording, weft_native stream);
    void (*destroy)(void *recording);
    /* Optional, and never nested: between true and false, this thread may allocate, and ask whether
     * live work is done, without spoiling a recording. */
    void (*relax)(bool on);
    /* Optional pair. A cache makes it quicker to repeat a launch that the host waits for. Its
     * launches may wait for each other, so it serves one stream at a time, which is not recording.
     * It may be NULL. Where it is not, the library also waits by `signal` in place of `query`. */
    weft_status (*create_launch_cache)(int ordinal, void **cache);
    void (*destroy_launch_cache)(void *cache);
} weft_backend_recordings;

typedef struct weft_share_handle {
    unsigned char bytes[64];
} weft_share_handle;

/* Device memory shared between the processes of a node, a whole allocation at a time. */
typedef struct weft_backend_sharing {
    weft_status (*export_memory)(int ordinal, void *base, weft_share_handle *handle);
    weft_status (*import_memory)(int ordinal, const weft_share_handle *handle, void **base);
    void (*close_memory)(int ordinal, const weft_share_handle *handle, void *base);
    /* Optional: device memory in which a running kernel sees what another device writes, where
     * that of `allocate` may be cached instead. It can be exported, and `release` frees it. */
    weft_status (*allocate_coherent)(int ordinal, uint64_t bytes, void **pointer);
    /* Optional: the allocation will not be opened again, so whatever it holds for that, such as a
     * file descriptor, can go. */
    void (*seal)(int ordinal, void *base);
    /* Optional: the back end whose driver owns this one's memory, as "cuda" does HIP's on NVIDIA.
     */
    const char *platform;
} weft_backend_sharing;

typedef struct weft_backend {
    uint32_t version; /* stays first, so that any release can read it */
    const char *name;
    bool any_ordinal; /* devices are made on demand, past `count` too */
    const char *(*last_error)(void);

    const weft_backend_devices *devices;
    const weft_backend_memory *memory;
    const weft_backend_streams *streams;
    const weft_backend_events *events;
    const weft_backend_recordings *recordings; /* optional */
    const weft_backend_sharing *sharing;       /* optional */

    /* Kernels, each set described by the header of its name in this folder. A set whose kernels
     * poll has a slot that loads them at planning: a load on first use waits for an idle device. */
    const struct weft_backend_barrier *barrier;   /* optional */
    const struct weft_backend_transfer *transfer; /* optional */
    const struct weft_backend_halo *halo;
    const struct weft_backend_tensor *tensor;
    const struct weft_backend_reduce *reduce;
} weft_backend;

/* The one symbol that a plugin exports. */
WEFT_API const weft_backend *weft_backend_entry(void);

/* The back end that is part of the library. */
extern const weft_backend weft_cpu_backend;

#ifdef __cplusplus
}
#endif
#endif
