/* The tuning results that outlast a job, and their text. Pure code. docs/nodes.md has the format.
 */
#ifndef WEFT_TRANSPORT_TUNING_TABLE_H
#define WEFT_TRANSPORT_TUNING_TABLE_H

#include "transport/path/path.h"

#include <stdio.h>

/* Ranks are placed anew in each job, so results are kept by the kind of link and not by its peer.
 */
enum { WEFT_TUNING_KINDS = 256, WEFT_TUNING_SIZES = 24 };

#define WEFT_UNMEASURED UINT32_MAX

/* Nanoseconds, for each kind, power of two in size and row of the table of paths. */
typedef struct weft_tuning_table {
    uint32_t times[WEFT_TUNING_KINDS][WEFT_TUNING_SIZES][WEFT_MAX_PATHS];
} weft_tuning_table;

void weft_tuning_table_clear(weft_tuning_table *table);

/* The times for such a link, one for each path. Both ends find the same place. */
uint32_t *weft_tuning_table_find(weft_tuning_table *table, const weft_ends *ends);

/* `machine` is one line that says what the times depend on. */
void weft_tuning_table_write(const weft_tuning_table *table, const char *machine, FILE *file);

/* Fails, with the reason, on a file that is stale or damaged, and leaves the table clear then.
 * `*is_foreign` says that it is some other kind of file altogether. */
weft_status weft_tuning_table_read(weft_tuning_table *table, const char *machine, FILE *file,
                                   bool *is_foreign);

#endif
