#include "faults/sheet.h"

#include <inttypes.h>
#include <unistd.h>

enum { POISON = 0x7fbadbad, ONE_DELAY_IN = 200, LONGEST_DELAY_MICROSECONDS = 300 };

static uint64_t width_of(const sheet *sheet)
{
    return sheet->options.columns + 2;
}

sheet sheet_allocate(const rig *rig, sheet_options options)
{
    sheet made = {.rig = rig, .options = options};
    made.words = (options.rows + 2) * width_of(&made);
    uint64_t bytes = made.words * sizeof(uint32_t);
    made.working = test_allocate(rig->context, options.memory, 0, bytes);
    made.archive = test_allocate(rig->context, options.memory, 0, options.batch * bytes);
    made.on_host = test_allocate(rig->context, WEFT_MEMORY_PINNED, 0, options.batch * bytes);
    const uint64_t rows[] = {[WEFT_FACE_TO_LOW] = 1,
                             [WEFT_FACE_TO_HIGH] = options.rows,
                             [WEFT_FACE_FROM_LOW] = 0,
                             [WEFT_FACE_FROM_HIGH] = options.rows + 1};
    for (int role = 0; role < 4; role++)
        made.faces[role] = made.working + rows[role] * width_of(&made);
    return made;
}

void sheet_free(sheet *sheet)
{
    assert_ok(weft_memory_free(sheet->rig->context, sheet->working));
    assert_ok(weft_memory_free(sheet->rig->context, sheet->archive));
    assert_ok(weft_memory_free(sheet->rig->context, sheet->on_host));
}

/* Where both neighbours are one rank, the nth end that sends meets the nth that receives. */
static const weft_face_role CHANNEL_ROLES[] = {WEFT_FACE_TO_LOW, WEFT_FACE_TO_HIGH,
                                               WEFT_FACE_FROM_HIGH, WEFT_FACE_FROM_LOW};

static weft_status connect_channels(sheet *sheet)
{
    const rig *rig = sheet->rig;
    weft_channel_options ends[4];
    for (int i = 0; i < 4; i++) {
        weft_face_role role = CHANNEL_ROLES[i];
        bool low = role == WEFT_FACE_TO_LOW || role == WEFT_FACE_FROM_LOW;
        region row = {sheet->faces[role], width_of(sheet) * sizeof(uint32_t), sheet->options.memory,
                      NULL};
        ends[i] = rig_end(i < 2 ? WEFT_DIRECTION_SEND : WEFT_DIRECTION_RECEIVE,
                          (rig->rank + (low ? rig->count - 1 : 1)) % rig->count,
                          sheet->options.path, row, true);
        ends[i].recordable = sheet->recordable;
    }
    return weft_channel_create(rig->communicator, ends, 4, sheet->channels);
}

static weft_status connect_faces(sheet *sheet)
{
    weft_halo_faces_options options = WEFT_INIT(weft_halo_faces_options);
    options.grid = (weft_grid){1, {sheet->rig->count}, {true}};
    options.face_bytes[0] = width_of(sheet) * sizeof(uint32_t);
    options.buffers = sheet->faces;
    options.memory = sheet->options.memory;
    options.path = sheet->options.path;
    options.recordable = sheet->recordable;
    return weft_halo_create_faces(sheet->rig->communicator, &options, &sheet->halo);
}

static weft_status connect_field(sheet *sheet)
{
    int across = sheet->options.ranks_across;
    weft_halo_field field = {.size = sizeof field, .element_bytes = sizeof(uint32_t)};
    weft_halo_options options = {.size = sizeof options,
                                 .grid = {2, {sheet->rig->count / across, across}, {true, true}},
                                 .extent = {sheet->options.rows, sheet->options.columns},
                                 .low_width = {1, 1},
                                 .high_width = {1, 1},
                                 .fields = &field,
                                 .field_count = 1,
                                 .memory = sheet->options.memory,
                                 .path = sheet->options.path,
                                 .corners = true,
                                 .recordable = sheet->recordable};
    return weft_halo_create(sheet->rig->communicator, &options, &sheet->halo);
}

weft_status sheet_connect(sheet *sheet)
{
    weft_status (*const connect[])(struct sheet *) = {connect_channels, connect_faces,
                                                      connect_field};
    return connect[sheet->options.plan](sheet);
}

void sheet_disconnect(sheet *sheet)
{
    for (int i = 0; i < 4; i++) {
        weft_channel_destroy(sheet->channels[i]);
        sheet->channels[i] = NULL;
    }
    weft_halo_destroy(sheet->halo);
    sheet->halo = NULL;
}

