/* Sparse matrix-vector products, y = A x, with an x that changes at every step. Each rank fetches
 * just the entries of x that its rows use, as many small gets: the case for aggregation. */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/sort.h"
#include "kernels/sparse/sparse.h"
#include "kernels/spmv/matrix.h"

/* Each step adds this to every entry of x. The sums are exact, and stay below 1. */
#define INCREMENT 0x1p-21

/* What a row of the last product must be. */
struct expected_row {
    double value, magnitude, terms;
};

struct spmv {
    struct exchange *exchange;
    struct error *error;
    struct exchange_plan *fetch;
    struct span rows, columns;
    int64_t steps, entries;  /* the entries of all ranks */
    struct sparse *interior; /* the entries in this rank's own columns */
    struct sparse *boundary; /* the others */
    int64_t *needed;         /* the columns of those, in order */
    size_t needed_count;
    double *x; /* this rank's entries, then the needed ones */
    double *y;
    struct expected_row *expected;
    /* A hash of all fetched values. y alone would not show earlier steps, or tiny entries. */
    uint64_t digest, expected_digest;
};

static double x_at(int64_t column, int64_t step)
{
    return (double)(random_mix((uint64_t)column + 1) >> 34) * 0x1p-31 + (double)step * INCREMENT;
}

static double *fetched(const struct spmv *spmv)
{
    return spmv->x + spmv->columns.count;
}

/* The factors are odd, so a change to any one value changes the result. */
static uint64_t digest_fetched(const struct spmv *spmv, uint64_t digest)
{
    const double *values = fetched(spmv);
    for (size_t i = 0; i < spmv->needed_count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        digest += (bits ^ (bits >> 32)) * (2 * i + 1);
    }
    return random_mix(digest);
}

VECTOR_CLONES static void increment(double *x, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        x[i] += INCREMENT;
}

static void spmv_run(void *state)
{
    struct spmv *spmv = state;
    for (int64_t step = 1; step <= spmv->steps; step++) {
        increment(spmv->x, spmv->columns.count);
        exchange_start(spmv->fetch);
        memset(spmv->y, 0, (size_t)spmv->rows.count * sizeof *spmv->y);
        sparse_multiply(spmv->interior, spmv->x, spmv->y, spmv->exchange);
        exchange_await(spmv->fetch);
        sparse_multiply(spmv->boundary, spmv->x, spmv->y, spmv->exchange);
        spmv->digest = digest_fetched(spmv, spmv->digest);
        exchange_finish(spmv->fetch);
    }
}

static void spmv_reset(void *state)
{
    struct spmv *spmv = state;
    for (int64_t i = 0; i < spmv->columns.count; i++)
        spmv->x[i] = x_at(spmv->columns.first + i, 0);
    memset(fetched(spmv), 0, spmv->needed_count * sizeof *spmv->x);
    spmv->digest = 0;
}

static bool spmv_verify(void *state)
{
    const struct spmv *spmv = state;
    if (spmv->digest != spmv->expected_digest)
        return error_fail(spmv->error, "a fetched entry of the vector was stale or wrong");
    for (int64_t i = 0; i < spmv->rows.count; i++) {
        /* The bound on rounding for two sums in any order. */
        struct expected_row row = spmv->expected[i];
        double bound = 2 * row.terms * (DBL_EPSILON * row.magnitude + DBL_TRUE_MIN);
        if (!(fabs(spmv->y[i] - row.value) <= bound))
            return error_fail(spmv->error, "row %" PRId64 " of the product is %.17g, not %.17g",
                              spmv->rows.first + i + 1, spmv->y[i], row.value);
    }
    return true;
}

static double spmv_operations(const void *state)
{
    const struct spmv *spmv = state;
    return 2 * (double)spmv->entries * (double)spmv->steps;
}

static void find_needed(struct spmv *spmv, const struct spmv_matrix *matrix)
{
    int64_t *needed = memory_new(matrix->count, sizeof *needed);
    size_t count = 0;
    for (size_t i = 0; i < matrix->count; i++)
        if (!span_contains(spmv->columns, matrix->entries[i].column))
            needed[count++] = matrix->entries[i].column;
    spmv->needed_count = sort_distinct(needed, count, sizeof *needed, sort_compare_int64);
    spmv->needed = memory_resize(needed, spmv->needed_count, sizeof *needed);
}

static void store_matrix(struct spmv *spmv, const struct spmv_matrix *matrix)
{
    struct sparse_list interior = {0}, boundary = {0};
    for (size_t i = 0; i < matrix->count; i++) {
        struct market_entry entry = matrix->entries[i];
        int32_t row = (int32_t)(entry.row - spmv->rows.first);
        if (span_contains(spmv->columns, entry.column)) {
            sparse_add(&interior, row, (int32_t)(entry.column - spmv->columns.first), entry.value);
        } else {
            const int64_t *found = bsearch(&entry.column, spmv->needed, spmv->needed_count,
                                           sizeof *found, sort_compare_int64);
            sparse_add(&boundary, row, (int32_t)(spmv->columns.count + (found - spmv->needed)),
                       entry.value);
        }
    }
    spmv->interior = sparse_create(&interior, SPARSE_STRIP_MAX);
    spmv->boundary = sparse_create(&boundary, SPARSE_STRIP_MAX);
}

