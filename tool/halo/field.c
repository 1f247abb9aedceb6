/* Setting up the strided workload from the command line, and --dump. */
#include "halo/field.h"

#include "output/file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FIELD_BYTES 0x1p46

static weft_status describe_global(field *field, const halo_settings *settings)
{
    if (!settings->input) {
        field->global = (npy_array){.kind = 'f', .element_bytes = sizeof(double)};
        field->global.dimensions = settings->cells.count;
        memcpy(field->global.shape, settings->cells.values, sizeof settings->cells.values);
        return WEFT_SUCCESS;
    }
    TRY(npy_read(settings->input, &field->global));
    if (field->global.dimensions < 1 || field->global.dimensions > AXES)
        return FAIL_USAGE("%s has %d dimensions: a field has 1 to %d", settings->input,
                          field->global.dimensions, AXES);
    for (int axis = 0; axis < field->global.dimensions; axis++)
        if (!field->global.shape[axis])
            return FAIL_USAGE("%s has no cells along axis %d", settings->input, axis);
    return WEFT_SUCCESS;
}

static weft_status spread(const axis_list *list, const char *option, int axes, uint64_t values[])
{
    if (list->count > 1 && list->count != axes)
        return FAIL_USAGE("%s has %d values: give one, or one for each of the %d axes", option,
                          list->count, axes);
    for (int axis = 0; axis < axes; axis++)
        values[axis] = list->count ? list->values[list->count > 1 ? axis : 0] : 1;
    return WEFT_SUCCESS;
}

static weft_status split_axis(field *field, int axis)
{
    uint64_t cells = field->global.shape[axis];
    uint64_t ranks = (uint64_t)field->ranks.grid.ranks[axis];
    uint64_t at = (uint64_t)field->ranks.coordinate[axis];
    field->is_thin |= cells < ranks || (field->width[axis] > cells / ranks &&
                                        (ranks > 1 || field->ranks.grid.periodic[axis]));
    field->start[axis] = at * (cells / ranks) + (at < cells % ranks ? at : cells % ranks);
    field->extent[axis] = cells / ranks + (at < cells % ranks);
    field->length[axis] = field->extent[axis] + 2 * field->width[axis];
    if ((double)field->bytes * (double)field->length[axis] > MAX_FIELD_BYTES)
        return FAIL_USAGE("a rank's part of the field is past the limit of 64 TiB");
    field->bytes *= field->length[axis];
    return WEFT_SUCCESS;
}

/* Little-endian machines keep a narrow integer in a wide one's first bytes. */
static weft_status encode_fill(field *field, double value)
{
    char kind = field->global.kind;
    size_t bytes = field->global.element_bytes / (kind == 'c' ? 2 : 1);
    bool is_real = kind == 'f' || kind == 'c';
    double limit = kind == 'b' ? 2 : ldexp(1, 8 * (int)bytes - (kind == 'i'));
    if (is_real && bytes == sizeof(double))
        memcpy(field->fill, &value, bytes);
    else if (is_real && bytes == sizeof(float))
        memcpy(field->fill, &(float){(float)value}, bytes);
    else if (!is_real && value == floor(value) && value < limit &&
             value >= (kind == 'i' ? -limit : 0))
        memcpy(field->fill, &(uint64_t){value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value},
               bytes);
    else if (is_real && value != 0)
        return FAIL_USAGE("--fill: a field of %s can only be filled with 0",
                          npy_type_name(&field->global));
    else if (value != 0)
        return FAIL_USAGE("--fill: %g can't be stored as %s", value, npy_type_name(&field->global));
    return WEFT_SUCCESS;
}

static weft_status dump_path(const field *field, const char *directory, char path[PATH_MAX])
{
    if (snprintf(path, PATH_MAX, "%s/rank-%d.npy", directory, field->traffic->info.rank) >=
        PATH_MAX)
        return FAIL_USAGE("--dump: the name is too long");
    return WEFT_SUCCESS;
}

static weft_status prepare_dump(const field *field, const char *directory)
{
    char path[PATH_MAX];
    if (mkdir(directory, 0777) && errno != EEXIST)
        return FAIL_USAGE("--dump: can't make %s: %s", directory, strerror(errno));
    TRY(dump_path(field, directory, path));
    return file_check_writable(path);
}

