/* The sparse matrix-vector products: plain, and with the transpose added. */
#include <string.h>

#include "kernels/sparse/storage.h"

typedef double sparse_pair __attribute__((vector_size(16)));

/* The columns of four lanes come in one load, because loads limit the speed of a product. */
static inline uint64_t load_columns(const uint16_t *columns)
{
    uint64_t word;
    memcpy(&word, columns, sizeof word);
    return word;
}

static inline size_t column_of(uint64_t word, int lane)
{
    int place = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? lane : SPARSE_LANES - 1 - lane;
    return (uint16_t)(word >> (16 * place));
}

VECTOR_CLONES static void multiply_tile(const struct sparse *matrix, const struct sparse_tile *tile,
                                        const double *restrict x, double *restrict y)
{
    const struct sparse_slice *slice = matrix->slices + tile->first_slice;
    const uint16_t *columns = matrix->columns + tile->first_entry;
    const double *values = matrix->values + tile->first_entry;
    for (const struct sparse_slice *last = slice + tile->slices; slice < last; slice++) {
        double sums[SPARSE_LANES] = {0};
        int left = slice->length;
        do {
            __builtin_prefetch(values + SPARSE_READ_AHEAD);
            uint64_t word = load_columns(columns);
            for (int lane = 0; lane < SPARSE_LANES; lane++)
                sums[lane] += values[lane] * x[column_of(word, lane) / 2];
            values += SPARSE_LANES;
            columns += SPARSE_LANES;
        } while (--left);
        for (int lane = 0; lane < SPARSE_LANES; lane++)
            y[slice->rows[lane]] += sums[lane];
    }
}

void sparse_multiply(const struct sparse *matrix, const double *x, double *y,
                     struct exchange *exchange)
{
    for (size_t s = 0; s < matrix->strip_count; s++) {
        const struct sparse_strip *strip = &matrix->strips[s];
        for (size_t t = strip->first_tile; t < strip->end_tile; t++) {
            const struct sparse_tile *tile = &matrix->tiles[t];
            multiply_tile(matrix, tile, x + strip->first_column, y + tile->first_row);
            exchange_tick(exchange);
        }
    }
}

/* With a column's {x, y} and a row's {0, x} as pairs, each half of an entry is one multiply-add.
 * The second half of each sum means nothing. */
VECTOR_CLONES static void multiply_tile_mirrored(const struct sparse *matrix,
                                                 const struct sparse_tile *tile,
                                                 const double *restrict x, double *restrict y)
{
    const struct sparse_slice *slice = matrix->slices + tile->first_slice;
    const uint16_t *columns = matrix->columns + tile->first_entry;
    const double *values = matrix->values + tile->first_entry;
    double *pairs = matrix->pairs;
    /* Columns are loaded a step early: a load may have to wait for earlier stores' addresses. */
    uint64_t next = load_columns(columns);
    for (const struct sparse_slice *last = slice + tile->slices; slice < last; slice++) {
        sparse_pair sums[SPARSE_LANES], of_row[SPARSE_LANES];
        for (int lane = 0; lane < SPARSE_LANES; lane++) {
            sums[lane] = (sparse_pair){0, 0};
            of_row[lane] = (sparse_pair){0, x[slice->rows[lane]]};
        }
        int left = slice->length;
        do {
            __builtin_prefetch(values + SPARSE_READ_AHEAD);
            uint64_t word = next;
            next = load_columns(columns + SPARSE_LANES);
            for (int lane = 0; lane < SPARSE_LANES; lane++) {
                sparse_pair *column = (sparse_pair *)&pairs[column_of(word, lane)];
                sparse_pair pair = *(volatile sparse_pair *)column; /* or GCC loads it twice */
                double value = values[lane];
                sums[lane] += value * pair;
                *column = pair + value * of_row[lane];
            }
            values += SPARSE_LANES;
            columns += SPARSE_LANES;
        } while (--left);
        for (int lane = 0; lane < SPARSE_LANES; lane++)
            y[slice->rows[lane]] += sums[lane][0];
    }
}

VECTOR_CLONES static void load_pairs(double *restrict pairs, const double *restrict x,
                                     ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++) {
        pairs[2 * i] = x[i];
        pairs[2 * i + 1] = 0;
    }
}

VECTOR_CLONES static void unload_pairs(const double *restrict pairs, double *restrict y,
                                       ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        y[i] += pairs[2 * i + 1];
}

void sparse_multiply_mirrored(const struct sparse *matrix, const double *x, double *y,
                              struct exchange *exchange)
{
    for (size_t s = 0; s < matrix->strip_count; s++) {
        const struct sparse_strip *strip = &matrix->strips[s];
        load_pairs(matrix->pairs, x + strip->first_column, strip->columns);
        for (size_t t = strip->first_tile; t < strip->end_tile; t++) {
            const struct sparse_tile *tile = &matrix->tiles[t];
            multiply_tile_mirrored(matrix, tile, x + tile->first_row, y + tile->first_row);
            exchange_tick(exchange);
        }
        unload_pairs(matrix->pairs, y + strip->first_column, strip->columns);
    }
}
