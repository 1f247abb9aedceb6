/* Two devices that are not peers. This program's definitions take the place of a few of the
 * runtime's: they list OpenCL's CPU twice, and all memory then seems to be the first one's. */
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <sycl/sycl.hpp>
#include <thread>
#include <weft/core.h>

static const sycl::queue *second_queue;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", what);
    _Exit(EXIT_FAILURE);
}

static void require_success(weft_status status)
{
    require(status == WEFT_SUCCESS, weft_error_message());
}

static void require_reach(const sycl::queue &queue, const void *pointer)
{
    require(&queue != second_queue ||
                sycl::get_pointer_type(pointer, queue.get_context()) != sycl::usm::alloc::device,
            "the second device was given the first one's memory");
}

/* NOLINTBEGIN(readability-*): the declarations are the runtime's */
std::vector<sycl::device> sycl::device::get_devices(info::device_type)
{
    std::vector<device> twice;
    for (const platform &each : platform::get_platforms())
        for (const device &found : each.get_devices())
            twice.insert(twice.end(), 2, found);
    return twice;
}

bool sycl::device::ext_oneapi_can_access_peer(const device &, ext::oneapi::peer_access)
{
    require(false, "OpenCL was asked about peers, which ends the process");
    return false;
}

sycl::event sycl::queue::memcpy(void *target, const void *source, size_t bytes,
                                const detail::code_location &)
{
    require_reach(*this, target);
    require_reach(*this, source);
    return memcpy(target, source, bytes, event());
}

sycl::event sycl::queue::memset(void *target, int value, size_t bytes,
                                const detail::code_location &)
{
    require_reach(*this, target);
    return memset(target, value, bytes, event());
}

/* NOLINTEND(readability-*) */

using words = std::vector<uint32_t>;

/* Late, so that a copy that ran ahead of its stream would find zeros. */
static void number_late(void *argument)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    auto *numbers = static_cast<words *>(argument);
    std::iota(numbers->begin(), numbers->end(), 1);
}

static void check_copies(weft_context *context, weft_stream *stream)
{
    constexpr size_t COUNT = (9 << 20) + 3; /* for several staged parts, and a short one */
    constexpr size_t CLEARED = 5;
    constexpr size_t BYTES = COUNT * sizeof(uint32_t);
    words sent(COUNT);
    words received(COUNT);
    void *held[2] = {};
    for (void *&each : held)
        require_success(weft_memory_allocate(context, WEFT_MEMORY_DEVICE, 0, BYTES, &each));
    require_success(weft_stream_call(stream, number_late, &sent, 0));
    require_success(weft_memory_copy(held[0], sent.data(), BYTES, stream));
    require_success(weft_memory_set(held[0], 0, CLEARED * sizeof(uint32_t), stream));
    require_success(weft_memory_copy(held[1], held[0], BYTES, stream));
    require_success(weft_memory_copy(received.data(), held[1], BYTES, stream));
    require_success(weft_stream_synchronize(stream));
    std::fill_n(sent.begin(), CLEARED, 0);
    require(received == sent, "the data came back wrong");
}

int main()
{
    weft_context_options options = WEFT_INIT(weft_context_options);
    const int ordinals[] = {0, 1};
    options.backend = "sycl";
    weft_context *context = nullptr;
    if (weft_context_create(&options, &context) != WEFT_SUCCESS) {
        printf("skipped: %s\n", weft_error_message());
        return 77;
    }
    weft_context_destroy(context);
    options.devices = ordinals;
    options.device_count = 2;
    require_success(weft_context_create(&options, &context));

    bool possible = true;
    require_success(weft_context_enable_peer_access(context, 1, 0, &possible));
    require(!possible, "OpenCL's devices were called peers");
    weft_stream *stream = nullptr;
    require_success(weft_stream_create(context, 1, &stream));
    second_queue = static_cast<sycl::queue *>(weft_stream_native(stream));
    check_copies(context, stream);
    weft_stream_destroy(stream);
    weft_context_destroy(context);
}
