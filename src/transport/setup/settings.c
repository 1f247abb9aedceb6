/* A communicator's options, and the WEFT_* variables behind them. */
#include "transport/setup/setup.h"
#include "util/environment.h"

#include <stdio.h>
#include <string.h>

/* `*path` is NULL for "auto". */
static weft_status parse_path(const char *variable, const char *text, size_t length,
                              const weft_path_type **path)
{
    char names[256] = "auto";
    *path = NULL;
    if (length == strlen(names) && !strncmp(text, names, length))
        return WEFT_SUCCESS;
    for (size_t row = 0; (*path = weft_path_at(row)); row++) {
        if (length == strlen((*path)->name) && !strncmp(text, (*path)->name, length))
            return WEFT_SUCCESS;
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s",
                 weft_path_at(row + 1) ? ", " : " and ", (*path)->name);
    }
    return WEFT_FAIL(WEFT_ERROR_INVALID, "%s names '%.*s': the paths are %s", variable, (int)length,
                     text, names);
}

static weft_status read_paths(weft_communicator *communicator)
{
    const char *forced = weft_environment("WEFT_PATH");
    if (forced)
        WEFT_TRY(parse_path("WEFT_PATH", forced, strlen(forced), &communicator->forced_path));
    for (const char *list = weft_environment("WEFT_EXCLUDE_PATHS"); list && *list;) {
        size_t length = strcspn(list, ",");
        const weft_path_type *path = NULL;
        WEFT_TRY(parse_path("WEFT_EXCLUDE_PATHS", list, length, &path));
        communicator->excluded_paths |= path ? (uint64_t)1 << path->id : 0;
        list += length + strspn(list + length, ", ");
    }
    return WEFT_SUCCESS;
}

/* `source` says who overrode `value`, and is left alone if nobody did. */
static weft_status override(weft_override option, const char *variable, bool *value,
                            const char **source)
{
    const char *text = weft_environment(variable);
    if ((unsigned)option > WEFT_OVERRIDE_NO)
        return WEFT_FAIL(WEFT_ERROR_INVALID, "%d is not a weft_override", (int)option);
    if (option != WEFT_OVERRIDE_NONE) {
        *value = option == WEFT_OVERRIDE_YES;
        *source = "the application";
    } else if (text) {
        if (strcmp(text, "0") != 0 && strcmp(text, "1") != 0)
            return WEFT_FAIL(WEFT_ERROR_INVALID, "%s is '%s': give 0 or 1", variable, text);
        *value = text[0] == '1';
        *source = variable;
    }
    return WEFT_SUCCESS;
}

weft_status weft_communicator_configure(weft_communicator *communicator,
                                        const weft_communicator_options *options)
{
    weft_communicator_options ours;
    WEFT_TRY(weft_struct_read(&ours, sizeof ours, options, "weft_communicator_options"));
    weft_communicator_info *info = &communicator->info;
    communicator->excluded_paths = ours.excluded_paths;
    WEFT_TRY(read_paths(communicator));
    WEFT_TRY(override(ours.allow_nccl, "WEFT_ALLOW_NCCL", &communicator->nccl.is_allowed,
                      &(const char *){NULL}));
    const char *file = ours.tuning_file ? ours.tuning_file : weft_environment("WEFT_TUNING_FILE");
    if (file && *file && info->rank == 0) {
        communicator->tuning_file.name = strdup(file);
        if (!communicator->tuning_file.name)
            return WEFT_FAIL_MEMORY();
    }

    char *evidence = communicator->evidence;
    const char *source = NULL;
    info->gpu_aware_evidence = evidence;
    info->gpu_aware_mpi = weft_detect_gpu_aware_mpi(communicator->context->backend, evidence,
                                                    sizeof communicator->evidence);
    WEFT_TRY(override(ours.gpu_aware_mpi, "WEFT_GPU_AWARE_MPI", &info->gpu_aware_mpi, &source));
    if (source)
        snprintf(evidence + strlen(evidence), sizeof communicator->evidence - strlen(evidence),
                 "; overridden to %s by %s", info->gpu_aware_mpi ? "yes" : "no", source);

    info->time_sliced = info->ranks_on_device > 1 &&
                        !weft_communicator_device(communicator)->runs_processes_together;
    return override(ours.time_sliced, "WEFT_TIME_SLICED", &info->time_sliced, &source);
}
