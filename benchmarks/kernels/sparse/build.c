/* Turns a list of entries into strips, tiles and slices. */
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/sparse/storage.h"

/* A tile takes rows until it has this many entries. */
enum { TILE_ENTRIES = 1 << 13 };

/* The entries of one row in one strip. */
struct row_run {
    const struct sparse_entry *entries;
    int length;
};

struct builder {
    struct sparse *matrix;
    struct row_run *runs, *sorted; /* of the current tile */
    bool stores;                   /* false on the pass that only counts */
};

void sparse_add(struct sparse_list *list, int32_t row, int32_t column, double value)
{
    MEMORY_APPEND(list->entries, list->count, ((struct sparse_entry){row, column, value}));
}

static int32_t sort_key(const struct sparse_entry *entry, int strip_columns)
{
    return strip_columns ? entry->column / strip_columns : entry->row;
}

/* A stable counting sort: by strip, or by row if strip_columns is 0. */
static void sort_entries(const struct sparse_entry *from, struct sparse_entry *to, size_t count,
                         int strip_columns)
{
    size_t keys = 0;
    for (size_t i = 0; i < count; i++)
        keys = MAX(keys, (size_t)sort_key(&from[i], strip_columns) + 1);
    size_t *next = memory_new(keys + 1, sizeof *next);
    for (size_t i = 0; i < count; i++)
        next[(size_t)sort_key(&from[i], strip_columns) + 1]++;
    for (size_t key = 1; key < keys; key++)
        next[key] += next[key - 1];
    for (size_t i = 0; i < count; i++)
        to[next[sort_key(&from[i], strip_columns)]++] = from[i];
    free(next);
}

/* Orders the list by strip and then by row, and adds up repeated entries. */
static void sort_and_merge(struct sparse_list *list, int strip_columns)
{
    struct sparse_entry *entries = list->entries;
    struct sparse_entry *by_row = memory_array(list->count * sizeof *by_row);
    sort_entries(entries, by_row, list->count, 0);
    sort_entries(by_row, entries, list->count, strip_columns);
    free(by_row);

    size_t *latest = memory_new((size_t)strip_columns, sizeof *latest);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct sparse_entry entry = entries[i];
        size_t *previous = &latest[entry.column % strip_columns];
        if (*previous < kept && entries[*previous].row == entry.row &&
            entries[*previous].column == entry.column) {
            entries[*previous].value += entry.value;
        } else {
            *previous = kept;
            entries[kept++] = entry;
        }
    }
    list->count = kept;
    free(latest);
}

/* Longest first; rows of one length stay in order, which keeps their accesses near each other. */
static void sort_runs(const struct row_run *from, struct row_run *to, int count)
{
    int longest = 0;
    for (int i = 0; i < count; i++)
        longest = MAX(longest, from[i].length);
    int *next = memory_new((size_t)longest + 1, sizeof *next);
    for (int i = 0; i < count; i++)
        next[longest - from[i].length + 1]++;
    for (int key = 1; key < longest; key++)
        next[key] += next[key - 1];
    for (int i = 0; i < count; i++)
        to[next[longest - from[i].length]++] = from[i];
    free(next);
}

/* Padding repeats a real position with the value 0, so it touches nothing new. */
static void store_slice(struct sparse *matrix, const struct row_run *runs, int count,
                        int32_t first_row, int32_t first_column)
{
    struct sparse_slice *slice = &matrix->slices[matrix->slice_count];
    slice->length = (uint16_t)runs[0].length;
    for (int lane = 0; lane < SPARSE_LANES; lane++) {
        struct row_run run = runs[MIN(lane, count - 1)];
        slice->rows[lane] = (uint16_t)(run.entries->row - first_row);
        for (int k = 0; k < slice->length; k++) {
            const struct sparse_entry *entry = &run.entries[MIN(k, run.length - 1)];
            size_t at = matrix->entry_count + (size_t)k * SPARSE_LANES + (size_t)lane;
            matrix->columns[at] = (uint16_t)(2 * (entry->column - first_column));
            matrix->values[at] = lane < count && k < run.length ? entry->value : 0;
        }
    }
}

