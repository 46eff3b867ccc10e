/* NAS FT solves the heat equation with a 3-D FFT: one forward transform, then for each step a
 * damping of the spectrum and an inverse transform.
 *
 * The ranks form a grid, and each holds whole lines (pencils) along one axis at a time. Two
 * transposes lead between the axes. Each treats the data as a stack of planes:
 *
 *     x lines  <- xy, a plane for each z ->  y lines  <- yz, a plane for each x ->  z lines
 *
 * In each transpose the lines on the left are the rows. */
#pragma once

#include "kernels/driver/kernel.h"
#include "kernels/ft/classes.h"
#include "kernels/ft/transpose.h"

enum { FT_X, FT_Y, FT_Z, FT_AXES };

/* Lines that are transformed, and then transposed, together. */
enum { FT_TILE_LINES = 16 };

struct ft {
    const struct ft_class *class;
    const struct team *team;
    struct exchange *exchange;
    int length[FT_AXES];
    int chunks, copies;
    bool nontemporal;
    bool whole_planes; /* the rank has all of x and y, and `xy` is one plane that stays cached */

    struct span y, z;         /* of this rank's x lines */
    struct span kx, ky;       /* of its z lines */
    double complex *field;    /* [z][y][x]: the latest step */
    double complex *spectrum; /* [kx][ky][kz]: of the initial field */
    double *damping[FT_AXES]; /* the latest step's factor is the product of one from each axis */
    double complex checksums[FT_STEPS_MAX];

    struct transpose *xy, *yz;
    struct fftw_plan_s *forward[FT_AXES], *inverse[FT_AXES]; /* of one line, out of place */
    double complex *line, *tile;
    size_t tile_pitch;
};

/* The timed section: leaves the spectrum, the last step's field and damping, and the checksums. */
void ft_solve(void *state);
