#include "kernels/ft/transpose.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kernels/ft/stream.h"

/* What two members exchange: in each plane, the rows of one within the columns of the other. */
struct block {
    double complex *data;
    struct span rows, columns;
    size_t pitch; /* elements from one row to the next */
};

struct transpose {
    struct transpose_shape shape;
    /* By member. The blocks of this rank's columns, and of its rows, for each copy. */
    struct block *of_columns[2], *of_rows[2];
    double complex *arrays[3]; /* each copy of the rows, then the columns */
    size_t array_bytes[3];
    struct exchange_plan **plans[3];  /* by the array that they fill, then by chunk */
    struct exchange_plan **in_flight; /* by chunk */
};

enum { COLUMNS = 2 };

static struct block block_between(const struct transpose_shape *shape, int row_owner,
                                  int column_owner)
{
    struct block block = {
        .rows = partition_span(shape->rows, shape->members, row_owner),
        .columns = partition_span(shape->columns, shape->members, column_owner),
    };
    /* Rows a power of two apart would share a few cache sets. Padding that travels would cost. */
    block.pitch = block.columns.count + (shape->members == 1 ? STREAM_LINE : 0);
    return block;
}

static size_t plane_size(struct block block)
{
    return block.rows.count * block.pitch;
}

static double complex *row_of(const struct block *block, int plane, int row)
{
    return block->data + plane * plane_size(*block) + row * block->pitch;
}

/* Where a block starts in its row owner's array, in elements. */
static size_t start_among_rows(const struct transpose_shape *shape, int row_owner, int column_owner)
{
    struct block block = block_between(shape, row_owner, column_owner);
    return shape->planes * block.rows.count * block.columns.first;
}

/* The same in its column owner's array, which leaves out the owner's own rows. */
static size_t start_among_columns(const struct transpose_shape *shape, int row_owner,
                                  int column_owner)
{
    struct block block = block_between(shape, row_owner, column_owner);
    struct block own = block_between(shape, column_owner, column_owner);
    int64_t rows_before = block.rows.first - (row_owner > column_owner ? own.rows.count : 0);
    return shape->planes * rows_before * block.columns.count;
}

/* The planes of a block, as bytes of its two owners' arrays. */
struct extent {
    size_t among_rows, among_columns, size;
};

static struct extent extent_of(const struct transpose_shape *shape, struct span planes,
                               int row_owner, int column_owner)
{
    const size_t element = sizeof(double complex);
    size_t plane = plane_size(block_between(shape, row_owner, column_owner));
    return (struct extent){
        element * (start_among_rows(shape, row_owner, column_owner) + planes.first * plane),
        element * (start_among_columns(shape, row_owner, column_owner) + planes.first * plane),
        row_owner == column_owner ? 0 : element * planes.count * plane,
    };
}

static struct exchange_plan *plan_chunk(const struct transpose *transpose,
                                        struct exchange *exchange, int target, int chunk)
{
    const struct transpose_shape *shape = &transpose->shape;
    struct span planes = partition_span(shape->planes, shape->chunks, chunk);
    struct exchange_share *shares = memory_new(shape->members, sizeof *shares);
    for (int member = 0; member < shape->members; member++) {
        struct extent my_rows = extent_of(shape, planes, shape->me, member);
        struct extent my_columns = extent_of(shape, planes, member, shape->me);
        bool to_rows = target != COLUMNS;
        shares[member] = (struct exchange_share){
            .out_offset_bytes = to_rows ? my_columns.among_columns : my_rows.among_rows,
            .out_bytes = to_rows ? my_columns.size : my_rows.size,
            .target_offset_bytes = to_rows ? my_columns.among_rows : my_rows.among_columns,
            .in_offset_bytes = to_rows ? my_rows.among_rows : my_columns.among_columns,
            .in_bytes = to_rows ? my_rows.size : my_columns.size,
        };
    }
    size_t reach_bytes = MAX(transpose->array_bytes[0], transpose->array_bytes[COLUMNS]);
    struct exchange_plan *plan =
        exchange_all_to_all(exchange, transpose->arrays[target], shape->group, reach_bytes);
    exchange_share(plan, transpose->arrays[target == COLUMNS ? 0 : COLUMNS], shares);
    free(shares);
    return plan;
}

static void place_blocks(struct transpose *transpose, int copy)
{
    const struct transpose_shape *shape = &transpose->shape;
    struct block *of_rows = memory_new(shape->members, sizeof *of_rows);
    struct block *of_columns = memory_new(shape->members, sizeof *of_columns);
    for (int member = 0; member < shape->members; member++) {
        of_rows[member] = block_between(shape, shape->me, member);
        of_rows[member].data = transpose->arrays[copy] + start_among_rows(shape, shape->me, member);
        of_columns[member] = block_between(shape, member, shape->me);
        of_columns[member].data =
            transpose->arrays[COLUMNS] + start_among_columns(shape, member, shape->me);
    }
    of_columns[shape->me] = of_rows[shape->me];
    transpose->of_rows[copy] = of_rows;
    transpose->of_columns[copy] = of_columns;
}

