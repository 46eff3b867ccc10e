/* MG's right-hand side: +1 at the ten points that draw the largest NAS random numbers, -1 at the
 * ten that draw the smallest, and 0 elsewhere. */
#pragma once

#include "kernels/grid/grid.h"
#include "runtime/team.h"

enum { MG_CHARGES = 10 }; /* of each sign */

/* Collective. Sets the charges that lie in `field`, which is zero, this rank's halo included. */
void mg_place_charges(const struct team *team, const struct grid *grid, const struct field *field);
