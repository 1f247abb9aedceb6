/* The kernel of examples/heat, for the SYCL back end. */
#include "../heat/update.h"

#include <string>
#include <sycl/sycl.hpp>

static void update_box(sycl::queue &queue, const heat_update &update, const weft_halo_box &box)
{
    sycl::id<3> start(box.start[0], box.start[1], box.start[2]);
    sycl::range<3> cells(box.extent[0], box.extent[1], box.extent[2]);
    queue.parallel_for(cells, [=](sycl::id<3> cell) {
        sycl::id<3> at = start + cell;
        heat_update_cell(&update, at[0] * update.plane + at[1] * update.row + at[2]);
    });
}

const char *heat_update_gpu(const heat_update *update, int, void *stream)
{
    try {
        for (size_t i = 0; i < update->box_count; i++)
            update_box(*static_cast<sycl::queue *>(stream), *update, update->boxes[i]);
        return nullptr;
    } catch (const std::exception &error) {
        static std::string cause;
        cause = error.what();
        return cause.c_str();
    }
}
