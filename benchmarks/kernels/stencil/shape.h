/* The stencils. A step replaces each point by a weighted mean of its neighbourhood, plus 1. */
#pragma once

#include "kernels/exchange/exchange.h"
#include "kernels/grid/grid.h"

struct stencil_rows;

struct stencil_shape {
    const char *name;
    int dimensions, points;
    bool diagonals; /* reads points that are off centre along several axes */
    /* By the number of axes along which a neighbour is off centre. All points' weights sum to 1. */
    double weights[BOX_AXES + 1];
    void (*update)(const struct stencil_rows *rows);
};

const struct stencil_shape *stencil_shape(int index);
name_fn stencil_shape_name;

/* One step on a box, between two fields of the same layout, with exchange_tick between slices.
 * `nontemporal` stores bypass the caches, which is faster for a grid that does not fit in them. */
void stencil_step(const struct stencil_shape *shape, const struct field *out,
                  const struct field *in, struct box box, bool nontemporal,
                  struct exchange *exchange);
