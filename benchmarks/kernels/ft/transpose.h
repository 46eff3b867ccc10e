/* A distributed transpose: a stack of sheets, which a group of ranks holds by columns or by rows.
 *
 * Data is written straight into the layout in which it travels, and read straight from it. The
 * block that a rank would send to itself is one and the same on both sides, and is never copied. */
#pragma once

#include <complex.h>

#include "kernels/exchange/exchange.h"
#include "kernels/numerics/partition.h"

enum transpose_way { TO_ROWS, TO_COLUMNS };

struct transpose_shape {
    int group, members, me; /* members are numbered in rank order */
    int sheets, rows, columns;
    int chunks;   /* runs of sheets that travel separately */
    int copies;   /* 1, or 2 so that rows can be read while the next ones arrive */
    bool streams; /* too large for the caches, so written past them */
};

struct transpose;

/* Collective. NULL on every rank if there is no room. */
struct transpose *transpose_create(struct exchange *exchange, struct transpose_shape shape);
void transpose_free(struct transpose *transpose);

/* Forgets all contents. */
void transpose_wipe(struct transpose *transpose);

/* Moves a chunk. Only copy 0 goes TO_COLUMNS. The last two do nothing to a chunk at rest. */
void transpose_start(struct transpose *transpose, enum transpose_way way, int copy, int chunk);
void transpose_await(struct transpose *transpose, int chunk);
void transpose_finish(struct transpose *transpose, int chunk);

/* Some lines in a buffer that stays in the cache. */
struct tile {
    double complex *lines;
    size_t pitch; /* elements from one line to the next */
    int first, count;
};

/* Whole columns and rows, numbered among this rank's own. */
void transpose_put_columns(struct transpose *transpose, int copy, int sheet, struct tile tile);
void transpose_get_columns(const struct transpose *transpose, int sheet, struct tile tile);
void transpose_put_row(struct transpose *transpose, int sheet, int row, const double complex *line);
void transpose_get_row(const struct transpose *transpose, int copy, int sheet, int row,
                       double complex *line);
void transpose_prefetch_row(const struct transpose *transpose, int copy, int sheet, int row);
