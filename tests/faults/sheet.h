/* One exchange that three kinds of plan can make: each rank has a sheet of a periodic 2-D field,
 * and gets its ghosts. Exchanges are enqueued in batches, and every word of every one is checked.
 */
#ifndef WEFT_TESTS_FAULTS_SHEET_H
#define WEFT_TESTS_FAULTS_SHEET_H

#include "ranks/rig.h"

#include <weft/halo.h>

typedef enum sheet_plan { SHEET_CHANNELS, SHEET_FACES, SHEET_FIELD, SHEET_PLANS } sheet_plan;

typedef struct sheet_options {
    sheet_plan plan;
    weft_path path;
    weft_memory_kind memory;
    uint64_t rows, columns; /* that a rank owns */
    int ranks_across;       /* only SHEET_FIELD can have more than 1 */
    uint64_t batch;         /* exchanges */
    bool blocks;            /* the host waits for each */
} sheet_options;

typedef struct sheet {
    const rig *rig;
    sheet_options options;
    uint64_t words;     /* ghosts included */
    uint32_t *working;  /* what the plan exchanges */
    uint32_t *archive;  /* a batch of sheets: before the exchange, and then after it */
    uint32_t *on_host;  /* pinned, to fill and check the archive */
    uint64_t exchanges; /* that have been checked */
    void *faces[4];
    weft_channel *channels[4];
    weft_halo *halo;
    bool recordable;          /* set it before connecting */
    weft_recording *replayed; /* if set, this takes the place of each exchange */
} sheet;

sheet sheet_allocate(const rig *rig, sheet_options options);
void sheet_free(sheet *sheet);

weft_status sheet_connect(sheet *sheet);
void sheet_disconnect(sheet *sheet);

/* Records one exchange. */
weft_recording *sheet_record(sheet *sheet);

/* Runs a batch. With `random`, the rank and its stream are held up now and then. Wrong data fails
 * the test, unless there is an error to return. */
weft_status sheet_run(sheet *sheet, uint64_t *random);

#endif
