/* A distributed transpose: a stack of planes, which a group of ranks holds by columns or by rows.
 *
 * Data is written straight into the layout in which it travels, and read straight from it. The
 * block that a rank would send to itself is one and the same on both sides, and is never copied. */
#pragma once

#include <complex.h>

#include "kernels/exchange/exchange.h"
#include "kernels/numerics/partition.h"

enum transpose_direction { TO_ROWS, TO_COLUMNS };

struct transpose_shape {
    int group, members, me; /* members are numbered in rank order */
    int planes, rows, columns;
    int chunks;       /* groups of planes that are sent separately */
    int copies;       /* 1, or 2 so that rows can be read while the next ones arrive */
    bool nontemporal; /* too large for the caches, so stores bypass them */
};

struct transpose;

/* Collective. NULL on every rank if there is no room. */
struct transpose *transpose_create(struct exchange *exchange, struct transpose_shape shape);
void transpose_free(struct transpose *transpose);

/* Zeroes every buffer. */
void transpose_clear(struct transpose *transpose);

/* Only copy 0 can go TO_COLUMNS. Await and finish do nothing for a chunk that is not in flight. */
void transpose_start(struct transpose *transpose, enum transpose_direction direction, int copy,
                     int chunk);
void transpose_await(struct transpose *transpose, int chunk);
void transpose_finish(struct transpose *transpose, int chunk);

/* Some lines in a buffer that stays in the cache. */
struct tile {
    double complex *lines;
    size_t pitch; /* elements from one line to the next */
    int first, count;
};

/* Whole columns and rows, numbered among this rank's own. */
void transpose_put_columns(struct transpose *transpose, int copy, int plane, struct tile tile);
void transpose_get_columns(const struct transpose *transpose, int plane, struct tile tile);
void transpose_put_row(struct transpose *transpose, int plane, int row, const double complex *line);
void transpose_get_row(const struct transpose *transpose, int copy, int plane, int row,
                       double complex *line);
void transpose_prefetch_row(const struct transpose *transpose, int copy, int plane, int row);
