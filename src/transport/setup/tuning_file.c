/* The tuning file. Only rank 0 touches it, and every rank gets the same table, so that two ends
 * choose alike without a word. No fault of the file fails a call. */
#include "transport/bootstrap.h"
#include "transport/setup/setup.h"
#include "transport/setup/tuning_table.h"
#include "util/log.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The table has two copies. Lookups use the first, and the second collects new times. */
enum { LOADED, MEASURED, COPIES };

enum { MACHINE_BYTES = 400, TIMES = sizeof(weft_tuning_table) / sizeof(uint32_t) };

static void describe_machine(const weft_communicator *communicator, char machine[MACHINE_BYTES])
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    MPI_Get_library_version(mpi, &(int){0});
    mpi[strcspn(mpi, ",\n")] = '\0';
    const weft_communicator_info *info = &communicator->info;
    snprintf(machine, MACHINE_BYTES, "weft %s; %s on %.100s; %.100s, %s, %s", weft_version(),
             communicator->context->backend->name, weft_communicator_device(communicator)->name,
             mpi, info->gpu_aware_mpi ? "GPU-aware" : "not GPU-aware",
             info->mpi_in_background ? "multi-threaded" : "single-threaded");
}

/* A missing file is an empty table. `*may_replace` is false for a file that is somebody else's. */
static weft_status read_file(const weft_communicator *communicator, weft_tuning_table *table,
                             bool *may_replace)
{
    const char *name = communicator->tuning_file.name;
    weft_tuning_table_clear(table);
    struct stat facts;
    *may_replace = stat(name, &facts) != 0 && errno == ENOENT;
    if (*may_replace)
        return WEFT_SUCCESS;
    if (stat(name, &facts) == 0 && !S_ISREG(facts.st_mode))
        return WEFT_FAIL(WEFT_ERROR_INVALID, "it is not a regular file");
    FILE *file = fopen(name, "re");
    if (!file)
        return WEFT_FAIL(WEFT_ERROR_SYSTEM, "%s", strerror(errno));
    char machine[MACHINE_BYTES];
    describe_machine(communicator, machine);
    bool is_foreign = false;
    weft_status status = weft_tuning_table_read(table, machine, file, &is_foreign);
    fclose(file);
    *may_replace = !is_foreign;
    return status;
}

weft_status weft_tuning_file_load(weft_communicator *communicator)
{
    weft_tuning_file *kept = &communicator->tuning_file;
    if (!weft_bootstrap_any(communicator, kept->name))
        return WEFT_SUCCESS;
    kept->table = malloc(COPIES * sizeof *kept->table);
    WEFT_TRY(weft_agree(communicator, kept->table ? WEFT_SUCCESS : WEFT_FAIL_MEMORY()));
    weft_tuning_table_clear(&kept->table[MEASURED]);
    if (kept->name && read_file(communicator, kept->table, &(bool){false}) != WEFT_SUCCESS) {
        snprintf(kept->objection, sizeof kept->objection, "%s", weft_error_message());
        weft_log(WEFT_LOG_INFO, "the tuning file %s is ignored: %s", kept->name, kept->objection);
    }
    WEFT_TRY(weft_bootstrap_broadcast(communicator, kept->objection, sizeof kept->objection));
    MPI_Request request = MPI_REQUEST_NULL;
    int code =
        MPI_Ibcast(&kept->table[LOADED], TIMES, MPI_UINT32_T, 0, communicator->comm, &request);
    return weft_bootstrap_finish(communicator, code, &request);
}

