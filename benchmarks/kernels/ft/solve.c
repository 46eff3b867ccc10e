/* FT's timed section. Each pass takes a line from memory once, and works on it in the cache. */
#include "kernels/ft/ft.h"

#ifdef HAVE_FFTW

#include <fftw3.h>
#include <math.h>

#include "kernels/ft/stream.h"
#include "kernels/numerics/nas_random.h"

static struct tile tile_at(const struct ft *ft, int first, int64_t lines)
{
    return (struct tile){ft->tile, ft->tile_pitch, first, (int)MIN(FT_TILE_LINES, lines - first)};
}

static struct span chunk_of(const struct ft *ft, struct span planes, int chunk)
{
    return partition_span(planes.count, ft->chunks, chunk);
}

static int xy_plane(const struct ft *ft, int z)
{
    return ft->whole_planes ? 0 : z;
}

static double complex *field_line(const struct ft *ft, int64_t y, int64_t z)
{
    return ft->field + (z * ft->y.count + y) * ft->length[FT_X];
}

static double complex *spectrum_line(const struct ft *ft, int64_t kx, int64_t ky)
{
    return ft->spectrum + (kx * ft->ky.count + ky) * ft->length[FT_Z];
}

/* A pass over one plane of constant z. `copy` is that of the rows of yz. */
typedef void plane_fn(struct ft *ft, int copy, int z);

/* Also generates the initial field, one line at a time. */
static void forward_x(struct ft *ft, int copy, int z)
{
    (void)copy;
    size_t numbers = 2 * (size_t)ft->length[FT_X];
    uint64_t lines_before = (ft->z.first + z) * ft->length[FT_Y] + ft->y.first;
    uint64_t random = nas_random_skip(NAS_SEED, lines_before * numbers);
    for (int y = 0; y < ft->y.count; y++) {
        nas_random_fill(&random, (double *)ft->line, numbers);
        fftw_execute_dft(ft->forward[FT_X], ft->line, ft->tile);
        transpose_put_row(ft->xy, xy_plane(ft, z), y, ft->tile);
        if (y % FT_TILE_LINES == 0)
            exchange_tick(ft->exchange);
    }
}

static void forward_y(struct ft *ft, int copy, int z)
{
    (void)copy;
    for (int first = 0; first < ft->kx.count; first += FT_TILE_LINES) {
        struct tile tile = tile_at(ft, first, ft->kx.count);
        transpose_get_columns(ft->xy, xy_plane(ft, z), tile);
        for (int i = 0; i < tile.count; i++) {
            fftw_execute_dft(ft->forward[FT_Y], tile.lines + i * tile.pitch, ft->line);
            transpose_put_row(ft->yz, first + i, z, ft->line);
        }
        exchange_tick(ft->exchange);
    }
}

static void forward_z(struct ft *ft, int kx)
{
    for (int first = 0; first < ft->ky.count; first += FT_TILE_LINES) {
        struct tile tile = tile_at(ft, first, ft->ky.count);
        transpose_get_columns(ft->yz, kx, tile);
        for (int i = 0; i < tile.count; i++) {
            fftw_execute_dft(ft->forward[FT_Z], tile.lines + i * tile.pitch, ft->line);
            stream_copy(spectrum_line(ft, kx, first + i), ft->line, ft->length[FT_Z],
                        ft->nontemporal);
        }
        exchange_tick(ft->exchange);
    }
}

VECTOR_CLONES static void damp(double *restrict to, const double *restrict from,
                               const double *restrict factors, double scale, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        to[2 * i] = from[2 * i] * (scale * factors[i]);
        to[2 * i + 1] = from[2 * i + 1] * (scale * factors[i]);
    }
}

/* Also damps the spectrum, one line at a time. */
static void inverse_z(struct ft *ft, int copy, int kx)
{
    double x_factor = ft->damping[FT_X][ft->kx.first + kx];
    for (int first = 0; first < ft->ky.count; first += FT_TILE_LINES) {
        struct tile tile = tile_at(ft, first, ft->ky.count);
        for (int i = 0; i < tile.count; i++) {
            damp((double *)ft->line, (const double *)spectrum_line(ft, kx, first + i),
                 ft->damping[FT_Z], x_factor * ft->damping[FT_Y][ft->ky.first + first + i],
                 ft->length[FT_Z]);
            if (first + i + 1 < ft->ky.count)
                stream_prefetch(spectrum_line(ft, kx, first + i + 1), ft->length[FT_Z]);
            fftw_execute_dft(ft->inverse[FT_Z], ft->line, tile.lines + i * tile.pitch);
        }
        transpose_put_columns(ft->yz, copy, kx, tile);
        exchange_tick(ft->exchange);
    }
}

static void inverse_y(struct ft *ft, int copy, int z)
{
    for (int first = 0; first < ft->kx.count; first += FT_TILE_LINES) {
        struct tile tile = tile_at(ft, first, ft->kx.count);
        for (int i = 0; i < tile.count; i++) {
            transpose_get_row(ft->yz, copy, first + i, z, ft->line);
            if (first + i + 1 < ft->kx.count)
                transpose_prefetch_row(ft->yz, copy, first + i + 1, z);
            fftw_execute_dft(ft->inverse[FT_Y], ft->line, tile.lines + i * tile.pitch);
        }
        transpose_put_columns(ft->xy, 0, xy_plane(ft, z), tile);
        exchange_tick(ft->exchange);
    }
}

