#include "contract/whole.h"

#include "contract/files.h"
#include "harness/failure.h"

weft_status whole_create(const shape *shared, whole_tensors *made)
{
    shape *of = &made->shape;
    *of = *shared;
    of->rank = of->rank_count = 0;
    for (int which = 0; which < ARRAYS; which++) {
        if (!shape_uses(of, which))
            continue;
        TRY(array_create_matrices(of, which, &made->arrays[which]));
        if (which != D && of->settings->paths[which])
            TRY(files_read(of, which, &made->arrays[which]));
    }
    return of->settings->paths[D] ? array_create_matrices(of, D, &made->result) : WEFT_SUCCESS;
}

void whole_destroy(whole_tensors *made)
{
    for (int which = 0; which < ARRAYS; which++)
        array_destroy(&made->arrays[which]);
    array_destroy(&made->result);
}

double whole_host_bytes(const shape *of, bool is_gpu)
{
    double bytes = of->settings->paths[D] ? shape_bytes(of, D) : 0;
    for (int which = 0; which < ARRAYS; which++)
        bytes += shape_uses(of, which) ? (is_gpu ? 1 : 2) * shape_bytes(of, which) : 0;
    return bytes;
}