bool weft_tuning_file_recall(weft_link *link, weft_path_mask candidates, weft_tuning_result *result)
{
    const weft_tuning_file *kept = &link->communicator->tuning_file;
    if (!kept->table)
        return false;
    if (*kept->objection)
        weft_link_note(link, "the tuning file is ignored: %s", kept->objection);
    const uint32_t *times = weft_tuning_table_find(&kept->table[LOADED], &link->ends);
    for (size_t row = 0; row < WEFT_MAX_PATHS; row++) {
        bool is_candidate = candidates >> row & 1;
        if (is_candidate && times[row] == WEFT_UNMEASURED)
            return false;
        result->seconds[row] = is_candidate ? 1e-9 * times[row] : (double)INFINITY;
    }
    weft_link_note(link, "the times are from the tuning file");
    return true;
}

void weft_tuning_file_note(const weft_link *link, const weft_tuning_result *result)
{
    weft_tuning_file *kept = &link->communicator->tuning_file;
    if (!kept->table)
        return;
    uint32_t *times = weft_tuning_table_find(&kept->table[MEASURED], &link->ends);
    for (size_t row = 0; row < WEFT_MAX_PATHS; row++)
        if (isfinite(result->seconds[row]))
            times[row] =
                (uint32_t)fmin(fmin(1e9 * result->seconds[row], WEFT_UNMEASURED - 1), times[row]);
    kept->has_news = true;
}

/* Through a file of another name, so that a job that starts meanwhile reads one or the other. */
static weft_status write_file(const weft_communicator *communicator, const weft_tuning_table *table)
{
    char resolved[PATH_MAX];
    const char *name = communicator->tuning_file.name;
    name = realpath(name, resolved) ? resolved : name;
    char temporary[PATH_MAX + 32];
    snprintf(temporary, sizeof temporary, "%s.%ld-%.0f", name, (long)getpid(), 1e6 * weft_clock());
    FILE *file = fopen(temporary, "wxe");
    if (!file)
        return WEFT_FAIL(WEFT_ERROR_SYSTEM, "%s", strerror(errno));
    char machine[MACHINE_BYTES];
    describe_machine(communicator, machine);
    weft_tuning_table_write(table, machine, file);
    bool has_failed = ferror(file);
    if (fclose(file) == 0 && !has_failed && rename(temporary, name) == 0)
        return WEFT_SUCCESS;
    weft_status status = WEFT_FAIL(WEFT_ERROR_SYSTEM, "%s", strerror(errno));
    unlink(temporary);
    return status;
}

/* Another communicator may have added to the file since, so it is read again. */
static weft_status merge_into_file(const weft_communicator *communicator, weft_tuning_table *merged)
{
    bool may_replace = false;
    weft_status status = read_file(communicator, merged, &may_replace);
    if (!may_replace)
        return status;
    const weft_tuning_table *measured = &communicator->tuning_file.table[MEASURED];
    for (int kind = 0; kind < WEFT_TUNING_KINDS; kind++)
        for (int size = 0; size < WEFT_TUNING_SIZES; size++)
            for (int row = 0; row < WEFT_MAX_PATHS; row++)
                if (measured->times[kind][size][row] != WEFT_UNMEASURED)
                    merged->times[kind][size][row] = measured->times[kind][size][row];
    return write_file(communicator, merged);
}

/* Of all pairs that have measured a kind of link, the quickest counts. */
void weft_tuning_file_save(weft_communicator *communicator)
{
    weft_tuning_file *kept = &communicator->tuning_file;
    if (!kept->table || !weft_bootstrap_any(communicator, kept->has_news) ||
        communicator->broken.status != WEFT_SUCCESS)
        return;
    MPI_Request request = MPI_REQUEST_NULL;
    int code = MPI_Iallreduce(MPI_IN_PLACE, &kept->table[MEASURED], TIMES, MPI_UINT32_T, MPI_MIN,
                              communicator->comm, &request);
    if (weft_bootstrap_finish(communicator, code, &request) == WEFT_SUCCESS && kept->name &&
        merge_into_file(communicator, &kept->table[LOADED]) != WEFT_SUCCESS)
        weft_log(WEFT_LOG_INFO, "the tuning file %s is not written: %s", kept->name,
                 weft_error_message());
}
