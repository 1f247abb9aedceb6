/* Times an f32 product of pinned host matrices: weft in 1 GiB of workspace against cuBLASXt at each
 * of its tiles, in turns. Usage: contract-host [SIDE] */
#include "checks.h"

#include <weft/contract.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cublasXt.h>
#include <functional>
#include <string>
#include <vector>

constexpr int ROUNDS = 3;

struct matrices {
    size_t side;
    void *data[3];

    float at(int which, size_t row, size_t column) const
    {
        return static_cast<const float *>(data[which])[row + column * side];
    }

    /* One element of each of a spread of rows and columns, in double precision. */
    bool is_product() const
    {
        for (size_t row = 0; row < side; row += side / 61 + 1) {
            size_t column = row * 37 % side;
            double exact = 0;
            for (size_t k = 0; k < side; k++)
                exact += double{at(0, row, k)} * at(1, k, column);
            if (!(std::fabs(at(2, row, column) - exact) < 1e-6 * static_cast<double>(side)))
                return false;
        }
        return true;
    }
};

static matrices make_matrices(weft_context *context, size_t side)
{
    matrices made = {side, {}};
    uint32_t state = 1;
    for (void *&data : made.data) {
        check(weft_memory_allocate(context, WEFT_MEMORY_PINNED, 0, side * side * sizeof(float),
                                   &data));
        std::generate_n(static_cast<float *>(data), side * side, [&] {
            state = state * 1664525 + 1013904223;
            return static_cast<float>(state) * 0x1p-31F - 1;
        });
    }
    return made;
}

struct contender {
    std::string name;
    std::function<void()> run;
    std::vector<double> seconds;
};

static contender by_weft(weft_context *context, const matrices &with,
                         weft_contraction_method method)
{
    const int64_t extents[] = {static_cast<int64_t>(with.side), static_cast<int64_t>(with.side)};
    const int host = WEFT_OWNER_HOST;
    weft_tensor_layout layout = WEFT_INIT(weft_tensor_layout);
    layout.mode_count = 2;
    layout.extents = extents;
    layout.owners = &host;
    weft_contraction_options options = WEFT_INIT(weft_contraction_options);
    options.workspace_limit_bytes = 1 << 30;
    options.method = method;
    weft_tensor *tensor = nullptr;
    weft_contraction *plan = nullptr;
    weft_stream *stream = nullptr;
    check(weft_tensor_create(context, &layout, &tensor));
    check(weft_contraction_create("ik,kj->ij", tensor, tensor, tensor, &options, &plan));
    check(weft_stream_create(context, 0, &stream));
    weft_tensor_destroy(tensor);
    auto run = [=] {
        check(weft_contraction_enqueue(plan, {1, 0}, &with.data[0], &with.data[1], {0, 0}, nullptr,
                                       &with.data[2], &stream));
        check(weft_stream_synchronize(stream));
    };
    return {method == WEFT_CONTRACTION_SPLIT ? "weft, split" : "weft, native", run, {}};
}

static contender by_cublas(const matrices &with, int tile)
{
    cublasXtHandle_t handle = nullptr;
    int device = 0;
    require(!cublasXtCreate(&handle) && !cublasXtDeviceSelect(handle, 1, &device) &&
                !cublasXtSetBlockDim(handle, tile),
            "can't start cuBLASXt");
    auto run = [=] {
        const float scalars[] = {1, 0};
        size_t n = with.side;
        require(!cublasXtSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &scalars[0],
                               static_cast<float *>(with.data[0]), n,
                               static_cast<float *>(with.data[1]), n, &scalars[1],
                               static_cast<float *>(with.data[2]), n),
                "cuBLASXt failed");
    };
    return {"cuBLASXt, tile " + std::to_string(tile), run, {}};
}

int main(int argc, char **argv)
{
    long side = argc > 1 ? strtol(argv[1], nullptr, 10) : 16384;
    require(side >= 8 && side <= 1 << 20, "SIDE is from 8 to 1048576");
    const int device = 0;
    weft_context_options options = WEFT_INIT(weft_context_options);
    options.backend = "cuda";
    options.devices = &device;
    options.device_count = 1;
    weft_context *context = nullptr;
    check(weft_context_create(&options, &context));
    const matrices with = make_matrices(context, static_cast<size_t>(side));
    std::vector<contender> all = {by_weft(context, with, WEFT_CONTRACTION_NATIVE),
                                  by_weft(context, with, WEFT_CONTRACTION_SPLIT)};
    for (int parts = 1; parts <= 8; parts *= 2)
        all.push_back(by_cublas(with, static_cast<int>(side / parts)));
    for (contender &each : all) {
        std::fill_n(static_cast<float *>(with.data[2]), side * side, NAN);
        each.run();
        require(with.is_product(), (each.name + " is wrong").c_str());
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (contender &each : all) {
            auto start = std::chrono::steady_clock::now();
            each.run();
            std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
            each.seconds.push_back(taken.count());
        }
    }
    for (contender &each : all) {
        std::sort(each.seconds.begin(), each.seconds.end());
        printf("| %s | %.1f ms |\n", each.name.c_str(), 1e3 * each.seconds[ROUNDS / 2]);
    }
}
