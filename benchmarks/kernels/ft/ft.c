/* FT's set-up and verification. */
#include "kernels/ft/ft.h"

enum shape { SHAPE_PENCILS, SHAPE_SLABS };

#ifdef HAVE_FFTW

#include <fftw3.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/ft/stream.h"

/* A rank's share of the grid beyond which its arrays do not stay in the caches. */
#define CACHED_BYTES (4.0 * MIB)

static double points_of(const struct ft_class *class)
{
    return (double)class->nx * class->ny * class->nz;
}

static size_t field_bytes(const struct ft *ft)
{
    return ft->z.count * ft->y.count * ft->length[FT_X] * sizeof(double complex);
}

static size_t spectrum_bytes(const struct ft *ft)
{
    return ft->kx.count * ft->ky.count * ft->length[FT_Z] * sizeof(double complex);
}

static void destroy(void *state)
{
    struct ft *ft = state;
    for (int axis = 0; axis < FT_AXES; axis++) {
        fftw_destroy_plan(ft->forward[axis]);
        fftw_destroy_plan(ft->inverse[axis]);
        free(ft->damping[axis]);
    }
    transpose_free(ft->xy);
    transpose_free(ft->yz);
    free(ft->field);
    free(ft->spectrum);
    free(ft->line);
    free(ft->tile);
    free(ft);
}

/* Chooses the ranks along z and along y: the most nearly square grid that leaves no rank idle. */
static bool choose_grid(const struct ft_class *class, int shape, int ranks, int grid[2])
{
    int most_along_y = shape == SHAPE_SLABS ? 1 : MIN(class->nx, class->ny);
    grid[0] = 0;
    grid[1] = ranks;
    for (int along_z = MIN(class->ny, class->nz); along_z >= 1; along_z--) {
        int along_y = ranks / along_z;
        bool is_squarer = grid[0] == 0 || along_z + along_y < grid[0] + grid[1];
        if (ranks % along_z == 0 && along_y <= most_along_y && is_squarer) {
            grid[0] = along_z;
            grid[1] = along_y;
        }
    }
    return grid[0] > 0;
}

static bool create_transposes(struct ft *ft, const int grid[2], const int coords[2])
{
    ft->yz = transpose_create(ft->exchange, (struct transpose_shape){
                                                .group = coords[1],
                                                .members = grid[0],
                                                .me = coords[0],
                                                .planes = (int)ft->kx.count,
                                                .rows = ft->length[FT_Z],
                                                .columns = ft->length[FT_Y],
                                                .chunks = ft->chunks,
                                                .copies = ft->copies,
                                                .nontemporal = ft->nontemporal,
                                            });
    if (!ft->yz)
        return false;
    ft->xy = transpose_create(ft->exchange, (struct transpose_shape){
                                                .group = coords[0],
                                                .members = grid[1],
                                                .me = coords[1],
                                                .planes = ft->whole_planes ? 1 : (int)ft->z.count,
                                                .rows = ft->length[FT_Y],
                                                .columns = ft->length[FT_X],
                                                .chunks = ft->whole_planes ? 0 : ft->chunks,
                                                .copies = 1,
                                                .nontemporal = ft->nontemporal && !ft->whole_planes,
                                            });
    return ft->xy != NULL;
}

static void create_transforms(struct ft *ft)
{
    size_t longest = MAX(ft->length[FT_X], MAX(ft->length[FT_Y], ft->length[FT_Z]));
    /* The padding spreads a tile's lines over the cache sets. */
    ft->tile_pitch = longest + STREAM_LINE;
    ft->tile = memory_buffer(FT_TILE_LINES * ft->tile_pitch * sizeof(double complex));
    ft->line = memory_buffer(longest * sizeof(double complex));
    for (int axis = 0; axis < FT_AXES; axis++) {
        int length = ft->length[axis];
        ft->forward[axis] =
            fftw_plan_dft_1d(length, ft->line, ft->tile, FFTW_FORWARD, FFTW_MEASURE);
        ft->inverse[axis] =
            fftw_plan_dft_1d(length, ft->line, ft->tile, FFTW_BACKWARD, FFTW_MEASURE);
        ft->damping[axis] = memory_new(length, sizeof(double));
    }
}