/* Takes as many whole rows as make a tile, and returns the first entry that is left. */
static const struct sparse_entry *add_tile(struct builder *builder,
                                           const struct sparse_entry *first,
                                           const struct sparse_entry *end, int32_t first_column)
{
    const struct sparse_entry *next = first;
    int rows = 0;
    while (next < end && next - first < TILE_ENTRIES && next->row - first->row <= UINT16_MAX) {
        const struct sparse_entry *start = next;
        while (next < end && next->row == start->row)
            next++;
        builder->runs[rows++] = (struct row_run){start, (int)(next - start)};
    }
    sort_runs(builder->runs, builder->sorted, rows);

    struct sparse *matrix = builder->matrix;
    if (builder->stores)
        matrix->tiles[matrix->tile_count] = (struct sparse_tile){
            .first_row = first->row,
            .slices = DIVIDE_UP(rows, SPARSE_LANES),
            .first_slice = matrix->slice_count,
            .first_entry = matrix->entry_count,
        };
    matrix->tile_count++;
    for (int row = 0; row < rows; row += SPARSE_LANES) {
        if (builder->stores)
            store_slice(matrix, &builder->sorted[row], rows - row, first->row, first_column);
        matrix->slice_count++;
        matrix->entry_count += (size_t)builder->sorted[row].length * SPARSE_LANES;
    }
    return next;
}

static void add_strips(struct builder *builder, const struct sparse_list *list, int strip_columns)
{
    struct sparse *matrix = builder->matrix;
    matrix->strip_count = matrix->tile_count = matrix->slice_count = matrix->entry_count = 0;
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        const struct sparse_entry *entries = list->entries;
        int32_t low = entries[first].column, high = low;
        int64_t limit = ((int64_t)low / strip_columns + 1) * strip_columns;
        for (; end < list->count && entries[end].column < limit; end++) {
            low = MIN(low, entries[end].column);
            high = MAX(high, entries[end].column);
        }
        size_t first_tile = matrix->tile_count;
        for (const struct sparse_entry *next = entries + first; next < entries + end;)
            next = add_tile(builder, next, entries + end, low);
        if (builder->stores)
            matrix->strips[matrix->strip_count] =
                (struct sparse_strip){low, high - low + 1, first_tile, matrix->tile_count};
        matrix->strip_count++;
    }
}

struct sparse *sparse_create(struct sparse_list *list, int strip_columns)
{
    sort_and_merge(list, strip_columns);
    struct sparse *matrix = memory_new(1, sizeof *matrix);
    struct builder builder = {
        .matrix = matrix,
        .runs = memory_new(TILE_ENTRIES, sizeof *builder.runs),
        .sorted = memory_new(TILE_ENTRIES, sizeof *builder.sorted),
    };
    add_strips(&builder, list, strip_columns);

    size_t entries = matrix->entry_count + SPARSE_READ_AHEAD;
    matrix->strips = memory_new(matrix->strip_count, sizeof *matrix->strips);
    matrix->tiles = memory_new(matrix->tile_count, sizeof *matrix->tiles);
    matrix->slices = memory_array(matrix->slice_count * sizeof *matrix->slices);
    matrix->columns = memory_array(entries * sizeof *matrix->columns);
    matrix->values = memory_array(entries * sizeof *matrix->values);
    matrix->pairs = memory_array(2 * (size_t)strip_columns * sizeof *matrix->pairs);
    matrix->distinct = (int64_t)list->count;
    builder.stores = true;
    add_strips(&builder, list, strip_columns);

    free(builder.runs);
    free(builder.sorted);
    free(list->entries);
    *list = (struct sparse_list){0};
    return matrix;
}

void sparse_free(struct sparse *matrix)
{
    if (!matrix)
        return;
    free(matrix->strips);
    free(matrix->tiles);
    free(matrix->slices);
    free(matrix->columns);
    free(matrix->values);
    free(matrix->pairs);
    free(matrix);
}

int64_t sparse_count(const struct sparse *matrix)
{
    return matrix->distinct;
}
