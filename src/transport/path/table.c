#include "transport/path/path.h"

#ifdef WEFT_TEST_PATH
extern const weft_path_type WEFT_TEST_PATH; /* tests/transport/file_path.c */
#endif

/* In the order that "auto" prefers them. */
static const weft_path_type *const PATHS[] = {
    &weft_ipc_path,  &weft_ipc_host_path, &weft_shm_path,
#ifdef WEFT_TEST_PATH
    &WEFT_TEST_PATH,
#endif
    &weft_mpi_path,  &weft_staged_path,   &weft_nccl_path,
};

enum { PATH_COUNT = sizeof PATHS / sizeof(const weft_path_type *) };

_Static_assert((int)PATH_COUNT <= (int)WEFT_MAX_PATHS, "a tuning result has a time for each");

const weft_path_type *weft_path_at(size_t row)
{
    return row < PATH_COUNT ? PATHS[row] : NULL;
}

const weft_path_type *weft_path_find(weft_path id)
{
    size_t row = 0;
    while (row < PATH_COUNT && PATHS[row]->id != id)
        row++;
    return weft_path_at(row);
}

const char *weft_path_name(weft_path path)
{
    const weft_path_type *found = weft_path_find(path);
    return found ? found->name : path == WEFT_PATH_AUTO ? "auto" : NULL;
}

static const char *check_end(const weft_path_type *path, const weft_end *end)
{
    if (end->excluded_paths >> path->id & 1)
        return "it is excluded";
    if (path->within_node && !end->same_node)
        return "the ranks are on different nodes";
    const char *obstacle = path->check_end ? path->check_end(end) : NULL;
    if (!obstacle && end->recordable && !(path->recordable && end->on_device && end->has_kernel))
        return "the host takes part, so it can't be recorded";
    return obstacle;
}

weft_link_plan weft_path_plan(const weft_path_type *path, const weft_ends *ends,
                              bool allows_zero_copy)
{
    const char *obstacle = check_end(path, &ends->sender);
    if (!obstacle)
        obstacle = check_end(path, &ends->receiver);
    return obstacle ? (weft_link_plan){.obstacle = obstacle} : path->plan(ends, allows_zero_copy);
}
