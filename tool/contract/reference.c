#include "contract/reference.h"

#include "contract/matrix.h"
#include "harness/failure.h"
#include "harness/ranks.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Coarse arithmetic is noisy, so each of its projections takes only a part of the columns. */
enum { COARSE_PROJECTIONS = 8, MAX_SUSPECTS = 8 };

static const double LARGEST_RECOMPUTED = 1 << 24;
/* Ranks meet several times for each row. */
static const double MOST_ROWS_ON_RANKS = 512;

/* Unit roundoffs, and the range of the result's type. */
typedef struct precision {
    double sum, input, output;
    bool coarse; /* tensor cores do the sum, and cut off where others round */
    double smallest, largest;
} precision;

typedef struct suspect {
    long double score;
    int64_t batch, row;
} suspect;

typedef struct checker {
    const shape *shape;
    precision precision;
    bool is_random; /* no input came from a file */
    total alpha, beta;
    matrix matrices[ARRAYS];
    total *along_depth, *along_columns, *along_rows[ARRAYS];
    suspect suspects[MAX_SUSPECTS]; /* the worst first */
    long double wrong_squares, all_squares;
    verdict *verdict;
} checker;

static precision precision_of(weft_type type, bool tf32)
{
    if (type == WEFT_TYPE_F64 || type == WEFT_TYPE_C128)
        return (precision){0x1p-53, 0, 0, false, DBL_TRUE_MIN, DBL_MAX};
    if (type == WEFT_TYPE_F16)
        return (precision){0x1p-24, 0, 0x1p-11, true, 0x1p-24, 65504};
    if (type == WEFT_TYPE_BF16)
        return (precision){0x1p-24, 0, 0x1p-8, true, FLT_MIN, FLT_MAX};
    return (precision){0x1p-24, tf32 ? 0x1p-10 : 0, 0, tf32, tf32 ? FLT_MIN : FLT_TRUE_MIN,
                       FLT_MAX};
}

/* What rounding leaves of a sum of random terms, with many standard deviations to spare. */
static long double likely_bound(const checker *with, long double term_squares,
                                long double result_squares)
{
    const precision *unit = &with->precision;
    double depth = (double)with->shape->sizes[DEPTH];
    double factor = (8 * sqrt(depth) + 32 + (unit->coarse ? 2 * depth : 0)) * unit->sum +
                    8 * (unit->input + unit->output);
    return factor * sqrtl(term_squares + result_squares / 16) + (depth + 2) * unit->smallest;
}

/* What it can leave of any sum. The root bounds the sum of the terms' magnitudes. */
static long double certain_bound(const checker *with, long double term_squares)
{
    const precision *unit = &with->precision;
    double terms = (double)with->shape->sizes[DEPTH] + 1;
    double factor = (2 * terms + 32) * unit->sum + 3 * (unit->input + unit->output);
    return factor * sqrtl(terms * term_squares) + (terms + 1) * unit->smallest;
}

static long double distance(total left, total right)
{
    return hypotl(left.real - right.real, left.imaginary - right.imaginary);
}

static total scaled(const checker *with, total value, total factor)
{
    if (factor.squares == 0)
        return (total){0};
    if (!type_is_complex(with->shape->type))
        return (total){value.real * factor.real, 0, value.squares * factor.squares};
    return total_times(value, factor);
}

/* Only input that is not finite, or a result beyond the type's range, excuses such an element. */
static bool agrees(const checker *with, total found, total expected)
{
    long double size = distance(expected, (total){0});
    long double bound = with->is_random ? likely_bound(with, expected.squares, size * size)
                                        : certain_bound(with, expected.squares);
    if (!isfinite(size))
        return !isfinite(found.squares);
    if (isinf(found.squares))
        return size + bound > with->precision.largest;
    return distance(found, expected) <= bound;
}

static void count_error(checker *with, total found, total expected)
{
    long double wrong = distance(found, expected);
    if (isfinite(wrong)) {
        with->wrong_squares += wrong * wrong;
        with->all_squares += found.squares;
    }
}

static void view_batch(checker *with, int64_t batch)
{
    for (int which = 0; which < ARRAYS; which++)
        with->matrices[which].batch = batch;
}

/* In bytes, as if D were whole. */
static uint64_t output_offset(const checker *with, int64_t row, int64_t column)
{
    const shape *of = with->shape;
    int64_t indices[GROUPS] = {[ROWS] = row, [COLUMNS] = column, [BATCH] = with->matrices[D].batch};
    int64_t offset = 0;
    for (int group = 0; group < GROUPS; group++) {
        for (const char *letter = of->groups[group]; group != DEPTH && *letter; letter++) {
            ptrdiff_t mode = strchr(of->modes[D], *letter) - of->modes[D];
            offset += indices[group] % shape_extent(of, *letter) *
                      with->matrices[D].array->whole_strides[mode];
            indices[group] /= shape_extent(of, *letter);
        }
    }
    return (uint64_t)offset * weft_type_bytes(of->type);
}

