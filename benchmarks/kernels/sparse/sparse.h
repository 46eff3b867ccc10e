/* One rank's part of a sparse matrix, stored for fast products. Indices are local.
 *
 * The columns are cut into strips, so that the vector entries in use stay in cache and a column
 * index takes 16 bits. A strip is cut into tiles of a few thousand entries. A tile's rows are
 * sorted by length and stored in slices of four, interleaved, which gives the processor four
 * independent sums and loop counts that it can predict. */
#pragma once

#include "kernels/exchange/exchange.h"

enum {
    SPARSE_STRIP_MAX = 1 << 15,
    SPARSE_BUILD_BYTES = 40, /* memory for each entry, at the peak of sparse_create */
};

struct sparse_entry {
    int32_t row, column;
    double value;
};

/* Entries in any order; repeated ones add up. Start from all zeros. */
struct sparse_list {
    struct sparse_entry *entries;
    size_t count;
};

void sparse_add(struct sparse_list *list, int32_t row, int32_t column, double value);

struct sparse;

/* Empties the list. strip_columns is at most SPARSE_STRIP_MAX. */
struct sparse *sparse_create(struct sparse_list *list, int strip_columns);
void sparse_free(struct sparse *matrix);

/* Distinct positions that hold an entry. */
int64_t sparse_count(const struct sparse *matrix);

/* y += A x, touching x and y only where A has entries. Each tile ends with an exchange_tick. */
void sparse_multiply(const struct sparse *matrix, const double *x, double *y,
                     struct exchange *exchange);

/* y += (A + transpose(A)) x, for half the memory traffic of storing both. Touches x and y at the
 * rows that have entries, and from the first column that has one to the last. */
void sparse_multiply_mirrored(const struct sparse *matrix, const double *x, double *y,
                              struct exchange *exchange);
