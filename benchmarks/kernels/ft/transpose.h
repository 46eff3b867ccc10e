/* A distributed transpose: a stack of planes, which a group of ranks holds by columns or by rows.
 *
 * Data is written straight into the layout in which it travels, and read straight from it. The
 * block that a rank would send to itself is one and the same on both sides, and is never copied. */
#pragma once

#include <complex.h>

#include "kernels/exchange/exchange.h"
#include "kernels/numerics/partition.h"

enum transpose_direction { TO_ROWS, TO_COLUMNS };

/* What a chunk is: a group of planes, or a group of each member's rows in all planes. Columns can
 * be worked on chunk by chunk only under the first, and a row in all planes only under the second.
 */
enum transpose_cut { BY_PLANES, BY_ROWS };

struct transpose_shape {
    int group, members, me; /* members are numbered in rank order */
    int planes, rows, columns;
    int chunks;       /* parts that are sent separately */
    int copies;       /* 1, or 2 so that one can be worked on while the other travels */
    bool nontemporal; /* too large for the caches, so stores bypass them */
};

struct transpose;

/* Collective. NULL on every rank if there is no room. */
struct transpose *transpose_create(struct exchange *exchange, struct transpose_shape shape);
void transpose_free(struct transpose *transpose);

/* Zeroes every buffer. */
void transpose_clear(struct transpose *transpose);

/* Every member calls it, but none waits for the others to. Finishes the copy's chunks, and makes
 * its contents meaningless if the cut changes. A new transpose is cut BY_PLANES. */
void transpose_arrange(struct transpose *transpose, int copy, enum transpose_cut cut);

/* Await and finish do nothing for a chunk that is not in flight. */
void transpose_start(struct transpose *transpose, enum transpose_direction direction, int copy,
                     int chunk);
void transpose_await(struct transpose *transpose, int copy, int chunk);
void transpose_finish(struct transpose *transpose, int copy, int chunk);

/* Some lines in a buffer that stays in the cache. */
struct tile {
    double complex *lines;
    size_t pitch; /* elements from one line to the next */
    int first, count;
};

/* Whole columns and rows, numbered among this rank's own. */
void transpose_put_columns(struct transpose *transpose, int copy, int plane, struct tile tile);
void transpose_get_columns(const struct transpose *transpose, int copy, int plane,
                           struct tile tile);
void transpose_put_row(struct transpose *transpose, int copy, int plane, int row,
                       const double complex *line);
void transpose_get_row(const struct transpose *transpose, int copy, int plane, int row,
                       double complex *line);
void transpose_prefetch_row(const struct transpose *transpose, int copy, int plane, int row);
