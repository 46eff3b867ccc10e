#include "kernels/spmv/matrix.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "kernels/sparse/sparse.h"

enum {
    NEAR_ENTRIES = 15, /* in each generated row, beside the diagonal */
    FAR_ROWS = 8,      /* one generated row in so many also has an entry anywhere */
    BATCH_ENTRIES = 1 << 16,
    /* Memory at the peak of the set-up. An entry may bring a fetched column and its transfer. */
    ROW_BYTES = 40,
    ENTRY_BYTES = sizeof(struct market_entry) + SPARSE_BUILD_BYTES + 16,
};

static const int class_rows_log2[] = {
    [CLASS_S] = 12, [CLASS_W] = 15, [CLASS_A] = 18, [CLASS_B] = 20,
    [CLASS_C] = 22, [CLASS_D] = 26, [CLASS_E] = 29,
};

static void divide(struct spmv_matrix *matrix, const struct team *team, int64_t rows,
                   int64_t columns)
{
    matrix->rows = rows;
    matrix->columns = columns;
    matrix->own_rows = partition_span(rows, team->size, team->rank);
    matrix->own_columns = partition_span(columns, team->size, team->rank);
}

/* Collective. Whether every rank can take so many entries, counting those that it has. */
static bool fits(const struct spmv_matrix *matrix, const struct kernel_context *context,
                 double entries)
{
    double rows = (double)matrix->own_rows.count, columns = (double)matrix->own_columns.count;
    double bytes = ROW_BYTES * rows + sizeof(double) * columns + ENTRY_BYTES * entries;
    if (!team_fits(context->team, bytes - (double)(matrix->count * sizeof *matrix->entries),
                   context->error))
        return false;
    if (rows > INT32_MAX || columns + MIN(entries, (double)matrix->columns) > INT32_MAX)
        error_skip(context->error, "a rank's part is too large for 32-bit indices; add ranks");
    return team_agree(context->team, context->error);
}

static void add(struct spmv_matrix *matrix, struct market_entry entry)
{
    MEMORY_APPEND(matrix->entries, matrix->count, entry);
}

/* Like a mesh with a few long links: most entries lie within the square root of the order from the
 * diagonal. A row depends only on its number and the seed, not on the ranks. */
static void generate_row(struct spmv_matrix *matrix, int64_t row, uint64_t seed)
{
    uint64_t state = random_mix(random_mix(seed) + (uint64_t)row);
    int64_t order = matrix->rows, reach = (int64_t)sqrt((double)order);
    add(matrix, (struct market_entry){row, row, NEAR_ENTRIES + 1});
    for (int i = 0; i < NEAR_ENTRIES; i++) {
        int64_t step = (int64_t)random_below(&state, 2 * (uint64_t)reach + 1) - reach;
        add(matrix, (struct market_entry){row, (row + step + order) % order, -random_unit(&state)});
    }
    if (row % FAR_ROWS == 0) {
        int64_t column = (int64_t)random_below(&state, (uint64_t)order);
        add(matrix, (struct market_entry){row, column, -random_unit(&state)});
    }
}

static bool generate(struct spmv_matrix *matrix, const struct kernel_context *context)
{
    const struct point *point = context->point;
    int64_t order =
        point->grid > 0 ? point->grid : INT64_C(1) << class_rows_log2[point->problem_class];
    divide(matrix, context->team, order, order);
    if (!fits(matrix, context, (double)matrix->own_rows.count * (NEAR_ENTRIES + 2)))
        return false;
    for (int64_t row = 0; row < matrix->own_rows.count; row++)
        generate_row(matrix, matrix->own_rows.first + row, context->seed);
    return true;
}

/* Collective. `market` is NULL except on rank 0. */
static bool agree_on_file(const struct market *market, const struct kernel_context *context)
{
    if (market && market_error(market))
        error_fail(context->error, "%s", market_error(market));
    return team_agree(context->team, context->error);
}

/* Rank 0 passes the file on in batches, so that it is read once and need be on no other node. */
static void distribute(struct spmv_matrix *matrix, struct market *market, const struct team *team)
{
    struct market_entry *batch = memory_new(BATCH_ENTRIES, sizeof *batch);

    for (int count = BATCH_ENTRIES; count == BATCH_ENTRIES;) {
        count = 0;
        while (market && count < BATCH_ENTRIES && market_next(market, &batch[count]))
            count++;
        team_broadcast(team, &count, sizeof count, 0);
        team_broadcast(team, batch, count * (int)sizeof *batch, 0);
        for (int i = 0; i < count; i++)
            if (span_contains(matrix->own_rows, batch[i].row))
                add(matrix, batch[i]);
    }
    free(batch);
}

static bool read_file(struct spmv_matrix *matrix, const struct kernel_context *context,
                      struct market *market)
{
    const struct team *team = context->team;
    if (!agree_on_file(market, context))
        return false;
    struct market_size size = market ? market_size(market) : (struct market_size){0};
    team_broadcast(team, &size, sizeof size, 0);
    divide(matrix, team, size.rows, size.columns);
    /* First for an even share, and again once the real one is known. */
    if (!fits(matrix, context, (double)size.entries / team->size))
        return false;
    distribute(matrix, market, team);
    return agree_on_file(market, context) && fits(matrix, context, (double)matrix->count);
}

bool spmv_matrix_load(struct spmv_matrix *matrix, const struct kernel_context *context)
{
    *matrix = (struct spmv_matrix){0};
    if (!context->point->matrix)
        return generate(matrix, context);
    struct market *market = context->team->rank == 0 ? market_open(context->point->matrix) : NULL;
    bool loaded = read_file(matrix, context, market);
    if (market)
        market_close(market);
    return loaded;
}