static void *create(const struct kernel_context *context)
{
    const struct ft_class *class = &ft_classes[context->point->problem_class];
    const struct team *team = context->team;
    int grid[2];
    if (!choose_grid(class, context->point->shape, team->size, grid)) {
        error_skip(context->error, "a %d x %d x %d grid does not divide over %d ranks", class->nx,
                   class->ny, class->nz, team->size);
        return NULL;
    }
    const int coords[2] = {team->rank / grid[1], team->rank % grid[1]};
    struct ft *ft = memory_new(1, sizeof *ft);
    *ft = (struct ft){
        .class = class,
        .team = team,
        .exchange = context->exchange,
        .length = {class->nx, class->ny, class->nz},
        .chunks = exchange_overlaps(context->exchange) ? (int)context->point->chunks : 1,
        .copies = exchange_pays_for_buffers(context->exchange) ? 2 : 1,
        .nontemporal = points_of(class) * sizeof(double complex) / team->size > CACHED_BYTES,
        .whole_planes = grid[1] == 1,
        .y = partition_span(class->ny, grid[1], coords[1]),
        .z = partition_span(class->nz, grid[0], coords[0]),
        .kx = partition_span(class->nx, grid[1], coords[1]),
        .ky = partition_span(class->ny, grid[0], coords[0]),
    };

    /* The field, the spectrum and the two sides of each transpose. */
    double arrays =
        2 + ft->copies * (2 - 1.0 / grid[0]) + (ft->whole_planes ? 0 : 2 - 1.0 / grid[1]);
    if (!team_fits(team, arrays * (double)field_bytes(ft), context->error) ||
        !create_transposes(ft, grid, coords)) {
        destroy(ft);
        return NULL;
    }
    ft->field = memory_array(field_bytes(ft));
    ft->spectrum = memory_array(spectrum_bytes(ft));
    create_transforms(ft);
    return ft;
}

static void reset(void *state)
{
    struct ft *ft = state;
    transpose_clear(ft->xy);
    transpose_clear(ft->yz);
}

/* The sum of |weights[i] * line[i]|^2; without weights, of |line[i]|^2. */
static double energy_of(const double complex *line, const double *weights, int length)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < length; i++) {
        double weight = weights ? weights[i] : 1;
        sum +=
            weight * weight * (creal(line[i]) * creal(line[i]) + cimag(line[i]) * cimag(line[i]));
    }
    return sum;
}

/* NASA's checksum samples only 1,024 points. Parseval's identity checks all of the last step. */
static bool conserves_energy(const struct ft *ft)
{
    int nx = ft->length[FT_X], nz = ft->length[FT_Z];
    double energies[2] = {0};
    for (int64_t line = 0; line < ft->z.count * ft->y.count; line++)
        energies[0] += energy_of(ft->field + line * nx, NULL, nx);
    for (int64_t line = 0; line < ft->kx.count * ft->ky.count; line++) {
        double factor = ft->damping[FT_X][ft->kx.first + line / ft->ky.count] *
                        ft->damping[FT_Y][ft->ky.first + line % ft->ky.count];
        energies[1] += factor * factor * energy_of(ft->spectrum + line * nz, ft->damping[FT_Z], nz);
    }
    team_allreduce(ft->team, energies, COUNT_OF(energies), MPI_DOUBLE, MPI_SUM);
    return kernel_close(energies[0], energies[1] * points_of(ft->class), 1e-9);
}

static bool verify(void *state)
{
    const struct ft *ft = state;
    bool right = conserves_energy(ft);
    for (int step = 0; step < ft->class->steps; step++) {
        const double *parts = ft->class->checksums[step];
        double complex expected = parts[0] + I * parts[1];
        right &= cabs(ft->checksums[step] - expected) <= 1e-12 * cabs(expected);
    }
    return right;
}

/* NPB's count. */
static double operations(const void *state)
{
    const struct ft *ft = state;
    double points = points_of(ft->class);
    return points *
           (14.8157 + 7.19641 * log(points) + (5.23518 + 7.21113 * log(points)) * ft->class->steps);
}

static const struct kernel kernel = {.create = create,
                                     .reset = reset,
                                     .run = ft_solve,
                                     .verify = verify,
                                     .operations = operations,
                                     .destroy = destroy};

#endif

static const char *shape_name(int index)
{
    static const char *const names[] = {[SHAPE_PENCILS] = "pencils", [SHAPE_SLABS] = "slabs"};
    return NAME_AT(names, index);
}

const struct benchmark ft_benchmark = {
    .name = "ft",
    .summary = "NAS FT: a 3-D FFT, with pipelined all-to-all transposes",
    .min_ranks = 1,
    .axes = {AXES_OF_KERNEL("W", "pscw", "fused"),
             [AXIS_SHAPE] = {.defaults = "pencils", .names = shape_name},
             [AXIS_CHUNKS] = {.defaults = "8"}},
    .means = kernel_means,
#ifdef HAVE_FFTW
    KERNEL_DRIVER(kernel),
#else
    .lacks = "FFTW",
#endif
};
