#include "kernels/stencil/solution.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

/* The factor by which a step scales the wave. A point's two neighbours along an axis add up to its
 * own value times that axis's `pairs`. */
static double decay(const struct stencil_shape *shape, const double pairs[BOX_AXES])
{
    double x = pairs[BOX_X], y = pairs[BOX_Y], z = shape->dimensions == 3 ? pairs[BOX_Z] : 0;
    const double *w = shape->weights;
    return w[0] + w[1] * (x + y + z) + w[2] * (x * y + y * z + z * x) + w[3] * x * y * z;
}

struct stencil_solution stencil_solution(const struct stencil_shape *shape, const struct grid *grid,
                                         struct box block, int64_t steps)
{
    struct stencil_solution solution = {.block = block};
    double pairs[BOX_AXES];
    for (int axis = 0; axis < BOX_AXES; axis++) {
        /* Smoothing reaches about sqrt(steps) points. Each axis has its own wavelength and phase,
         * so that no mirror image or exchange of axes gives the same wave. */
        int64_t points = grid->finest[axis];
        double wavelength = (8 + 3 * axis) * sqrt((double)steps), phase = 0.3 + 0.2 * axis;
        int64_t waves = MAX((int64_t)((double)points / wavelength), 1);
        double angle = 2 * M_PI / (double)points;
        pairs[axis] = 2 * cos(angle * (double)waves);

        solution.cosines[axis] = memory_new(box_extent(block, axis), sizeof(double));
        for (int64_t i = 0; i < box_extent(block, axis); i++) {
            /* Reduced exactly, since a large angle would lose digits. */
            int64_t residue = (int64_t)((__int128)waves * (block.low[axis] + i) % points);
            solution.cosines[axis][i] = cos(angle * (double)residue + phase);
        }
    }
    solution.decay = decay(shape, pairs);
    return solution;
}

void stencil_solution_free(struct stencil_solution *solution)
{
    for (int axis = 0; axis < BOX_AXES; axis++)
        free(solution->cosines[axis]);
}

static int64_t row_count(const struct stencil_solution *solution)
{
    return box_extent(solution->block, BOX_Y) * box_extent(solution->block, BOX_Z);
}

/* A row of the block in `field`, and the wave's amplitude along it. */
static double *find_row(const struct stencil_solution *solution, const struct field *field,
                        int64_t row, double *amplitude)
{
    const int64_t *low = solution->block.low;
    int64_t height = box_extent(solution->block, BOX_Y), y = row % height, z = row / height;
    *amplitude = solution->cosines[BOX_Y][y] * solution->cosines[BOX_Z][z];
    return field_at(field, low[BOX_X], low[BOX_Y] + y, low[BOX_Z] + z);
}

void stencil_solution_start(const struct stencil_solution *solution, const struct field *field)
{
    for (int64_t row = 0; row < row_count(solution); row++) {
        double amplitude, *values = find_row(solution, field, row, &amplitude);
        for (int64_t x = 0; x < box_extent(solution->block, BOX_X); x++)
            values[x] = amplitude * solution->cosines[BOX_X][x];
    }
}

int64_t stencil_solution_errors(const struct stencil_solution *solution, const struct field *field,
                                int64_t steps)
{
    double time = (double)steps, scale = pow(solution->decay, time);
    /* Each step rounds a few times, at values of up to time + 1, and amplifies no earlier error. */
    double tolerance = 4 * DBL_EPSILON * (time + 4) * (time + 4);
    int64_t errors = 0;
    for (int64_t row = 0; row < row_count(solution); row++) {
        double amplitude;
        const double *values = find_row(solution, field, row, &amplitude);
        for (int64_t x = 0; x < box_extent(solution->block, BOX_X); x++) {
            double exact = time + scale * amplitude * solution->cosines[BOX_X][x];
            errors += !(fabs(values[x] - exact) <= tolerance);
        }
    }
    return errors;
}