/* Of the cell that lies `index` into this rank's sheet along an axis, in the whole field. */
static uint32_t wrap(uint64_t index, uint64_t owned, int coordinate, int ranks)
{
    uint64_t whole = owned * (uint64_t)ranks;
    uint64_t shifted = owned * (uint64_t)coordinate + index;
    return (uint32_t)(shifted == 0 ? whole - 1 : shifted > whole ? 0 : shifted - 1);
}

static uint32_t value_at(const sheet *sheet, uint64_t exchange, uint64_t row, uint64_t column)
{
    const sheet_options *options = &sheet->options;
    int across = options->ranks_across;
    return (uint32_t)exchange * 0x9e3779b1U +
           wrap(row, options->rows, sheet->rig->rank / across, sheet->rig->count / across) *
               0x85ebca6bU +
           wrap(column, options->columns, sheet->rig->rank % across, across);
}

static bool is_ghost(const sheet *sheet, uint64_t row, uint64_t column)
{
    bool beside = column == 0 || column > sheet->options.columns;
    return row == 0 || row > sheet->options.rows || (beside && sheet->options.plan == SHEET_FIELD);
}

static void fill_batch(const sheet *sheet)
{
    uint32_t *word = sheet->on_host;
    for (uint64_t i = 0; i < sheet->options.batch; i++)
        for (uint64_t row = 0; row < sheet->options.rows + 2; row++)
            for (uint64_t column = 0; column < width_of(sheet); column++)
                *word++ = is_ghost(sheet, row, column)
                              ? POISON
                              : value_at(sheet, sheet->exchanges + i, row, column);
}

static void check_batch(sheet *sheet)
{
    const uint32_t *word = sheet->on_host;
    for (uint64_t i = 0; i < sheet->options.batch; i++, sheet->exchanges++)
        for (uint64_t row = 0; row < sheet->options.rows + 2; row++)
            for (uint64_t column = 0; column < width_of(sheet); column++, word++)
                if (*word != value_at(sheet, sheet->exchanges, row, column))
                    fail_msg("rank %d, exchange %" PRIu64 ": (%" PRIu64 ", %" PRIu64 ") is %#x",
                             sheet->rig->rank, sheet->exchanges, row, column, *word);
}

static weft_status exchange(sheet *sheet)
{
    weft_stream *stream = sheet->options.blocks ? NULL : sheet->rig->stream;
    if (sheet->replayed)
        return weft_recording_replay(sheet->replayed, stream);
    if (!stream)
        assert_ok(weft_stream_synchronize(sheet->rig->stream));
    if (sheet->options.plan == SHEET_FIELD)
        return weft_halo_exchange(sheet->halo, (void *[]){sheet->working}, stream);
    if (sheet->options.plan == SHEET_FACES)
        return weft_halo_exchange(sheet->halo, sheet->faces, stream);
    void *buffers[4];
    for (int i = 0; i < 4; i++)
        buffers[i] = sheet->faces[CHANNEL_ROLES[i]];
    return weft_channel_group(sheet->channels, buffers, 4, stream);
}

weft_recording *sheet_record(sheet *sheet)
{
    weft_recording *recording = NULL;
    assert_ok(weft_recording_begin(sheet->rig->stream));
    assert_ok(exchange(sheet));
    assert_ok(weft_recording_end(sheet->rig->stream, &recording));
    return recording;
}

static void dawdle(const sheet *sheet, uint64_t *random)
{
    if (!random || test_random(random) % ONE_DELAY_IN)
        return;
    useconds_t microseconds = (useconds_t)(test_random(random) % LONGEST_DELAY_MICROSECONDS);
    if (microseconds % 2)
        usleep(microseconds);
    else
        test_delay(sheet->rig->stream, 1e-6 * microseconds);
}

weft_status sheet_run(sheet *sheet, uint64_t *random)
{
    weft_stream *stream = sheet->rig->stream;
    uint64_t bytes = sheet->words * sizeof(uint32_t);
    uint64_t batch = sheet->options.batch;
    fill_batch(sheet);
    weft_status status = weft_memory_copy(sheet->archive, sheet->on_host, batch * bytes, stream);
    for (uint64_t i = 0; i < batch && status == WEFT_SUCCESS; i++) {
        uint32_t *kept = sheet->archive + i * sheet->words;
        assert_ok(weft_memory_copy(sheet->working, kept, bytes, stream));
        dawdle(sheet, random);
        status = exchange(sheet);
        dawdle(sheet, random);
        assert_ok(weft_memory_copy(kept, sheet->working, bytes, stream));
    }
    if (status == WEFT_SUCCESS)
        status = weft_memory_copy(sheet->on_host, sheet->archive, batch * bytes, stream);
    if (status == WEFT_SUCCESS)
        status = weft_stream_synchronize(stream);
    if (status == WEFT_SUCCESS)
        check_batch(sheet);
    return status;
}
