#include "kernels/native.h"

static void *create_stream(weft_context *)
{
    gpu_stream stream = nullptr;
    return succeeded(GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking))) ? stream
                                                                                  : nullptr;
}

static bool destroy_stream(void *stream)
{
    return succeeded(GPU(StreamDestroy)(static_cast<gpu_stream>(stream)));
}

static void *create_event(weft_context *)
{
    gpu_event event = nullptr;
    return succeeded(GPU(EventCreate)(&event)) ? event : nullptr;
}

static bool finish_event(void *event)
{
    return succeeded(GPU(EventSynchronize)(static_cast<gpu_event>(event))) &&
           succeeded(GPU(EventDestroy)(static_cast<gpu_event>(event)));
}

static void *allocate(weft_context *, size_t bytes)
{
    void *memory = nullptr;
    return succeeded(GPU(Malloc)(&memory, bytes)) ? memory : nullptr;
}

static bool read_memory(weft_context *, void *host, const void *device, size_t bytes)
{
    return succeeded(GPU(Memcpy)(host, device, bytes, GPU(MemcpyDeviceToHost)));
}

static bool release(weft_context *, void *device)
{
    return succeeded(GPU(Free)(device));
}

native_objects gpu_objects = {create_stream, destroy_stream, create_event, finish_event,
                              allocate,      read_memory,    release};

static bool begin_capture(void *stream)
{
    return succeeded(
        GPU(StreamBeginCapture)(static_cast<gpu_stream>(stream), GPU(StreamCaptureModeGlobal)));
}

static void *end_capture(void *stream)
{
    GPU(Graph_t) graph = nullptr;
    GPU(GraphExec_t) executable = nullptr;
    bool made = succeeded(GPU(StreamEndCapture)(static_cast<gpu_stream>(stream), &graph)) &&
                succeeded(GPU(GraphInstantiateWithFlags)(&executable, graph, 0)) &&
                succeeded(GPU(GraphDestroy)(graph));
    return made ? executable : nullptr;
}

static bool launch_graph(void *graph, void *stream)
{
    return succeeded(
        GPU(GraphLaunch)(static_cast<GPU(GraphExec_t)>(graph), static_cast<gpu_stream>(stream)));
}

static bool destroy_graph(void *graph)
{
    return succeeded(GPU(GraphExecDestroy)(static_cast<GPU(GraphExec_t)>(graph)));
}

native_capture gpu_capture = {begin_capture, end_capture, launch_graph, destroy_graph};

static void *allocate_managed()
{
    void *memory = nullptr;
    return succeeded(GPU(MallocManaged)(&memory, UNSHAREABLE_BYTES)) ? memory : nullptr;
}

#ifndef __HIP_PLATFORM_AMD__
static void *allocate_from_pool()
{
    void *memory = nullptr;
    bool failed = cudaMallocAsync(&memory, UNSHAREABLE_BYTES, nullptr) || cudaDeviceSynchronize();
    return failed ? nullptr : memory;
}

static void *allocate_virtual()
{
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle = 0;
    CUdeviceptr address = 0;
    bool failed = CUDA_DRIVER(cuMemCreate)(&handle, UNSHAREABLE_BYTES, &properties, 0) ||
                  CUDA_DRIVER(cuMemAddressReserve)(&address, UNSHAREABLE_BYTES, 0, 0, 0) ||
                  CUDA_DRIVER(cuMemMap)(address, UNSHAREABLE_BYTES, 0, handle, 0) ||
                  CUDA_DRIVER(cuMemSetAccess)(address, UNSHAREABLE_BYTES, &access, 1);
    return failed ? nullptr : reinterpret_cast<void *>(address);
}

static void *(*allocators[])() = {allocate_from_pool, allocate_virtual, allocate_managed};
#else
static void *(*allocators[])() = {allocate_managed};
#endif

const int gpu_unshareable_kinds = sizeof allocators / sizeof *allocators;

void *gpu_allocate_unshareable(int kind)
{
    return allocators[kind]();
}