/* Uses only the input entries and the formula for x, so it shares no data with the timed run. */
static void compute_expected(struct spmv *spmv, const struct spmv_matrix *matrix)
{
    spmv->expected = memory_new((size_t)spmv->rows.count, sizeof *spmv->expected);
    for (size_t i = 0; i < matrix->count; i++) {
        struct market_entry entry = matrix->entries[i];
        struct expected_row *row = &spmv->expected[entry.row - spmv->rows.first];
        row->value += entry.value * x_at(entry.column, spmv->steps);
        row->magnitude += fabs(entry.value); /* x is below 1 */
        row->terms++;
        if (isinf(row->magnitude))
            error_skip(spmv->error, "the sum of row %" PRId64 " overflows", entry.row + 1);
    }
    for (int64_t step = 1; step <= spmv->steps; step++) {
        for (size_t i = 0; i < spmv->needed_count; i++)
            fetched(spmv)[i] = x_at(spmv->needed[i], step);
        spmv->expected_digest = digest_fetched(spmv, spmv->expected_digest);
    }
}

/* One get for each run of adjacent columns. */
static void plan_fetch(struct spmv *spmv, int64_t columns, int ranks)
{
    const size_t size = sizeof *spmv->x;
    const int64_t *needed = spmv->needed;
    struct rma_piece *pieces = memory_new(spmv->needed_count, sizeof *pieces);
    spmv->fetch = exchange_plan(spmv->exchange, spmv->x, RMA_GET);
    for (size_t i = 0; i < spmv->needed_count;) {
        int owner = partition_owner(columns, ranks, needed[i]);
        struct span owned = partition_span(columns, ranks, owner);
        size_t count = 0;
        for (; i < spmv->needed_count && needed[i] < owned.first + owned.count; i++) {
            if (count == 0 || needed[i] != needed[i - 1] + 1)
                pieces[count++] = (struct rma_piece){
                    .origin_offset_bytes = i * size,
                    .target_offset_bytes = (size_t)(needed[i] - owned.first) * size,
                };
            pieces[count - 1].size_bytes += size;
        }
        exchange_add_pieces(spmv->fetch, fetched(spmv), pieces, count, owner);
    }
    exchange_commit(spmv->fetch);
    free(pieces);
}

static bool set_up(struct spmv *spmv, const struct spmv_matrix *matrix, const struct team *team)
{
    spmv->rows = matrix->own_rows;
    spmv->columns = matrix->own_columns;
    find_needed(spmv, matrix);
    size_t x_count = (size_t)spmv->columns.count + spmv->needed_count;
    spmv->x = exchange_array(spmv->exchange, x_count * sizeof *spmv->x);
    if (!spmv->x)
        return false;
    compute_expected(spmv, matrix);
    if (!team_agree(team, spmv->error))
        return false;
    spmv->y = memory_array((size_t)spmv->rows.count * sizeof *spmv->y);
    store_matrix(spmv, matrix);
    plan_fetch(spmv, matrix->columns, team->size);
    spmv->entries = sparse_count(spmv->interior) + sparse_count(spmv->boundary);
    team_allreduce(team, &spmv->entries, 1, MPI_INT64_T, MPI_SUM);
    return true;
}

static void spmv_destroy(void *state)
{
    struct spmv *spmv = state;
    sparse_free(spmv->interior);
    sparse_free(spmv->boundary);
    free(spmv->needed);
    free(spmv->y);
    free(spmv->expected);
    free(spmv);
}

static void *spmv_create(const struct kernel_context *context)
{
    struct spmv *spmv = memory_new(1, sizeof *spmv);
    spmv->exchange = context->exchange;
    spmv->error = context->error;
    spmv->steps = context->point->steps;
    struct spmv_matrix matrix;
    bool ready = spmv_matrix_load(&matrix, context) && set_up(spmv, &matrix, context->team);
    free(matrix.entries);
    if (ready)
        return spmv;
    spmv_destroy(spmv);
    return NULL;
}

static bool spmv_means(const struct point *point, enum axis axis)
{
    if (axis == AXIS_CLASS)
        return !point->matrix && !point_asks(point, AXIS_GRID);
    if (axis == AXIS_GRID)
        return !point->matrix;
    return kernel_means(point, axis);
}

static const struct kernel kernel = {
    .create = spmv_create,
    .reset = spmv_reset,
    .run = spmv_run,
    .verify = spmv_verify,
    .operations = spmv_operations,
    .destroy = spmv_destroy,
};

const struct benchmark spmv_benchmark = {
    .name = "spmv",
    .summary = "sparse matrix-vector products that fetch only the entries they need",
    .min_ranks = 1,
    .axes = {AXES_OF_KERNEL("A", "lock", "fused"), [AXIS_MATRIX] = {.defaults = ""},
             [AXIS_GRID] = {.defaults = ""}, [AXIS_STEPS] = {.defaults = "10"},
             [AXIS_AGGREGATE] = {.defaults = "off,indexed", .relay_defaults = "off,on"}},
    .means = spmv_means,
    .reject = market_check,
    KERNEL_DRIVER(kernel),
};
