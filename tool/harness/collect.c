#include "harness/collect.h"

#include "harness/failure.h"
#include "harness/ranks.h"

#include <stdlib.h>

static weft_status append_parsed(const char *texts, size_t pitch, size_t count, json_t *all)
{
    for (size_t i = 0; i < count; i++) {
        json_t *part = json_loads(texts + i * pitch, 0, NULL);
        int error = json_array_extend(all, part);
        json_decref(part);
        if (error)
            return FAIL_MEMORY();
    }
    return WEFT_SUCCESS;
}

weft_status collect_arrays(const json_t *own, json_t *all)
{
    rank_place place = ranks_place();
    size_t count = place.rank == 0 ? (size_t)place.rank_count : 0;
    double longest = (double)json_dumpb(own, NULL, 0, JSON_COMPACT);
    ranks_maximum(MPI_COMM_WORLD, &longest, 1);
    size_t pitch = (size_t)longest + 1;
    /* This rank's text, then room for everybody's. */
    char *texts = calloc(1 + count, pitch);
    weft_status status = ranks_agree(MPI_COMM_WORLD, texts ? WEFT_SUCCESS : FAIL_MEMORY());
    if (status == WEFT_SUCCESS && texts) {
        json_dumpb(own, texts, pitch, JSON_COMPACT);
        ranks_gather(texts, (int)pitch, texts + pitch);
        status = ranks_agree(MPI_COMM_WORLD, append_parsed(texts + pitch, pitch, count, all));
    }
    free(texts);
    return status;
}
