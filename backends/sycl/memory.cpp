/* Unified shared memory. */
#include "sycl/plugin.h"

#include <map>
#include <mutex>

namespace
{

constexpr size_t ALIGNMENT = 256;

/* SYCL does not tell an allocation's bounds, so only those made here are known. */
struct own_allocations {
    std::mutex lock;
    std::map<void *, uint64_t, std::greater<>> bytes_at;
};

weft_status allocate(weft_memory_kind kind, int ordinal, uint64_t bytes, void **pointer)
{
    return guarded("allocating memory", [&] {
        bool pinned = kind == WEFT_MEMORY_PINNED;
        void *made =
            sycl::aligned_alloc(ALIGNMENT, bytes, device_at(ordinal), shared_context(),
                                pinned ? sycl::usm::alloc::host : sycl::usm::alloc::device);
        if (!made)
            throw refusal(WEFT_ERROR_MEMORY, "no room for " + std::to_string(bytes) + " bytes of " +
                                                 (pinned ? "pinned" : "device") + " memory");
        auto &own = the<own_allocations>();
        std::lock_guard held(own.lock);
        own.bytes_at[made] = bytes;
        *pointer = made;
    });
}

void release(weft_memory_kind, int, void *pointer)
{
    guarded("freeing memory", [&] {
        auto &own = the<own_allocations>();
        std::unique_lock held(own.lock);
        own.bytes_at.erase(pointer);
        held.unlock();
        sycl::free(pointer, shared_context());
    });
}

void find_bounds(const void *pointer, weft_pointer_info *info)
{
    auto &own = the<own_allocations>();
    std::lock_guard held(own.lock);
    auto below = own.bytes_at.lower_bound(pointer);
    if (below == own.bytes_at.end() || pointer >= static_cast<char *>(below->first) + below->second)
        return;
    info->base = below->first;
    info->bytes = below->second;
}

weft_status query(const void *pointer, weft_pointer_info *info)
{
    return guarded("asking about a pointer", [&] {
        sycl::usm::alloc type = sycl::get_pointer_type(pointer, shared_context());
        *info = {};
        if (type == sycl::usm::alloc::unknown)
            return;
        info->kind = type == sycl::usm::alloc::host ? WEFT_MEMORY_PINNED : WEFT_MEMORY_DEVICE;
        if (info->kind == WEFT_MEMORY_DEVICE)
            info->ordinal = ordinal_of(sycl::get_pointer_device(pointer, shared_context()));
        find_bounds(pointer, info);
    });
}

weft_status copy(void *target, const void *source, uint64_t bytes, weft_native stream)
{
    return guarded("copying", [&] { queue_of(stream).memcpy(target, source, bytes); });
}

weft_status set(void *target, uint8_t value, uint64_t bytes, weft_native stream)
{
    return guarded("setting memory", [&] { queue_of(stream).memset(target, value, bytes); });
}

/* Kernels can't address such memory, and need not: only copies and host tasks touch a link's ring
 * and counters here. Preparing it only speeds up the copies, and OpenCL refuses to. */
weft_status pin(int, void *pointer, uint64_t bytes, void **mapped)
{
    *mapped = pointer;
    guarded("pinning host memory", [&] {
        sycl::ext::oneapi::experimental::prepare_for_device_copy(pointer, bytes, shared_context());
    });
    return WEFT_SUCCESS;
}

void unpin(int, void *pointer)
{
    guarded("unpinning host memory", [&] {
        sycl::ext::oneapi::experimental::release_from_device_copy(pointer, shared_context());
    });
}

} // namespace

const weft_backend_memory sycl_memory = {allocate, release, query, copy, set, pin, unpin};
