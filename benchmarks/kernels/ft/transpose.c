#include "kernels/ft/transpose.h"

#include <stdlib.h>

#include "base/memory.h"
#include "kernels/ft/stream.h"

/* What two members exchange: in each plane, the rows of one within the columns of the other. */
struct block {
    double complex *data;
    struct span rows, columns;
    size_t width;                /* of a row, with its padding */
    size_t row_step, plane_step; /* in elements, as is the width */
};

enum { SIDES = 2 }; /* numbered by the direction that fills them */

/* One set of buffers. */
struct copy {
    enum transpose_cut cut;
    double complex *arrays[SIDES];
    struct block *of_rows, *of_columns;  /* by member: the blocks of this rank's rows and columns */
    struct exchange_plan **plans[SIDES]; /* by chunk */
    struct exchange_plan **in_flight;    /* by chunk */
};

struct transpose {
    struct transpose_shape shape;
    size_t array_bytes[SIDES];
    struct copy copies[2];
    struct exchange_share *shares; /* by member */
};

static struct block block_between(const struct transpose_shape *shape, int row_owner,
                                  int column_owner)
{
    struct block block = {
        .rows = partition_span(shape->rows, shape->members, row_owner),
        .columns = partition_span(shape->columns, shape->members, column_owner),
    };
    /* Rows a power of two apart would share a few cache sets. Padding that travels would cost. */
    block.width = block.columns.count + (shape->members == 1 ? STREAM_LINE : 0);
    return block;
}

