#include "kernels/numerics/dense.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

static uint64_t row_key(uint64_t seed, enum dense_factor factor, int64_t row)
{
    return random_mix(random_mix(2 * seed + factor) + row);
}

/* Odd, from -7 to 7: never 0, which would hide the entry that it multiplies. */
static double entry(uint64_t key, int64_t column)
{
    return 2 * (int)(random_mix(key + column) >> 61) - 7;
}

/* An element of x, from 1 to 64. */
static double check_vector(int64_t column)
{
    return 1 + (int)(random_mix(column) >> 58);
}

void dense_fill(double *block, uint64_t seed, enum dense_factor factor, struct span rows,
                struct span columns)
{
    for (int64_t i = 0; i < rows.count; i++) {
        uint64_t key = row_key(seed, factor, rows.first + i);
        for (int64_t j = 0; j < columns.count; j++)
            block[i * columns.count + j] = entry(key, columns.first + j);
    }
}

void dense_expect(double *expected, uint64_t seed, struct span rows, struct span inner,
                  struct span columns)
{
    double *bx = memory_new(inner.count, sizeof(double));
    for (int64_t k = 0; k < inner.count; k++) {
        uint64_t key = row_key(seed, DENSE_B, inner.first + k);
        for (int64_t j = 0; j < columns.count; j++)
            bx[k] += entry(key, columns.first + j) * check_vector(j);
    }
    for (int64_t i = 0; i < rows.count; i++) {
        uint64_t key = row_key(seed, DENSE_A, rows.first + i);
        for (int64_t k = 0; k < inner.count; k++)
            expected[i] += entry(key, inner.first + k) * bx[k];
    }
    free(bx);
}

bool dense_matches(const double *block, const double *expected, int64_t rows, int64_t columns)
{
    for (int64_t i = 0; i < rows; i++) {
        double sum = 0;
        for (int64_t j = 0; j < columns; j++)
            sum += block[i * columns + j] * check_vector(j);
        if (sum != expected[i])
            return false;
    }
    return true;
}

void dense_multiply(struct exchange *exchange, const struct dense_product *product)
{
    /* BLAS packs its operands again for every call, so only a rank that polls takes slices. */
    const int slice_edge = 256;
    int edge = exchange_polls(exchange) ? slice_edge : MAX(product->rows, product->columns);
    const struct dense_block a = product->a, b = product->b, c = product->c;
    if (!product->adds)
        memset(c.data, 0, product->rows * c.pitch * sizeof(double));
    for (int i = 0; i < product->rows; i += edge) {
        for (int j = 0; j < product->columns; j += edge) {
            blas_multiply_add(MIN(edge, product->rows - i), MIN(edge, product->columns - j),
                              product->inner, a.data + i * a.pitch, (int)a.pitch, b.data + j,
                              (int)b.pitch, c.data + i * c.pitch + j, (int)c.pitch);
            exchange_tick(exchange);
        }
    }
}
