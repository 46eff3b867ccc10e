/* Dense blocks of the product C = A B, in row-major order, for summa and bspmm.
 *
 * An entry is a small whole number that depends on its place. So every sum is exact in any order,
 * and a rank can check its part of C without communicating: for a vector x, C x must be A (B x). */
#pragma once

#include "kernels/exchange/exchange.h"
#include "kernels/numerics/partition.h"
#include "measure/blas.h"

enum dense_factor { DENSE_A, DENSE_B };

struct dense_block {
    double *data;
    int64_t pitch; /* elements from one row to the next */
};

void dense_fill(double *block, uint64_t seed, enum dense_factor factor, struct span rows,
                struct span columns);

/* Adds A[rows, inner] (B[inner, columns] x) to `expected`, which has an element for each row. */
void dense_expect(double *expected, uint64_t seed, struct span rows, struct span inner,
                  struct span columns);
bool dense_matches(const double *block, const double *expected, int64_t rows, int64_t columns);

struct dense_product {
    struct dense_block a, b, c;
    int rows, inner, columns;
    bool adds; /* to c, instead of replacing it; the rows of c have no gaps */
};

/* Multiplies on one thread, and calls exchange_tick between slices. */
void dense_multiply(struct exchange *exchange, const struct dense_product *product);
