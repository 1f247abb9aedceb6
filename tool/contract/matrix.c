#include "contract/matrix.h"

#include "harness/failure.h"
#include "harness/ranks.h"

#include <stdlib.h>
#include <string.h>

/* Sums go this many terms at a time, which suits the cache whichever way the matrix lies. */
enum { STRIP = 16 };

/* What that index of a letter adds to an offset in the piece; -1 if it lies elsewhere. */
static int64_t letter_offset(const char *modes, const array *viewed, int piece, char letter,
                             int64_t index)
{
    int64_t offset = 0;
    for (int mode = 0; modes[mode]; mode++) {
        if (modes[mode] != letter)
            continue;
        int64_t block = viewed->blocks[mode];
        if (index / block % viewed->spread[mode] != array_coordinate(viewed, piece, mode))
            return -1;
        offset +=
            (index / block / viewed->spread[mode] * block + index % block) * viewed->strides[mode];
    }
    return offset;
}

static void list_offsets(const shape *of, int which, const array *viewed, int piece, int group,
                         int64_t *offsets)
{
    int64_t known = 1;
    for (const char *letter = of->groups[group]; *letter; known *= shape_extent(of, *letter++)) {
        /* Downwards, as index 0 overwrites what the others build on. */
        for (int64_t index = shape_extent(of, *letter); index-- > 0;) {
            int64_t added = letter_offset(of->modes[which], viewed, piece, *letter, index);
            for (int64_t i = 0; i < known; i++)
                offsets[index * known + i] = added < 0 || offsets[i] < 0 ? -1 : offsets[i] + added;
        }
    }
}

weft_status matrix_create(const shape *of, int which, const array *viewed, matrix *made)
{
    static const int LACKED[ARRAYS] = {COLUMNS, ROWS, DEPTH, DEPTH};
    made->array = viewed;
    made->conjugate = which <= B && of->settings->conjugate[which];
    for (int group = 0; group < GROUPS; group++) {
        int64_t size = made->sizes[group] = of->sizes[group];
        if (group == LACKED[which] || !size)
            continue;
        made->offsets[group] = calloc((size_t)(size * viewed->pieces) + 1, sizeof(int64_t));
        if (!made->offsets[group])
            return FAIL_MEMORY();
        for (int piece = 0; piece < viewed->pieces; piece++)
            list_offsets(of, which, viewed, piece, group, made->offsets[group] + piece * size);
    }
    return WEFT_SUCCESS;
}

void matrix_destroy(matrix *made)
{
    for (int group = 0; group < GROUPS; group++)
        free(made->offsets[group]);
}

static const int64_t *offsets_of(const matrix *of, int piece, int group)
{
    return of->offsets[group] + piece * of->sizes[group];
}

/* Where a line of the batch entry in view starts; -1 if the piece has none of it. */
static int64_t line_start(const matrix *of, int piece, int group, int64_t line)
{
    int64_t entry = offsets_of(of, piece, BATCH)[of->batch];
    int64_t start = offsets_of(of, piece, group)[line];
    return entry < 0 || start < 0 ? -1 : piece * of->array->piece_elements + entry + start;
}

/* One rank adds and tells the others, as they must all decide alike on what comes out. */
static void add_over_ranks(const array *of, total *totals, int64_t count)
{
    enum { AT_ONCE = 1 << 20, NUMBERS = sizeof(total) / sizeof(long double) };
    for (int64_t done = 0; of->rank_count > 1 && done < count; done += AT_ONCE) {
        int some = (int)(count - done < AT_ONCE ? count - done : AT_ONCE);
        MPI_Reduce(of->rank ? totals + done : MPI_IN_PLACE, of->rank ? NULL : totals + done,
                   some * NUMBERS, MPI_LONG_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
        ranks_broadcast(MPI_COMM_WORLD, 0, totals + done, some * (int)sizeof(total));
    }
}

static total element_at(const matrix *of, int64_t offset)
{
    if (!type_is_complex(of->array->type))
        return total_of(array_part(of->array, offset), 0);
    double imaginary = array_part(of->array, 2 * offset + 1);
    return total_of(array_part(of->array, 2 * offset), of->conjugate ? -imaginary : imaginary);
}

void matrix_row(const matrix *of, int64_t row, int along, total *totals)
{
    memset(totals, 0, (size_t)of->sizes[along] * sizeof *totals);
    for (int piece = 0; piece < of->array->pieces; piece++) {
        int64_t start = line_start(of, piece, ROWS, row);
        for (int64_t i = 0; start >= 0 && i < of->sizes[along]; i++)
            if (offsets_of(of, piece, along)[i] >= 0)
                totals[i] = element_at(of, start + offsets_of(of, piece, along)[i]);
    }
    add_over_ranks(of->array, totals, of->sizes[along]);
}

static void add_strip(const matrix *of, const int64_t *offsets, int64_t base, weighting summed,
                      int64_t end, total *sum)
{
    if (type_is_complex(of->array->type)) {
        for (int64_t i = summed.first; i < end; i += summed.step)
            if (offsets[i] >= 0)
                *sum = total_plus(
                    *sum, total_times(element_at(of, base + offsets[i]), summed.weights[i]));
        return;
    }
    long double real = sum->real;
    long double squares = sum->squares;
    for (int64_t i = summed.first; i < end; i += summed.step) {
        if (offsets[i] < 0)
            continue;
        long double value = array_part(of->array, base + offsets[i]);
        real += value * summed.weights[i].real;
        squares += value * value * summed.weights[i].squares;
    }
    sum->real = real;
    sum->squares = squares;
}

static void apply_piece(const matrix *of, int piece, int kept, weighting summed, total *totals)
{
    int64_t size = of->sizes[summed.group];
    for (; summed.first < size; summed.first += STRIP * summed.step) {
        int64_t end = summed.first + STRIP * summed.step;
        for (int64_t line = 0; line < of->sizes[kept]; line++) {
            int64_t start = line_start(of, piece, kept, line);
            if (start >= 0)
                add_strip(of, offsets_of(of, piece, summed.group), start, summed,
                          end < size ? end : size, &totals[line]);
        }
    }
}

void matrix_apply(const matrix *of, int kept, weighting summed, total *totals)
{
    memset(totals, 0, (size_t)of->sizes[kept] * sizeof *totals);
    for (int piece = 0; piece < of->array->pieces; piece++)
        apply_piece(of, piece, kept, summed, totals);
    add_over_ranks(of->array, totals, of->sizes[kept]);
}
