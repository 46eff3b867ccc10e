/* One rank's rows of spmv's matrix, generated or read from a file. The rows, and the entries of
 * the vector, are divided over the ranks by partition_span. */
#pragma once

#include "kernels/driver/kernel.h"
#include "kernels/numerics/partition.h"
#include "kernels/spmv/market.h"

struct spmv_matrix {
    int64_t rows, columns;
    struct span own_rows, own_columns;
    struct market_entry *entries; /* to be freed, also after a failure */
    size_t count;
};

/* Collective. False on every rank, with the error set, if there is no matrix or no
 * memory to multiply by it. */
bool spmv_matrix_load(struct spmv_matrix *matrix, const struct kernel_context *context);