static double complex *row_of(const struct block *block, int plane, int row)
{
    return block->data + plane * block->plane_step + row * block->row_step;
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

/* One chunk of a block, as bytes of its two owners' arrays. */
struct extent {
    size_t among_rows, among_columns, size;
};

static struct extent extent_of(const struct transpose_shape *shape, enum transpose_cut cut,
                               int chunk, int row_owner, int column_owner)
{
    const size_t element = sizeof(double complex);
    struct block block = block_between(shape, row_owner, column_owner);
    int64_t outer = cut == BY_PLANES ? shape->planes : block.rows.count;
    int64_t inner = cut == BY_PLANES ? block.rows.count : shape->planes;
    struct span part = partition_span(outer, shape->chunks, chunk);
    size_t step = inner * block.width;
    return (struct extent){
        element * (start_among_rows(shape, row_owner, column_owner) + part.first * step),
        element * (start_among_columns(shape, row_owner, column_owner) + part.first * step),
        row_owner == column_owner ? 0 : element * part.count * step,
    };
}

static void share_chunk(const struct transpose *transpose, const struct copy *copy,
                        enum transpose_direction direction, int chunk)
{
    const struct transpose_shape *shape = &transpose->shape;
    bool to_rows = direction == TO_ROWS;
    for (int member = 0; member < shape->members; member++) {
        struct extent my_rows = extent_of(shape, copy->cut, chunk, shape->me, member);
        struct extent my_columns = extent_of(shape, copy->cut, chunk, member, shape->me);
        transpose->shares[member] = (struct exchange_share){
            .out_offset_bytes = to_rows ? my_columns.among_columns : my_rows.among_rows,
            .out_bytes = to_rows ? my_columns.size : my_rows.size,
            .target_offset_bytes = to_rows ? my_columns.among_rows : my_rows.among_columns,
            .in_offset_bytes = to_rows ? my_rows.among_rows : my_columns.among_columns,
            .in_bytes = to_rows ? my_rows.size : my_columns.size,
        };
    }
    exchange_share(copy->plans[direction][chunk], copy->arrays[to_rows ? TO_COLUMNS : TO_ROWS],
                   transpose->shares);
}

/* Lays a block out so that each of its chunks is contiguous. */
static struct block place_block(const struct transpose_shape *shape, const struct copy *copy,
                                int row_owner, int column_owner)
{
    struct block block = block_between(shape, row_owner, column_owner);
    block.row_step = block.width * (copy->cut == BY_ROWS ? shape->planes : 1);
    block.plane_step = block.width * (copy->cut == BY_ROWS ? 1 : block.rows.count);
    block.data =
        row_owner == shape->me
            ? copy->arrays[TO_ROWS] + start_among_rows(shape, row_owner, column_owner)
            : copy->arrays[TO_COLUMNS] + start_among_columns(shape, row_owner, column_owner);
    return block;
}

static void set_cut(const struct transpose *transpose, struct copy *copy, enum transpose_cut cut)
{
    const struct transpose_shape *shape = &transpose->shape;
    copy->cut = cut;
    for (int member = 0; member < shape->members; member++) {
        copy->of_rows[member] = place_block(shape, copy, shape->me, member);
        copy->of_columns[member] = place_block(shape, copy, member, shape->me);
    }
    for (int side = 0; side < SIDES; side++)
        for (int chunk = 0; chunk < shape->chunks; chunk++)
            share_chunk(transpose, copy, side, chunk);
}

static bool create_copy(const struct transpose *transpose, struct copy *copy,
                        struct exchange *exchange)
{
    const struct transpose_shape *shape = &transpose->shape;
    size_t reach_bytes = MAX(transpose->array_bytes[TO_ROWS], transpose->array_bytes[TO_COLUMNS]);
    for (int side = 0; side < SIDES; side++) {
        copy->arrays[side] = exchange_array(exchange, transpose->array_bytes[side]);
        if (!copy->arrays[side])
            return false;
        copy->plans[side] = memory_new(shape->chunks, sizeof(struct exchange_plan *));
        for (int chunk = 0; chunk < shape->chunks; chunk++)
            copy->plans[side][chunk] =
                exchange_all_to_all(exchange, copy->arrays[side], shape->group, reach_bytes);
    }
    copy->of_rows = memory_new(shape->members, sizeof *copy->of_rows);
    copy->of_columns = memory_new(shape->members, sizeof *copy->of_columns);
    copy->in_flight = memory_new(shape->chunks, sizeof(struct exchange_plan *));
    set_cut(transpose, copy, BY_PLANES);
    return true;
}

struct transpose *transpose_create(struct exchange *exchange, struct transpose_shape shape)
{
    struct block own = block_between(&shape, shape.me, shape.me);
    size_t padding = own.width - own.columns.count;
    size_t element_bytes = shape.planes * sizeof(double complex); /* in all planes */
    struct transpose *transpose = memory_new(1, sizeof *transpose);
    *transpose = (struct transpose){
        .shape = shape,
        .array_bytes[TO_ROWS] = element_bytes * own.rows.count * (shape.columns + padding),
        .array_bytes[TO_COLUMNS] =
            element_bytes * (shape.rows - own.rows.count) * own.columns.count,
        .shares = memory_new(shape.members, sizeof(struct exchange_share)),
    };
    for (int copy = 0; copy < shape.copies; copy++) {
        if (!create_copy(transpose, &transpose->copies[copy], exchange)) {
            transpose_free(transpose);
            return NULL;
        }
    }
    return transpose;
}

void transpose_free(struct transpose *transpose)
{
    if (!transpose)
        return;
    for (int i = 0; i < transpose->shape.copies; i++) {
        struct copy *copy = &transpose->copies[i];
        free(copy->of_rows);
        free(copy->of_columns);
        for (int side = 0; side < SIDES; side++)
            free((void *)copy->plans[side]);
        free((void *)copy->in_flight);
    }
    free(transpose->shares);
    free(transpose);
}

void transpose_clear(struct transpose *transpose)
{
    for (int copy = 0; copy < transpose->shape.copies; copy++)
        for (int side = 0; side < SIDES; side++)
            memset(transpose->copies[copy].arrays[side], 0, transpose->array_bytes[side]);
}

void transpose_arrange(struct transpose *transpose, int copy, enum transpose_cut cut)
{
    for (int chunk = 0; chunk < transpose->shape.chunks; chunk++)
        transpose_finish(transpose, copy, chunk);
    if (transpose->copies[copy].cut != cut)
        set_cut(transpose, &transpose->copies[copy], cut);
}

void transpose_start(struct transpose *transpose, enum transpose_direction direction, int copy,
                     int chunk)
{
    stream_fence();
    struct exchange_plan *plan = transpose->copies[copy].plans[direction][chunk];
    transpose->copies[copy].in_flight[chunk] = plan;
    exchange_start(plan);
}

void transpose_await(struct transpose *transpose, int copy, int chunk)
{
    struct exchange_plan *plan = transpose->copies[copy].in_flight[chunk];
    if (plan)
        exchange_await(plan);
}

void transpose_finish(struct transpose *transpose, int copy, int chunk)
{
    struct exchange_plan **plan = &transpose->copies[copy].in_flight[chunk];
    if (*plan)
        exchange_finish(*plan);
    *plan = NULL;
}

static bool can_stream(const struct transpose *transpose, const struct block *block)
{
    const size_t line_bytes = STREAM_LINE * sizeof(double complex);
    return transpose->shape.nontemporal && block->width % STREAM_LINE == 0 &&
           (uintptr_t)block->data % line_bytes == 0;
}

void transpose_put_columns(struct transpose *transpose, int copy, int plane, struct tile tile)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block block = transpose->copies[copy].of_columns[member];
        bool nontemporal = can_stream(transpose, &block);
        double complex *to = row_of(&block, plane, 0) + tile.first;
        const double complex *from = tile.lines + block.rows.first;
        for (int row = 0; row < block.rows.count; row++, to += block.row_step, from++) {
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

void transpose_get_columns(const struct transpose *transpose, int copy, int plane, struct tile tile)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block block = transpose->copies[copy].of_columns[member];
        const double complex *from = row_of(&block, plane, 0) + tile.first;
        double complex *to = tile.lines + block.rows.first;
        for (int row = 0; row < block.rows.count; row++, from += block.row_step, to++)
            for (int i = 0; i < tile.count; i++)
                memcpy(to + i * tile.pitch, from + i, sizeof *to);
    }
}

void transpose_put_row(struct transpose *transpose, int copy, int plane, int row,
                       const double complex *line)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block *block = &transpose->copies[copy].of_rows[member];
        stream_copy(row_of(block, plane, row), line + block->columns.first, block->columns.count,
                    can_stream(transpose, block));
    }
}

void transpose_get_row(const struct transpose *transpose, int copy, int plane, int row,
                       double complex *line)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block *block = &transpose->copies[copy].of_rows[member];
        memcpy(line + block->columns.first, row_of(block, plane, row),
               block->columns.count * sizeof *line);
    }
}

void transpose_prefetch_row(const struct transpose *transpose, int copy, int plane, int row)
{
    for (int member = 0; member < transpose->shape.members; member++) {
        const struct block *block = &transpose->copies[copy].of_rows[member];
        stream_prefetch(row_of(block, plane, row), block->columns.count);
    }
}
