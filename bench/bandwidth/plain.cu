/* What `weft bandwidth` should agree with: cudaMemcpyAsync between two events, with no weft. */
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

constexpr size_t BYTES = size_t{256} << 20;
constexpr int COPIES_IN_SAMPLE = 4;

static void require(cudaError_t error)
{
    if (error == cudaSuccess)
        return;
    fprintf(stderr, "%s\n", cudaGetErrorString(error));
    exit(EXIT_FAILURE);
}

static void measure(const char *name, void *target, const void *source)
{
    cudaEvent_t start = nullptr;
    cudaEvent_t stop = nullptr;
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&stop));
    std::array<float, 11> milliseconds = {};
    for (float &sample : milliseconds) {
        require(cudaEventRecord(start));
        for (int i = 0; i < COPIES_IN_SAMPLE; i++)
            require(cudaMemcpyAsync(target, source, BYTES, cudaMemcpyDefault));
        require(cudaEventRecord(stop));
        require(cudaEventSynchronize(stop));
        require(cudaEventElapsedTime(&sample, start, stop));
    }
    std::sort(milliseconds.begin(), milliseconds.end());
    double median = milliseconds[milliseconds.size() / 2];
    printf("%-17s %7.1f GB/s\n", name, 1e-6 * BYTES * COPIES_IN_SAMPLE / median);
    require(cudaEventDestroy(start));
    require(cudaEventDestroy(stop));
}

int main()
{
    unsigned *host = nullptr;
    void *first = nullptr;
    void *second = nullptr;
    require(cudaMallocHost(&host, BYTES));
    require(cudaMalloc(&first, BYTES));
    require(cudaMalloc(&second, BYTES));
    for (unsigned i = 0; i < BYTES / sizeof *host; i++)
        host[i] = i * 2654435761U;
    measure("host-to-device", first, host);
    measure("device-to-host", host, first);
    measure("device-to-device", second, first);
    return EXIT_SUCCESS;
}
