#include "gpu/gpu.h"

#include <cstdio>

weft_status vendor_check_driver()
{
    if (!CUDA_DRIVER(cuInit))
        return gpu_fail(WEFT_ERROR_BACKEND, "no NVIDIA driver (libcuda.so.1 can't be loaded)");
    return WEFT_SUCCESS;
}

/* HIP calls every error unknown that it has no name for, while CUDA still has the cause. */
void vendor_explain(gpu_error error, const char **text, const char **name)
{
    cudaError_t cause = cudaPeekAtLastError();
    bool is_same = from_cuda(cause) == error;
    *text = is_same ? cudaGetErrorString(cause) : GPU(GetErrorString)(error);
    *name = is_same ? cudaGetErrorName(cause) : GPU(GetErrorName)(error);
}

static bool runs_under_mps(int ordinal)
{
    /* cudaDevAttrMpsEnabled, which toolkits before 12.3 don't name. An older driver refuses it. */
    const auto mps_enabled = static_cast<cudaDeviceAttr>(133);
    int enabled = 0;
    if (cudaDeviceGetAttribute(&enabled, mps_enabled, ordinal) != cudaSuccess)
        (void)cudaGetLastError();
    return enabled;
}

static void format_uuid(const char bytes[16], char *text)
{
    text += sprintf(text, "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        text += sprintf(text, "%s%02x", starts_group ? "-" : "", bytes[i] & 0xff);
    }
}

weft_status vendor_describe(int ordinal, weft_device_info *info)
{
    cudaDeviceProp device;
    GPU_TRY(from_cuda(cudaGetDeviceProperties(&device, ordinal)), "reading the device's UUID");
    format_uuid(device.uuid.bytes, info->uuid);
    info->runs_processes_together = runs_under_mps(ordinal);
    return WEFT_SUCCESS;
}

bool vendor_refused_peer()
{
    cudaError_t error = cudaPeekAtLastError();
    return error == cudaErrorTooManyPeers || error == cudaErrorPeerAccessUnsupported;
}

/* The runtime does not name the link, but only NVLink carries all of a GPU's atomic operations. */
bool vendor_has_fabric_link(int ordinal, const char *pci_address)
{
    int peer = 0;
    int atomics = 0;
    if (cudaDeviceGetByPCIBusId(&peer, pci_address) != cudaSuccess ||
        cudaDeviceGetP2PAttribute(&atomics, cudaDevP2PAttrNativeAtomicSupported, ordinal, peer) !=
            cudaSuccess)
        (void)cudaGetLastError();
    return atomics;
}

/* Under MPS with driver 580, cudaStreamDestroy can abort with a corrupt heap once
 * cudaStreamCreateWithPriority has run out of memory. That happens with a few MiB still free. */
weft_status vendor_check_room_for_stream(int ordinal)
{
    constexpr size_t least_mib = 16;
    if (!runs_under_mps(ordinal))
        return WEFT_SUCCESS;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    GPU_TRY(GPU(MemGetInfo)(&free_bytes, &total_bytes), "reading the device's free memory");
    size_t free_mib = free_bytes >> 20;
    if (free_mib >= least_mib)
        return WEFT_SUCCESS;
    return gpu_fail(WEFT_ERROR_MEMORY,
                    "creating a stream under MPS needs %zu MiB of device memory, and %zu are free",
                    least_mib, free_mib);
}

/* A wait on a stream with a cache may bypass the runtime. Some devices keep the host off managed
 * memory until the runtime has seen them idle. */
bool vendor_caches_launches(int ordinal)
{
    int concurrent = 0;
    if (cudaDeviceGetAttribute(&concurrent, cudaDevAttrConcurrentManagedAccess, ordinal) !=
        cudaSuccess)
        (void)cudaGetLastError();
    return concurrent;
}

gpu_error vendor_allocate_coherent(void **pointer, uint64_t bytes)
{
    return GPU(Malloc)(pointer, bytes);
}

/* Older HIP headers have no name for this. */
gpu_error vendor_call_host(gpu_stream stream, void (*function)(void *), void *argument)
{
    return from_cuda(cudaLaunchHostFunc(stream, function, argument));
}

weft_status vendor_wait_event(weft_native stream, weft_native event)
{
    GPU_ENTER(stream.ordinal);
    return gpu_result(GPU(StreamWaitEvent)(as_stream(stream), as_event(event), 0),
                      "making a stream wait");
}

weft_status vendor_query_pointer(const void *pointer, weft_pointer_info *info)
{
    static const auto get_attributes = CUDA_DRIVER(cuPointerGetAttributes);
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                   CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE,
                                   CU_POINTER_ATTRIBUTE_BUFFER_ID};
    unsigned type = 0;
    unsigned managed = 0;
    unsigned shareable = 0;
    weft_pointer_info found = {};
    void *values[] = {&type,       &managed,     &shareable,     &found.ordinal,
                      &found.base, &found.bytes, &found.identity};
    CUresult error = get_attributes(sizeof names / sizeof *names, names, values,
                                    reinterpret_cast<CUdeviceptr>(pointer));
    if (error != CUDA_SUCCESS)
        return gpu_fail(WEFT_ERROR_BACKEND, "asking about pointer %p: driver error %d", pointer,
                        static_cast<int>(error));
    if (managed || type == CU_MEMORYTYPE_DEVICE) {
        found.kind = WEFT_MEMORY_DEVICE;
        found.shareable = shareable && !managed;
        found.managed = managed;
        found.confined = !shareable && !managed;
    } else {
        found = {};
        found.kind = type == CU_MEMORYTYPE_HOST ? WEFT_MEMORY_PINNED : WEFT_MEMORY_HOST;
    }
    *info = found;
    return WEFT_SUCCESS;
}

weft_status vendor_prepare_values(int ordinal)
{
    int can = 0;
    CUDA_DRIVER(cuDeviceGetAttribute)
    (&can, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, ordinal);
    if (!can)
        return gpu_fail(WEFT_ERROR_UNSUPPORTED, "GPU %d has no 64-bit stream memory operations",
                        ordinal);
    return WEFT_SUCCESS;
}

using value_operation = CUresult (*)(CUstream, CUdeviceptr, cuuint64_t, unsigned);

/* Flags of 0 mean "after a memory barrier" for a write, and "at least" for a wait. */
static weft_status enqueue_value(value_operation operation, uint64_t *address, uint64_t value,
                                 weft_native stream)
{
    GPU_ENTER(stream.ordinal);
    auto enqueue = [&] {
        return operation(as_stream(stream), reinterpret_cast<CUdeviceptr>(address), value, 0);
    };
    CUresult error = operation ? enqueue() : CUDA_ERROR_NOT_SUPPORTED;
    /* A thread has no context until it makes a runtime call that needs one. */
    if (error == CUDA_ERROR_INVALID_CONTEXT && cudaSetDevice(stream.ordinal) == cudaSuccess)
        error = enqueue();
    if (error != CUDA_SUCCESS)
        return gpu_fail(WEFT_ERROR_BACKEND, "enqueueing a stream memory operation: driver error %d",
                        static_cast<int>(error));
    return WEFT_SUCCESS;
}

weft_status vendor_write_value(uint64_t *address, uint64_t value, weft_native stream)
{
    static const value_operation write = CUDA_DRIVER(cuStreamWriteValue64);
    return enqueue_value(write, address, value, stream);
}

weft_status vendor_wait_value(uint64_t *address, uint64_t value, weft_native stream)
{
    static const value_operation wait = CUDA_DRIVER(cuStreamWaitValue64);
    return enqueue_value(wait, address, value, stream);
}
