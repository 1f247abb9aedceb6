/* Behind a translating IOMMU, PCIe may drop traffic between GPUs while every call succeeds. So each
 * pair is tried once, before anything relies on it. */
#include "gpu/gpu.h"

#include <map>
#include <mutex>

namespace
{

constexpr uint32_t WORDS = 256;

struct trial_words {
    uint32_t start[WORDS], loaded[WORDS], copied[WORDS];
};

/* A stream and some words on a device, for the length of a scope. */
struct trial_end {
    weft_native stream;
    trial_words *words = nullptr;

    explicit trial_end(int ordinal) : stream{nullptr, ordinal}
    {
    }
    ~trial_end()
    {
        if (stream.handle)
            gpu_streams.destroy(stream);
        if (words)
            gpu_memory.release(WEFT_MEMORY_DEVICE, stream.ordinal, words);
    }
    trial_end(const trial_end &) = delete;
    trial_end &operator=(const trial_end &) = delete;

    weft_status open(const trial_words &with)
    {
        GPU_ENTER(stream.ordinal);
        const char *doing = "preparing to try peer access";
        gpu_stream made = nullptr;
        GPU_TRY(GPU(StreamCreateWithFlags)(&made, GPU(StreamNonBlocking)), doing);
        stream.handle = made;
        GPU_TRY(GPU(Malloc)(&words, sizeof with), doing);
        GPU_TRY(GPU(MemcpyAsync)(words, &with, sizeof with, GPU(MemcpyDefault), made), doing);
        return gpu_result(GPU(StreamSynchronize)(made), doing);
    }
};

struct word_copy {
    uint32_t *target;
    const uint32_t *source;
};

__global__ void copy_words(word_copy copy)
{
    copy.target[threadIdx.x] = copy.source[threadIdx.x];
}

/* By a kernel and by a copy engine. */
weft_status fetch(const trial_end &own, const trial_end &other, trial_words &found)
{
    const char *doing = "trying peer access";
    gpu_stream stream = as_stream(own.stream);
    const word_copy copy = {own.words->loaded, other.words->start};
    GPU_TRY(gpu_launch(copy_words, 1, WORDS, stream, false, copy), doing);
    GPU_TRY(GPU(MemcpyAsync)(own.words->copied, copy.source, sizeof found.copied,
                             GPU(MemcpyDefault), stream),
            doing);
    GPU_TRY(GPU(MemcpyAsync)(&found, own.words, sizeof found, GPU(MemcpyDefault), stream), doing);
    return gpu_result(GPU(StreamSynchronize)(stream), doing);
}

weft_status run_trial(int ordinal, int peer, bool *works)
{
    trial_words words = {};
    for (uint32_t i = 0; i < WORDS; i++)
        words.start[i] = (i + 1) * 0x9e3779b9U;
    trial_end own(ordinal);
    trial_end other(peer);
    weft_status status = own.open(words);
    if (status == WEFT_SUCCESS)
        status = other.open(words);
    if (status == WEFT_SUCCESS)
        status = fetch(own, other, words);
    *works = true;
    for (uint32_t i = 0; i < WORDS; i++)
        *works &= words.loaded[i] == words.start[i] && words.copied[i] == words.start[i];
    return status;
}

} // namespace

weft_status gpu_try_peer(int ordinal, int peer, bool *works)
{
    static std::mutex lock;
    static std::map<std::pair<int, int>, bool> known;
    const std::lock_guard<std::mutex> held(lock);
    auto found = known.find({ordinal, peer});
    if (found != known.end()) {
        *works = found->second;
        return WEFT_SUCCESS;
    }
    weft_status status = run_trial(ordinal, peer, works);
    if (status == WEFT_SUCCESS)
        known[{ordinal, peer}] = *works;
    return status;
}
