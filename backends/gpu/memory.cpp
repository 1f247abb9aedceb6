#include "gpu/gpu.h"

#include <cinttypes>
#include <cstdio>
#include <cstring>

static weft_status allocate(weft_memory_kind kind, int ordinal, uint64_t bytes, void **pointer)
{
    GPU_ENTER(ordinal);
    bool pinned = kind == WEFT_MEMORY_PINNED;
    char doing[64];
    snprintf(doing, sizeof doing, "allocating %" PRIu64 " bytes of %s memory", bytes,
             pinned ? "pinned" : "device");
    return gpu_result(pinned ? GPU_HOST_ALLOCATE(pointer, bytes, GPU_HOST_FLAGS)
                             : GPU(Malloc)(pointer, bytes),
                      doing);
}

static weft_status allocate_coherent(int ordinal, uint64_t bytes, void **pointer)
{
    GPU_ENTER(ordinal);
    return gpu_result(vendor_allocate_coherent(pointer, bytes),
                      "allocating device memory to share");
}

static void release(weft_memory_kind kind, int ordinal, void *pointer)
{
    device_scope entered(ordinal);
    gpu_result(kind == WEFT_MEMORY_PINNED ? GPU_HOST_FREE(pointer) : GPU(Free)(pointer),
               "freeing memory");
}

static weft_status copy(void *target, const void *source, uint64_t bytes, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    return gpu_result(
        GPU(MemcpyAsync)(target, source, bytes, GPU(MemcpyDefault), as_stream(stream)), "copying");
}

static weft_status set(void *target, uint8_t value, uint64_t bytes, weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    return gpu_result(GPU(MemsetAsync)(target, value, bytes, as_stream(stream)), "setting memory");
}

static void unpin(int ordinal, void *pointer)
{
    device_scope entered(ordinal);
    gpu_result(GPU(HostUnregister)(pointer), "unpinning host memory");
}

static weft_status pin(int ordinal, void *pointer, uint64_t bytes, void **mapped)
{
    GPU_ENTER(ordinal);
    GPU_TRY(GPU(HostRegister)(pointer, bytes, GPU(HostRegisterPortable) | GPU(HostRegisterMapped)),
            "pinning host memory");
    gpu_error error = GPU(HostGetDevicePointer)(mapped, pointer, 0);
    if (error != GPU(Success))
        unpin(ordinal, pointer);
    return gpu_result(error, "mapping pinned memory");
}

static_assert(sizeof(GPU(IpcMemHandle_t)) == sizeof(weft_share_handle), "a handle fits");

static weft_status export_memory(int ordinal, void *base, weft_share_handle *handle)
{
    GPU_ENTER(ordinal);
    GPU(IpcMemHandle_t) native;
    GPU_TRY(GPU(IpcGetMemHandle)(&native, base), "exporting device memory");
    memcpy(handle, &native, sizeof native);
    return WEFT_SUCCESS;
}

static weft_status import_memory(int ordinal, const weft_share_handle *handle, void **base)
{
    GPU_ENTER(ordinal);
    GPU(IpcMemHandle_t) native;
    memcpy(&native, handle, sizeof native);
    gpu_error error = GPU(IpcOpenMemHandle)(base, native, GPU(IpcMemLazyEnablePeerAccess));
    bool is_final = error != GPU(Success) && vendor_refused_peer();
    weft_status status = gpu_result(error, "opening the peer's device memory");
    return is_final ? WEFT_ERROR_UNSUPPORTED : status;
}

static void close_memory(int ordinal, const weft_share_handle *, void *base)
{
    device_scope entered(ordinal);
    gpu_result(GPU(IpcCloseMemHandle)(base), "closing the peer's device memory");
}

const weft_backend_memory gpu_memory = {allocate, release, vendor_query_pointer, copy, set,
                                        pin,      unpin};
const weft_backend_sharing gpu_sharing = {export_memory, import_memory, close_memory,
                                          allocate_coherent, GPU_PLATFORM_NAME};
