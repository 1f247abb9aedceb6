#include "gpu/gpu.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>
#include <unistd.h>

/* Device memory is coarse-grained by default: a kernel may cache it, and miss a peer's writes. */
#ifdef hipDeviceMallocUncached
static constexpr unsigned COHERENT = hipDeviceMallocUncached;
#else
static constexpr unsigned COHERENT = hipDeviceMallocFinegrained;
#endif

weft_status vendor_check_driver()
{
    if (access("/dev/kfd", R_OK | W_OK) != 0)
        return gpu_fail(WEFT_ERROR_BACKEND, "no AMD GPU driver (/dev/kfd: %s)", strerror(errno));
    return WEFT_SUCCESS;
}

void vendor_explain(gpu_error error, const char **text, const char **name)
{
    *text = hipGetErrorString(error);
    *name = hipGetErrorName(error);
}

/* The UUID is text already, and is shown as rocminfo shows it. */
weft_status vendor_describe(int ordinal, weft_device_info *info)
{
    hipUUID uuid = {};
    GPU_TRY(hipDeviceGetUuid(&uuid, ordinal), "reading the device's UUID");
    snprintf(info->uuid, sizeof info->uuid, "GPU-%.16s", uuid.bytes);
    info->runs_processes_together = true;
    return WEFT_SUCCESS;
}

bool vendor_refused_peer()
{
    return hipPeekAtLastError() == hipErrorPeerAccessUnsupported;
}

bool vendor_has_fabric_link(int ordinal, const char *pci_address)
{
    const uint32_t xgmi = 4; /* HSA_AMD_LINK_INFO_TYPE_XGMI */
    int peer = -1;
    uint32_t type = 0;
    uint32_t hops = 0;
    if (hipDeviceGetByPCIBusId(&peer, pci_address) != hipSuccess ||
        hipExtGetLinkTypeAndHopCount(ordinal, peer, &type, &hops) != hipSuccess)
        (void)hipGetLastError();
    return type == xgmi;
}

weft_status vendor_check_room_for_stream(int)
{
    return WEFT_SUCCESS;
}

/* A graph is not known to be quicker to launch than its kernel. */
bool vendor_caches_launches(int)
{
    return false;
}

gpu_error vendor_allocate_coherent(void **pointer, uint64_t bytes)
{
    gpu_error error = hipExtMallocWithFlags(pointer, bytes, COHERENT);
    return error == hipSuccess && !*pointer ? hipErrorOutOfMemory : error;
}

#if HIP_VERSION_MAJOR >= 6
gpu_error vendor_call_host(gpu_stream stream, void (*function)(void *), void *argument)
{
    return hipLaunchHostFunc(stream, function, argument);
}

static hipMemoryType type_of(const hipPointerAttribute_t &attributes)
{
    return attributes.type;
}
#else
struct callback {
    void (*function)(void *);
    void *argument;
};

static void run_callback(hipStream_t, hipError_t, void *data)
{
    const auto *call = static_cast<callback *>(data);
    call->function(call->argument);
    delete call;
}

/* Not every HIP 5 has hipLaunchHostFunc, and a graph can't hold a callback. */
gpu_error vendor_call_host(gpu_stream stream, void (*function)(void *), void *argument)
{
    hipStreamCaptureStatus capture = hipStreamCaptureStatusNone;
    if (hipStreamIsCapturing(stream, &capture) == hipSuccess &&
        capture != hipStreamCaptureStatusNone)
        return hipErrorStreamCaptureUnsupported;
    auto *call = new (std::nothrow) callback{function, argument};
    gpu_error error =
        call ? hipStreamAddCallback(stream, run_callback, call, 0) : hipErrorOutOfMemory;
    if (error != hipSuccess)
        delete call;
    return error;
}

static hipMemoryType type_of(const hipPointerAttribute_t &attributes)
{
    return attributes.memoryType;
}
#endif

/* Whether hipMemMap made the mapping: only then has it access flags. Early HIP 5 succeeds for any
 * address, and sets none. */
static bool is_mapped_by_hand(void *base, int ordinal)
{
    const hipMemLocation location = {hipMemLocationTypeDevice, ordinal};
    unsigned long long access = 0;
    if (hipMemGetAccess(&access, &location, base) == hipSuccess)
        return access != 0;
    (void)hipGetLastError();
    return false;
}

/* A peer may write straight into a buffer only if no stale copy of it can be cached here. */
static void describe_allocation(void *pointer, unsigned flags, weft_pointer_info *info)
{
    size_t bytes = 0;
    if (hipMemGetAddressRange(&info->base, &bytes, pointer) == hipSuccess)
        info->bytes = bytes;
    /* The range is then that of one mapping, and a buffer may go on into the next. */
    info->confined = !info->managed && info->bytes && is_mapped_by_hand(info->base, info->ordinal);
    info->shareable = !info->managed && !info->confined && info->bytes &&
                      (flags == hipDeviceMallocFinegrained || flags == COHERENT) &&
                      hipPointerGetAttribute(&info->identity, HIP_POINTER_ATTRIBUTE_BUFFER_ID,
                                             pointer) == hipSuccess;
    if (!info->bytes)
        (void)hipGetLastError();
}

weft_status vendor_query_pointer(const void *pointer, weft_pointer_info *info)
{
    *info = {};
    info->kind = WEFT_MEMORY_HOST;
    hipPointerAttribute_t attributes = {};
    gpu_error error = hipPointerGetAttributes(&attributes, pointer);
    /* That is how HIP 5 answers for pageable memory. */
    if (error == hipErrorInvalidValue) {
        (void)hipGetLastError();
        return WEFT_SUCCESS;
    }
    GPU_TRY(error, "asking about a pointer");
    if (attributes.isManaged || type_of(attributes) == hipMemoryTypeDevice) {
        info->kind = WEFT_MEMORY_DEVICE;
        info->ordinal = attributes.device;
        info->managed = attributes.isManaged;
        describe_allocation(const_cast<void *>(pointer), attributes.allocationFlags, info);
    } else if (type_of(attributes) == hipMemoryTypeHost) {
        info->kind = WEFT_MEMORY_PINNED;
    }
    return WEFT_SUCCESS;
}

/* ROCm's plain copies find the owner of each side themselves. */
bool vendor_copy_confined(const weft_rows *, gpu_stream, gpu_error *)
{
    return false;
}
