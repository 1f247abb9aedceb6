/* What the files of the GPU back end share. */
#ifndef WEFT_GPU_H
#define WEFT_GPU_H

#include "backend/tensor.h"
#include "gpu/names.h"

/* Sets this thread's message, and returns `status`. */
weft_status gpu_fail(weft_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Turns the runtime's error into a status and a message that starts with `doing`. */
weft_status gpu_result(gpu_error error, const char *doing);

/* Returns from the calling slot if the runtime call fails. */
#define GPU_TRY(call, doing)                                                                       \
    do {                                                                                           \
        gpu_error tried = (call);                                                                  \
        if (tried != GPU(Success))                                                                 \
            return gpu_result(tried, doing);                                                       \
    } while (0)

/* Makes the device current until the calling slot returns. */
#define GPU_ENTER(ordinal)                                                                         \
    device_scope entered(ordinal);                                                                 \
    GPU_TRY(entered.error, "selecting the device")

inline gpu_stream as_stream(weft_native stream)
{
    return static_cast<gpu_stream>(stream.handle);
}

inline gpu_event as_event(weft_native event)
{
    return static_cast<gpu_event>(event.handle);
}

/* Loads a kernel now. Asking about it is enough. */
template <typename Kernel> gpu_error gpu_load_kernel(Kernel kernel)
{
    GPU(FuncAttributes) attributes;
    return GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void *>(kernel));
}

weft_status gpu_copy_rows(const weft_rows *rows, weft_native stream);

/* What differs with the hardware and its driver, in nvidia/ and amd/. */
weft_status vendor_check_driver();
/* The text and the name of the error that a call has just returned. */
void vendor_explain(gpu_error error, const char **text, const char **name);
/* Fills in the UUID, and whether processes run together. */
weft_status vendor_describe(int ordinal, weft_device_info *info);
/* Whether the call that has just failed did so because the two devices can't be peers. */
bool vendor_refused_peer();
bool vendor_has_fabric_link(int ordinal, const char *pci_address);
/* Fails if it is not safe to ask for another stream on the device, which is current. */
weft_status vendor_check_room_for_stream(int ordinal);
/* Whether streams on the device should get a launch cache. */
bool vendor_caches_launches(int ordinal);
gpu_error vendor_allocate_coherent(void **pointer, uint64_t bytes);
gpu_error vendor_call_host(gpu_stream stream, void (*function)(void *), void *argument);
weft_status vendor_wait_event(weft_native stream, weft_native event);
weft_status vendor_query_pointer(const void *pointer, weft_pointer_info *info);
/* Enqueues the copy if it needs another call than the plain ones, and says whether it did. */
bool vendor_copy_confined(const weft_rows *rows, gpu_stream stream, gpu_error *error);
/* Makes sure that the next two work on the device, which is current. */
weft_status vendor_prepare_values(int ordinal);
weft_status vendor_write_value(uint64_t *address, uint64_t value, weft_native stream);
weft_status vendor_wait_value(uint64_t *address, uint64_t value, weft_native stream);

extern const weft_backend_memory gpu_memory;
extern const weft_backend_sharing gpu_sharing;
extern const weft_backend_streams gpu_streams;
extern const weft_backend_events gpu_events;
extern const struct weft_backend_tensor gpu_tensor;

/* Clang would put a const table beside kernels on the device too, where its functions are not. */
extern weft_backend_recordings gpu_recordings;
extern struct weft_backend_barrier gpu_barrier;
extern struct weft_backend_transfer gpu_transfer;
extern struct weft_backend_halo gpu_halo;
extern struct weft_backend_reduce gpu_reduce;

/* guard.cu's part of gpu_transfer. The first wants the device current. */
weft_status gpu_prepare_guards();
weft_status gpu_launch_guards(const struct weft_guard_launch *launch, weft_native stream);

/* exact.cu's part of gpu_reduce. The first wants the device current. */
weft_status gpu_prepare_exact_sums();
weft_status gpu_accumulate(const struct weft_exact_terms *terms, weft_native stream);
weft_status gpu_round(const struct weft_exact_result *result, weft_native stream);

#endif
