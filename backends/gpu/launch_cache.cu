/* All graphs are made with the cache, and only changed later: making one allocates, and so may wait
 * for a kernel that polls. */
#include "gpu/launch_cache.h"

#include <cstring>
#include <new>

namespace
{

/* Each takes about 110 KiB of device memory. A launch that must first change one is still quicker
 * than an ordinary launch. */
constexpr unsigned CACHED_LAUNCHES = 2;

struct cached_launch {
    GPU(GraphExec_t) graph;
    kernel_launch launch; /* without a kernel until it is first used */
    unsigned char argument[GPU_MOST_ARGUMENT_BYTES];
};

struct launch_cache {
    GPU(Graph_t) pattern;
    GPU(GraphNode_t) node;
    cached_launch entries[CACHED_LAUNCHES];
    unsigned changes;
};

__global__ void placeholder()
{
}

GPU(KernelNodeParams) describe_node(const kernel_launch &launch, void **arguments)
{
    GPU(KernelNodeParams) node = {};
    node.func = const_cast<void *>(launch.kernel);
    node.gridDim = launch.blocks;
    node.blockDim = launch.threads;
    node.sharedMemBytes = static_cast<unsigned>(launch.shared_bytes);
    node.kernelParams = arguments;
    return node;
}

weft_status make_graphs(launch_cache &cache)
{
    const char *doing = "preparing graphs for blocking calls";
    const auto node =
        describe_node({reinterpret_cast<const void *>(placeholder), 1, 1, 0, nullptr, 0}, nullptr);
    GPU_TRY(GPU(GraphCreate)(&cache.pattern, 0), doing);
    GPU_TRY(GPU(GraphAddKernelNode)(&cache.node, cache.pattern, nullptr, 0, &node), doing);
    /* Without flags, a kernel has the priority of the stream that it is launched in. */
    for (cached_launch &entry : cache.entries)
        GPU_TRY(GPU(GraphInstantiateWithFlags)(&entry.graph, cache.pattern, 0), doing);
    return WEFT_SUCCESS;
}

bool is_same(const kernel_launch &one, const kernel_launch &other)
{
    return one.kernel == other.kernel && one.blocks == other.blocks &&
           one.threads == other.threads && one.shared_bytes == other.shared_bytes &&
           memcmp(one.argument, other.argument, one.argument_bytes) == 0;
}

/* The graph's earlier launches keep their arguments, even if they have not run yet. */
gpu_error change_entry(cached_launch &entry, GPU(GraphNode_t) node, const kernel_launch &launch)
{
    void *arguments[] = {memcpy(entry.argument, launch.argument, launch.argument_bytes)};
    const auto described = describe_node(launch, arguments);
    gpu_error error = GPU(GraphExecKernelNodeSetParams)(entry.graph, node, &described);
    entry.launch = error == GPU(Success) ? launch : kernel_launch{};
    entry.launch.argument = entry.argument;
    return error;
}

} // namespace

/* A plan that fits a nearly full GPU must not fail for want of a cache. */
weft_status gpu_create_launch_cache(int ordinal, void **cache)
{
    GPU_ENTER(ordinal);
    auto *made = vendor_caches_launches(ordinal) ? new (std::nothrow) launch_cache() : nullptr;
    if (made && make_graphs(*made) != WEFT_SUCCESS) {
        gpu_destroy_launch_cache(made);
        made = nullptr;
    }
    *cache = made;
    return WEFT_SUCCESS;
}

void gpu_destroy_launch_cache(void *cache)
{
    auto *own = static_cast<launch_cache *>(cache);
    for (const cached_launch &entry : own->entries)
        if (entry.graph)
            gpu_result(GPU(GraphExecDestroy)(entry.graph), "destroying a graph");
    if (own->pattern)
        gpu_result(GPU(GraphDestroy)(own->pattern), "destroying a graph");
    delete own;
}

gpu_error gpu_launch_cached(const kernel_launch &launch, weft_native stream)
{
    auto &cache = *static_cast<launch_cache *>(stream.launch_cache);
    for (const cached_launch &entry : cache.entries)
        if (is_same(entry.launch, launch))
            return GPU(GraphLaunch)(entry.graph, as_stream(stream));
    cached_launch &oldest = cache.entries[cache.changes++ % CACHED_LAUNCHES];
    gpu_error error = change_entry(oldest, cache.node, launch);
    return error == GPU(Success) ? GPU(GraphLaunch)(oldest.graph, as_stream(stream)) : error;
}