static void inverse_x(struct ft *ft, int copy, int z)
{
    (void)copy;
    for (int y = 0; y < ft->y.count; y++) {
        transpose_get_row(ft->xy, 0, xy_plane(ft, z), y, ft->line);
        fftw_execute_dft(ft->inverse[FT_X], ft->line, ft->tile);
        stream_copy(field_line(ft, y, z), ft->tile, ft->length[FT_X], ft->nontemporal);
        if (y % FT_TILE_LINES == 0)
            exchange_tick(ft->exchange);
    }
}

static void pass_planes(struct ft *ft, plane_fn *pass, int copy, int chunk)
{
    struct span planes = chunk_of(ft, ft->z, chunk);
    for (int z = (int)planes.first; z < planes.first + planes.count; z++)
        pass(ft, copy, z);
}

/* Transforms planes along x and y. Call it for each chunk in turn: a chunk crosses xy while the
 * second pass runs on the one before it, and the first on the one after. */
static void transform_planes(struct ft *ft, enum transpose_direction direction, int copy, int chunk)
{
    plane_fn *first = direction == TO_COLUMNS ? forward_x : inverse_y;
    plane_fn *second = direction == TO_COLUMNS ? forward_y : inverse_x;
    if (ft->whole_planes) {
        struct span planes = chunk_of(ft, ft->z, chunk);
        for (int z = (int)planes.first; z < planes.first + planes.count; z++) {
            first(ft, copy, z);
            second(ft, copy, z);
        }
        return;
    }
    pass_planes(ft, first, copy, chunk);
    transpose_start(ft->xy, direction, 0, chunk);
    int last = chunk == ft->chunks - 1 ? chunk : chunk - 1;
    for (int arrived = MAX(chunk - 1, 0); arrived <= last; arrived++) {
        transpose_finish(ft->xy, arrived);
        pass_planes(ft, second, copy, arrived);
    }
}

static void transform_forward(struct ft *ft)
{
    for (int chunk = 0; chunk < ft->chunks; chunk++)
        transform_planes(ft, TO_COLUMNS, 0, chunk);
    transpose_start(ft->yz, TO_COLUMNS, 0, 0);
    for (int chunk = 0; chunk < ft->chunks; chunk++) {
        if (chunk + 1 < ft->chunks)
            transpose_start(ft->yz, TO_COLUMNS, 0, chunk + 1);
        transpose_await(ft->yz, chunk);
        struct span planes = chunk_of(ft, ft->kx, chunk);
        for (int kx = (int)planes.first; kx < planes.first + planes.count; kx++)
            forward_z(ft, kx);
    }
}

/* exp(-4 alpha pi^2 |k|^2 t) is a product over the axes. Steps count from 0. */
static void set_damping(struct ft *ft, int step)
{
    const double alpha = 1e-6, rate = -4 * alpha * M_PI * M_PI * (step + 1);
    for (int axis = 0; axis < FT_AXES; axis++) {
        for (int i = 0; i < ft->length[axis]; i++) {
            double k = MIN(i, ft->length[axis] - i);
            ft->damping[axis][i] = exp(rate * k * k);
        }
    }
}

static void send_step(struct ft *ft, int step, int chunk)
{
    if (chunk == 0)
        set_damping(ft, step);
    transpose_finish(ft->yz, chunk);
    struct span planes = chunk_of(ft, ft->kx, chunk);
    for (int kx = (int)planes.first; kx < planes.first + planes.count; kx++)
        inverse_z(ft, step % ft->copies, kx);
    transpose_start(ft->yz, TO_ROWS, step % ft->copies, chunk);
}

static double complex own_checksum(const struct ft *ft)
{
    double complex sum = 0;
    for (int j = 1; j <= 1024; j++) {
        int64_t y = 3 * j % ft->length[FT_Y] - ft->y.first;
        int64_t z = 5 * j % ft->length[FT_Z] - ft->z.first;
        if (y >= 0 && y < ft->y.count && z >= 0 && z < ft->z.count)
            sum += field_line(ft, y, z)[j % ft->length[FT_X]];
    }
    return sum / ((double)ft->length[FT_X] * ft->length[FT_Y] * ft->length[FT_Z]);
}

/* Within one step, the passes along y and x cannot begin until all of yz has arrived. So, given a
 * second copy of the rows, they run one step behind, while the next step's chunks travel. */
void ft_solve(void *state)
{
    struct ft *ft = state;
    transform_forward(ft);
    int steps = ft->class->steps, lag = ft->copies - 1;
    for (int step = 0; step < steps + lag; step++) {
        bool sends = step < steps;
        for (int chunk = 0; chunk < ft->chunks; chunk++) {
            if (sends)
                send_step(ft, step, chunk);
            if (step < lag)
                continue;
            /* Wait for the previous step's chunks, but not chunk 0 if this step has resent it. */
            for (int earlier = sends && lag; chunk == 0 && earlier < ft->chunks; earlier++)
                transpose_await(ft->yz, earlier);
            transform_planes(ft, TO_ROWS, (step - lag) % ft->copies, chunk);
        }
        if (step >= lag)
            ft->checksums[step - lag] = own_checksum(ft);
    }
    for (int chunk = 0; chunk < ft->chunks; chunk++)
        transpose_finish(ft->yz, chunk);
    exchange_allreduce(ft->exchange, ft->checksums, 2 * steps, MPI_DOUBLE, MPI_SUM);
}

#endif