static weft_status describe(field *field, const halo_settings *settings)
{
    int axes = field->global.dimensions;
    uint64_t periodic[AXES];
    rank_grid ranks;
    TRY(rank_grid_make(field->traffic, &settings->ranks, axes, field->global.shape, &ranks));
    field->ranks = ranks;
    TRY(spread(&settings->widths, "--width", axes, field->width));
    TRY(spread(&settings->periodic, "--periodic", axes, periodic));
    field->corners = settings->corners;
    field->bytes = field->global.element_bytes;
    for (int axis = 0; axis < axes; axis++) {
        field->ranks.grid.periodic[axis] = periodic[axis];
        TRY(split_axis(field, axis));
    }
    if (settings->indexed && field->is_thin)
        return FAIL_USAGE("--indexed needs cells on every rank, and no fewer than --width");
    if (settings->indexed)
        TRY(field_list_ids(field));
    return encode_fill(field, settings->fill);
}

static weft_status allocate_on_host(field *field, const char *dump)
{
    field->traffic->on_device = false;
    TRY(traffic_allocate(field->traffic, field->bytes, &field->expected));
    TRY(traffic_allocate(field->traffic, field->bytes, &field->found));
    if (!dump)
        return WEFT_SUCCESS;
    const common_options *options = &field->traffic->session->options;
    if (options->method_count == 1 && HALO_METHODS[options->methods[0]].role == ROLE_LIMIT)
        return FAIL_USAGE("--dump needs a method that exchanges, which limit does not");
    TRY(prepare_dump(field, dump));
    return traffic_allocate(field->traffic, field->bytes, &field->kept);
}

static json_t *join(const uint64_t values[], int count, char separator)
{
    char text[21 * AXES] = "";
    for (int i = 0; i < count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%.*s%" PRIu64, i > 0, &separator,
                 values[i]);
    return json_string(text);
}

/* As `weft contract --dtype` spells them. */
static json_t *name_type(const npy_array *array)
{
    return array->kind == 'b' ? json_string("bool")
                              : json_sprintf("%c%zu", array->kind, 8 * array->element_bytes);
}

static json_t *make_params(const field *field)
{
    int axes = field->ranks.grid.axes;
    uint64_t periodic[AXES];
    for (int axis = 0; axis < axes; axis++)
        periodic[axis] = field->ranks.grid.periodic[axis];
    json_t *params =
        json_pack("{so so so sb so ss ss}", "grid", join(field->global.shape, axes, 'x'), "width",
                  join(field->width, axes, ','), "periodic", join(periodic, axes, ','), "corners",
                  field->corners, "dtype", name_type(&field->global), "memory",
                  traffic_memory_name(field->traffic), "mpi", field->ranks.name);
    if (field->ids)
        json_object_set_new(params, "indexed", json_true());
    return params;
}

static weft_status measure_field(field *field)
{
    const traffic *traffic = field->traffic;
    weft_status status =
        ranks_agree(traffic->ranks, traffic_allocate(traffic, field->bytes, &field->cells));
    if (status == WEFT_SUCCESS)
        status = measure(traffic->session,
                         &(workload){make_params(field), &FIELD_CALLS, field, &traffic->ranks,
                                     .warm_ups = 1, .omitted = halo_omitted(traffic)});
    traffic_free(traffic, &field->cells);
    return status;
}

static weft_status dump(const field *field, const char *directory)
{
    if (ranks_first(field->traffic->ranks, !field->has_kept) >= 0) {
        session_note(field->traffic->session,
                     "Nothing was dumped: no exchange gave a right result.");
        return WEFT_SUCCESS;
    }
    npy_array array = {.kind = field->global.kind,
                       .element_bytes = field->global.element_bytes,
                       .dimensions = field->global.dimensions,
                       .data = field->kept.data};
    memcpy(array.shape, field->length, sizeof field->length);
    char path[PATH_MAX];
    TRY(dump_path(field, directory, path));
    return npy_write(path, &array);
}

static weft_status run(field *field, const halo_settings *settings)
{
    MPI_Comm ranks = field->traffic->ranks;
    TRY(ranks_agree(ranks, describe_global(field, settings)));
    TRY(ranks_agree(ranks, describe(field, settings)));
    TRY(ranks_agree(ranks, allocate_on_host(field, settings->dump)));
    for (int on_device = 0; on_device < 2; on_device++) {
        field->traffic->on_device = on_device;
        if (!settings->traffic.skips[on_device])
            TRY(measure_field(field));
    }
    return settings->dump ? dump(field, settings->dump) : WEFT_SUCCESS;
}

weft_status field_run(traffic *traffic, const halo_settings *settings)
{
    field field = {.traffic = traffic};
    weft_status status = run(&field, settings);
    traffic_free(traffic, &field.expected);
    traffic_free(traffic, &field.found);
    traffic_free(traffic, &field.kept);
    free(field.ids);
    npy_release(&field.global);
    return status;
}