static bool allocate(struct transpose *transpose, struct exchange *exchange)
{
    const struct transpose_shape *shape = &transpose->shape;
    struct block own = block_between(shape, shape->me, shape->me);
    int64_t padding = (int64_t)own.pitch - own.columns.count;
    for (int array = 0; array < COUNT_OF(transpose->arrays); array++) {
        if (array == 1 && shape->copies == 1)
            continue;
        size_t plane = array == COLUMNS ? (shape->rows - own.rows.count) * own.columns.count
                                        : own.rows.count * (shape->columns + padding);
        transpose->array_bytes[array] = shape->planes * plane * sizeof(double complex);
        transpose->arrays[array] = exchange_array(exchange, transpose->array_bytes[array]);
        if (!transpose->arrays[array])
            return false;
    }
    return true;
}

struct transpose *transpose_create(struct exchange *exchange, struct transpose_shape shape)
{
    struct transpose *transpose = memory_new(1, sizeof *transpose);
    transpose->shape = shape;
    if (!allocate(transpose, exchange)) {
        transpose_free(transpose);
        return NULL;
    }
    for (int copy = 0; copy < shape.copies; copy++)
        place_blocks(transpose, copy);
    transpose->in_flight = memory_new(shape.chunks, sizeof(struct exchange_plan *));
    for (int array = 0; array < COUNT_OF(transpose->arrays); array++) {
        transpose->plans[array] = memory_new(shape.chunks, sizeof(struct exchange_plan *));
        for (int chunk = 0; transpose->arrays[array] && chunk < shape.chunks; chunk++)
            transpose->plans[array][chunk] = plan_chunk(transpose, exchange, array, chunk);
    }
    return transpose;
}

void transpose_free(struct transpose *transpose)
{
    if (!transpose)
        return;
    for (int copy = 0; copy < transpose->shape.copies; copy++) {
        free(transpose->of_rows[copy]);
        free(transpose->of_columns[copy]);
    }
    for (int array = 0; array < COUNT_OF(transpose->plans); array++)
        free(transpose->plans[array]);
    free(transpose->in_flight);
    free(transpose);
}

void transpose_clear(struct transpose *transpose)
{
    for (int array = 0; array < COUNT_OF(transpose->arrays); array++)
        if (transpose->arrays[array])
            memset(transpose->arrays[array], 0, transpose->array_bytes[array]);
}

void transpose_start(struct transpose *transpose, enum transpose_direction direction, int copy,
                     int chunk)
{
    stream_fence();
    transpose->in_flight[chunk] = transpose->plans[direction == TO_ROWS ? copy : COLUMNS][chunk];
    exchange_start(transpose->in_flight[chunk]);
}

void transpose_await(struct transpose *transpose, int chunk)
{
    if (transpose->in_flight[chunk])
        exchange_await(transpose->in_flight[chunk]);
}

void transpose_finish(struct transpose *transpose, int chunk)
{
    if (transpose->in_flight[chunk])
        exchange_finish(transpose->in_flight[chunk]);
    transpose->in_flight[chunk] = NULL;
}

static bool can_stream(const struct transpose *transpose, const struct block *block)
{
    const size_t line_bytes = STREAM_LINE * sizeof(double complex);
    return transpose->shape.nontemporal && block->pitch % STREAM_LINE == 0 &&
           (uintptr_t)block->data % line_bytes == 0;
}

void transpose_put_columns(struct transpose *transpose, int copy, int plane, struct tile tile)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block block = transpose->of_columns[copy][member];
        bool nontemporal = can_stream(transpose, &block);
        double complex *to = row_of(&block, plane, 0) + tile.first;
        const double complex *from = tile.lines + block.rows.first;
        for (int row = 0; row < block.rows.count; row++, to += block.pitch, from++) {
            if (nontemporal) {
#pragma GCC unroll 4
                for (int i = 0; i < tile.count; i++)
                    stream_store(to + i, from + i * tile.pitch);
            } else {
#pragma GCC unroll 4
                for (int i = 0; i < tile.count; i++)
                    memcpy(to + i, from + i * tile.pitch, sizeof *to);
            }
        }
    }
}

void transpose_get_columns(const struct transpose *transpose, int plane, struct tile tile)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block block = transpose->of_columns[0][member];
        const double complex *from = row_of(&block, plane, 0) + tile.first;
        double complex *to = tile.lines + block.rows.first;
        for (int row = 0; row < block.rows.count; row++, from += block.pitch, to++)
            for (int i = 0; i < tile.count; i++)
                memcpy(to + i * tile.pitch, from + i, sizeof *to);
    }
}

void transpose_put_row(struct transpose *transpose, int plane, int row, const double complex *line)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block *block = &transpose->of_rows[0][member];
        stream_copy(row_of(block, plane, row), line + block->columns.first, block->columns.count,
                    can_stream(transpose, block));
    }
}

void transpose_get_row(const struct transpose *transpose, int copy, int plane, int row,
                       double complex *line)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block *block = &transpose->of_rows[copy][member];
        memcpy(line + block->columns.first, row_of(block, plane, row),
               block->columns.count * sizeof *line);
    }
}

void transpose_prefetch_row(const struct transpose *transpose, int copy, int plane, int row)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block *block = &transpose->of_rows[copy][member];
        stream_prefetch(row_of(block, plane, row), block->columns.count);
    }
}