static void recompute_row(checker *with, int64_t row, bool counts)
{
    const matrix *of = with->matrices;
    int64_t columns = with->shape->sizes[COLUMNS];
    total *sums = with->along_columns + columns;
    total *elements = sums + columns;
    matrix_row(&of[A], row, DEPTH, with->along_depth);
    matrix_apply(&of[B], COLUMNS, (weighting){DEPTH, 0, 1, with->along_depth}, sums);
    if (shape_uses(with->shape, C))
        matrix_row(&of[C], row, COLUMNS, elements);
    for (int64_t column = 0; column < columns; column++)
        sums[column] = total_plus(scaled(with, sums[column], with->alpha),
                                  scaled(with, elements[column], with->beta));
    matrix_row(&of[D], row, COLUMNS, elements);
    for (int64_t column = 0; column < columns; column++) {
        total expected = sums[column];
        total found = elements[column];
        if (counts)
            count_error(with, found, expected);
        if (!agrees(with, found, expected))
            verdict_wrong(with->verdict, output_offset(with, row, column),
                          "found %.9Lg, which is %.3Lg away from %.9Lg", found.real,
                          distance(found, expected), expected.real);
    }
}

static void add_suspect(checker *with, suspect added)
{
    for (suspect *at = with->suspects; at < with->suspects + MAX_SUSPECTS; at++) {
        if (added.score > at->score) {
            suspect displaced = *at;
            *at = added;
            added = displaced;
        }
    }
}

static void project(checker *with, int64_t first, int64_t step)
{
    const matrix *of = with->matrices;
    total *const *rows = with->along_rows;
    weighting columns = {COLUMNS, first, step, with->along_columns};
    matrix_apply(&of[B], DEPTH, columns, with->along_depth);
    matrix_apply(&of[A], ROWS, (weighting){DEPTH, 0, 1, with->along_depth}, rows[A]);
    for (int which = C; which <= D; which++)
        if (shape_uses(with->shape, which))
            matrix_apply(&of[which], ROWS, columns, rows[which]);
    for (int64_t row = 0; row < with->shape->sizes[ROWS] && !with->verdict->wrong; row++) {
        total found = rows[D][row];
        total expected = total_plus(scaled(with, rows[A][row], with->alpha),
                                    scaled(with, rows[C][row], with->beta));
        long double score =
            distance(found, expected) / likely_bound(with, expected.squares, found.squares);
        count_error(with, found, expected);
        if (isfinite(score))
            add_suspect(with, (suspect){score, of[D].batch, row});
        else
            recompute_row(with, row, false);
    }
}

static void check_by_projection(checker *with, uint64_t seed)
{
    const int64_t *sizes = with->shape->sizes;
    int64_t step = with->precision.coarse ? COARSE_PROJECTIONS : 1;
    for (int64_t batch = 0; batch < sizes[BATCH]; batch++) {
        view_batch(with, batch);
        for (int64_t column = 0; column < sizes[COLUMNS]; column++) {
            double drawn = random_fraction(&seed) - 0.5;
            with->along_columns[column] = total_of(drawn + copysign(0.75, drawn), 0);
        }
        for (int64_t first = 0; first < step && first < sizes[COLUMNS]; first++)
            project(with, first, step);
    }
    for (int i = 0; i < MAX_SUSPECTS && (!i || with->suspects[i].score > 1); i++) {
        view_batch(with, with->suspects[i].batch);
        recompute_row(with, with->suspects[i].row, false);
    }
}

static void check_every_row(checker *with)
{
    for (int64_t batch = 0; batch < with->shape->sizes[BATCH]; batch++) {
        view_batch(with, batch);
        for (int64_t row = 0; row < with->shape->sizes[ROWS]; row++)
            recompute_row(with, row, true);
    }
}

static weft_status prepare(checker *with, const array *arrays)
{
    const int64_t *sizes = with->shape->sizes;
    for (int which = 0; which < ARRAYS; which++) {
        TRY(matrix_create(with->shape, which, &arrays[which], &with->matrices[which]));
        if (which != B && !(with->along_rows[which] = calloc((size_t)sizes[ROWS], sizeof(total))))
            return FAIL_MEMORY();
    }
    with->along_depth = calloc((size_t)sizes[DEPTH] + 1, sizeof(total));
    with->along_columns = calloc((size_t)sizes[COLUMNS], 3 * sizeof(total));
    return with->along_depth && with->along_columns ? WEFT_SUCCESS : FAIL_MEMORY();
}

weft_status reference_check(const reference_task *task, verdict *verdict, double *error)
{
    const contract_settings *settings = task->shape->settings;
    checker with = {.shape = task->shape,
                    .precision = precision_of(task->shape->type, task->tf32),
                    .is_random = !settings->paths[A] && !settings->paths[B],
                    .alpha = total_of(settings->alpha.real, settings->alpha.imaginary),
                    .beta = total_of(settings->beta.real, settings->beta.imaginary),
                    .verdict = verdict};
    *error = 0;
    const int64_t *sizes = task->shape->sizes;
    double rows = (double)sizes[ROWS] * (double)sizes[BATCH];
    if (rows == 0 || !sizes[COLUMNS])
        return WEFT_SUCCESS;
    weft_status status = prepare(&with, task->arrays);
    if (task->shape->rank_count)
        status = ranks_agree(MPI_COMM_WORLD, status);
    bool is_small = rows * (double)sizes[COLUMNS] * (double)sizes[DEPTH] <= LARGEST_RECOMPUTED &&
                    (!task->shape->rank_count || rows <= MOST_ROWS_ON_RANKS);
    if (status == WEFT_SUCCESS && is_small)
        check_every_row(&with);
    else if (status == WEFT_SUCCESS)
        check_by_projection(&with, task->seed);
    if (with.all_squares > 0)
        *error = (double)sqrtl(with.wrong_squares / with.all_squares);
    for (int which = 0; which < ARRAYS; which++) {
        matrix_destroy(&with.matrices[which]);
        free(with.along_rows[which]);
    }
    free(with.along_depth);
    free(with.along_columns);
    return status;
}
