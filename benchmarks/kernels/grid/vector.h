/* The compiler's portable vectors. Unlike a plain loop, they keep a point's neighbours along x in
 * registers. Helpers are macros, since how a vector is passed depends on the instruction set. */
#pragma once

#include "base/base.h"

enum { LANES = 4 };
typedef double vector __attribute__((vector_size(LANES * sizeof(double)), aligned(8)));

#define AT(address) (*(vector *)(address))

/* Four of the eight lanes of a and b. */
#ifdef __clang__
#define PICK(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
typedef int64_t lane_numbers __attribute__((vector_size(sizeof(vector))));
#define PICK(a, b, ...) __builtin_shuffle(a, b, (lane_numbers){__VA_ARGS__})
#endif

/* The vector that starts halfway between two that start 4 points apart, or 2 points apart. */
#define HALFWAY_4(a, b) PICK(a, b, 2, 3, 4, 5)
#define HALFWAY_2(a, b) PICK(a, b, 1, 4, 3, 6)

/* What the nine points at one x contribute to a 27-point operator: `own` to the result at that x,
 * and `side` to the results at x - 1 and x + 1. */
struct column {
    vector own, side;
};

/* Of those nine, the sums of the four that are off centre along one axis, and along both. */
#define COLUMN_FACES(below, level, above, y)                                                       \
    ((AT((level) - (y)) + AT((level) + (y))) + (AT(below) + AT(above)))
#define COLUMN_EDGES(below, above, y)                                                              \
    ((AT((below) - (y)) + AT((below) + (y))) + (AT((above) - (y)) + AT((above) + (y))))
