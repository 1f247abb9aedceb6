/* The plugin's entry, and the kernels that all jobs share: the pattern and the gate. */
#include "kernels/sycl/launch.h"

#include "kernels/plugin.h"

#include <chrono>
#include <thread>

static failure_reporter *report_failure;

weft_status kernel_fail(weft_status status, const char *doing, const char *cause)
{
    report_failure(status, "%s: %s", doing, cause);
    return status;
}

static void attach(failure_reporter *report)
{
    report_failure = report;
}

/* No kernel polls here, so one that is compiled at its first launch holds up nothing for long. */
static weft_status preload(int)
{
    return WEFT_SUCCESS;
}

KERNEL_TABLE(plugin_calls, plugin_entry) = {attach, preload, nullptr};

/* Calls visit(cell, what it should hold, its offset) for each aligned word of the region, and for
 * each loose byte at its ends. */
template <typename Visit>
static weft_status visit_pattern(const char *doing, region where, pattern what, Visit visit)
{
    auto *bytes = static_cast<uint8_t *>(where.data);
    uint64_t head = std::min<uint64_t>(-reinterpret_cast<uintptr_t>(bytes) % 8, where.bytes);
    uint64_t words = (where.bytes - head) / 8;
    pattern body = {what.seed, what.start + head, what.increments};
    return launch_loop(doing, where.stream, where.bytes - 7 * words, [=](uint64_t i) {
        if (i < words) {
            visit(reinterpret_cast<uint64_t *>(bytes + head)[i], pattern_stretch_word(body, i),
                  head + 8 * i);
        } else {
            uint64_t offset = i - words < head ? i - words : i + 7 * words;
            visit(bytes[offset], pattern_byte(what, offset), offset);
        }
    });
}

static weft_status fill(region target, pattern with)
{
    return visit_pattern("filling device memory", target, with,
                         [](auto &cell, auto right, uint64_t) { cell = right; });
}

static weft_status increment(region doubles)
{
    auto *numbers = static_cast<double *>(doubles.data);
    return launch_loop("incrementing device memory", doubles.stream, doubles.bytes / 8,
                       [=](uint64_t i) { numbers[i] += 1; });
}

static weft_status compare(region found, pattern expected, uint64_t *first)
{
    using lowest =
        sycl::atomic_ref<uint64_t, sycl::memory_order::relaxed, sycl::memory_scope::device>;
    return visit_pattern("checking device memory", found, expected,
                         [=](uint64_t cell, uint64_t right, uint64_t offset) {
                             if (cell != right)
                                 lowest(*first).fetch_min(offset + sycl::ctz(cell ^ right) / 8);
                         });
}

KERNEL_TABLE(pattern_kernels, pattern_gpu_kernels) = {fill, increment, compare};

static void wait_for_opening(const gate_wait &wait)
{
    using clock = std::chrono::steady_clock;
    clock::time_point started = clock::now();
    while (__atomic_load_n(&wait.words->openings, __ATOMIC_ACQUIRE) == wait.closed_at) {
        if (std::chrono::duration<double>(clock::now() - started).count() > wait.seconds) {
            __atomic_store_n(&wait.words->expired, 1, __ATOMIC_RELEASE);
            break;
        }
        std::this_thread::yield();
    }
}

/* A host task, since a SYCL kernel has no clock for a deadline, and need never see the host's
 * store.
 */
static weft_status hold(gate_wait wait, weft_stream *stream)
{
    return launch("closing the gate", stream, [&](sycl::queue &queue) {
        queue.submit(
            [&](sycl::handler &group) { group.host_task([=] { wait_for_opening(wait); }); });
    });
}

KERNEL_TABLE(gate_kernels, gate_gpu_kernels) = {hold};
