/* One pass over a level of MG that does all the V-cycle's steps on it:
 *
 *     u += Q coarse_u;  r = rhs - A u;  u += S r;     the correction
 *     r = rhs - A u;  coarse_rhs = P r;               the residual, on the finest level only
 *
 * Each step follows one plane behind the one before, through a few planes that stay in the cache,
 * so the large arrays cross the memory bus once. A step also computes the points around the box
 * that later steps read. That replaces the halo exchange after each step by one deeper one. */
#pragma once

#include "kernels/exchange/exchange.h"
#include "kernels/grid/grid.h"
#include "kernels/mg/operators.h"

/* How far beyond its box a sweep reads u: with the residual, and without. It reads rhs one point
 * less far, and coarse_u half as far and one point more. */
enum { MG_REACH_FINEST = 4, MG_REACH_COARSE = 2 };

/* Rows are rounded to whole vectors, so along x a sweep reads, and ignores, points beyond its
 * reach. None is as far as this. */
enum { MG_MARGIN_X = 12 };

struct mg_sweep {
    const struct field *rhs;
    const struct field *u; /* NULL for zero */

    /* The correction, unless these are NULL. new_u is not u, so boxes may be swept in any order. */
    const struct field *coarse_u, *new_u;
    const struct mg_smoother *smoother;

    /* The residual, if either is given. */
    const struct field *coarse_rhs;
    double *sum_squares; /* of r; added to */

    double *workspace; /* of mg_workspace_bytes() */
    struct exchange *exchange;
};

size_t mg_workspace_bytes(void);

/* With neither u nor coarse_u, the residual is rhs itself, and the sweep only projects it. */
void mg_sweep(const struct mg_sweep *sweep, struct box box);
