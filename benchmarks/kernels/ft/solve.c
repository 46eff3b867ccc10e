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

/* A pass over one plane: of constant z or, along z, of constant kx. `copy` is that of yz. */
typedef void plane_fn(struct ft *ft, int copy, int plane);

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
        transpose_put_row(ft->xy, 0, xy_plane(ft, z), y, ft->tile);
        if (y % FT_TILE_LINES == 0)
            exchange_tick(ft->exchange);
    }
}

static void forward_y(struct ft *ft, int copy, int z)
{
    for (int first = 0; first < ft->kx.count; first += FT_TILE_LINES) {
        struct tile tile = tile_at(ft, first, ft->kx.count);
        transpose_get_columns(ft->xy, 0, xy_plane(ft, z), tile);
        for (int i = 0; i < tile.count; i++) {
            fftw_execute_dft(ft->forward[FT_Y], tile.lines + i * tile.pitch, ft->line);
            transpose_put_row(ft->yz, copy, first + i, z, ft->line);
        }
        exchange_tick(ft->exchange);
    }
}

static void forward_z(struct ft *ft, int copy, int kx)
{
    for (int first = 0; first < ft->ky.count; first += FT_TILE_LINES) {
        struct tile tile = tile_at(ft, first, ft->ky.count);
        transpose_get_columns(ft->yz, copy, kx, tile);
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

/* `all` is ft->z or ft->kx. */
static void pass_planes(struct ft *ft, plane_fn *pass, struct span all, int copy, int chunk)
{
    struct span planes = chunk_of(ft, all, chunk);
    for (int plane = (int)planes.first; plane < planes.first + planes.count; plane++)
        pass(ft, copy, plane);
}

/* Transforms planes along x and y, and returns how many chunks are now complete. Call it for each
 * chunk in turn: a chunk crosses xy while the second pass runs on the one before it, and the first
 * on the one after. */
static int transform_planes(struct ft *ft, enum transpose_direction direction, int copy, int chunk)
{
    plane_fn *first = direction == TO_COLUMNS ? forward_x : inverse_y;
    plane_fn *second = direction == TO_COLUMNS ? forward_y : inverse_x;
    if (ft->whole_planes) {
        struct span planes = chunk_of(ft, ft->z, chunk);
        for (int z = (int)planes.first; z < planes.first + planes.count; z++) {
            first(ft, copy, z);
            second(ft, copy, z);
        }
        return chunk + 1;
    }
    pass_planes(ft, first, ft->z, copy, chunk);
    transpose_start(ft->xy, direction, 0, chunk);
    int complete = chunk == ft->chunks - 1 ? ft->chunks : chunk;
    for (int arrived = MAX(chunk - 1, 0); arrived < complete; arrived++) {
        transpose_finish(ft->xy, 0, arrived);
        pass_planes(ft, second, ft->z, copy, arrived);
    }
    return complete;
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

static double complex own_checksum(const struct ft *ft)
{
    double complex sum = 0;
    for (int j = 1; j <= 1024; j++) {
        int64_t y = 3 * j % ft->length[FT_Y], z = 5 * j % ft->length[FT_Z];
        if (span_contains(ft->y, y) && span_contains(ft->z, z))
            sum += field_line(ft, y - ft->y.first, z - ft->z.first)[j % ft->length[FT_X]];
    }
    return sum / ((double)ft->length[FT_X] * ft->length[FT_Y] * ft->length[FT_Z]);
}

static void await_chunks(struct ft *ft, int copy)
{
    for (int chunk = 0; chunk < ft->chunks; chunk++)
        transpose_await(ft->yz, copy, chunk);
}

/* A step's pass along z, over one chunk of the planes. */
static void begin_step(struct ft *ft, int step, int chunk)
{
    if (chunk == 0)
        set_damping(ft, step);
    pass_planes(ft, inverse_z, ft->kx, step % ft->copies, chunk);
}

/* A step's passes along y and x, over one chunk of the rows. That needs every chunk of a transpose
 * that is cut by planes. */
static void end_step(struct ft *ft, int step, enum transpose_cut cut, int chunk)
{
    int copy = step % ft->copies;
    if (cut == BY_ROWS)
        transpose_await(ft->yz, copy, chunk);
    else if (chunk == 0)
        await_chunks(ft, copy);
    transform_planes(ft, TO_ROWS, copy, chunk);
    if (chunk == ft->chunks - 1)
        ft->checksums[step] = own_checksum(ft);
}

/* With one copy of yz, a transpose overlaps only its own pass along z. */
static void solve_in_turn(struct ft *ft)
{
    for (int chunk = 0; chunk < ft->chunks; chunk++)
        transform_planes(ft, TO_COLUMNS, 0, chunk);
    transpose_start(ft->yz, TO_COLUMNS, 0, 0);
    for (int chunk = 0; chunk < ft->chunks; chunk++) {
        if (chunk + 1 < ft->chunks)
            transpose_start(ft->yz, TO_COLUMNS, 0, chunk + 1);
        transpose_await(ft->yz, 0, chunk);
        pass_planes(ft, forward_z, ft->kx, 0, chunk);
    }
    for (int step = 0; step < ft->class->steps; step++) {
        for (int chunk = 0; chunk < ft->chunks; chunk++) {
            transpose_finish(ft->yz, 0, chunk);
            begin_step(ft, step, chunk);
            transpose_start(ft->yz, TO_ROWS, 0, chunk);
        }
        for (int chunk = 0; chunk < ft->chunks; chunk++)
            end_step(ft, step, BY_PLANES, chunk);
    }
}

/* The two chunks that were started last, the older first. */
struct under_way {
    struct {
        int copy, chunk;
    } at[2];
};

/* Keeps two chunks on their way. With more, a library may send them side by side: they then all
 * arrive late, and leave the link idle together. */
static void send_chunk(struct ft *ft, struct under_way *under_way,
                       enum transpose_direction direction, int copy, int chunk)
{
    transpose_await(ft->yz, under_way->at[0].copy, under_way->at[0].chunk);
    under_way->at[0] = under_way->at[1];
    under_way->at[1].copy = copy;
    under_way->at[1].chunk = chunk;
    transpose_start(ft->yz, direction, copy, chunk);
}

/* The forward transpose is cut by rows, so that it overlaps the passes along x and y. */
static void send_forward(struct ft *ft, struct under_way *under_way, int copy)
{
    transpose_arrange(ft->yz, copy, BY_ROWS);
    for (int chunk = 0, sent = 0; chunk < ft->chunks; chunk++)
        for (int complete = transform_planes(ft, TO_COLUMNS, copy, chunk); sent < complete; sent++)
            send_chunk(ft, under_way, TO_COLUMNS, copy, sent);
    await_chunks(ft, copy);
}

/* So is the last step's, which has no later one to overlap with. For each chunk that it sends, two
 * are transformed: first those of the step before, and then its own. */
static void solve_last_step(struct ft *ft, struct under_way *under_way, int step)
{
    transpose_arrange(ft->yz, step % 2, BY_ROWS);
    for (int chunk = 0; chunk < ft->chunks; chunk++)
        begin_step(ft, step, chunk);
    for (int turn = 0, sent = 0; turn < 2 * ft->chunks; turn++) {
        for (; sent < MIN(turn / 2 + 2, ft->chunks); sent++)
            send_chunk(ft, under_way, TO_ROWS, step % 2, sent);
        if (turn < ft->chunks)
            end_step(ft, step - 1, BY_PLANES, turn);
        else
            end_step(ft, step, BY_ROWS, turn - ft->chunks);
    }
}

/* Two copies take turns. While a step's chunks travel in one, the transform before it is completed
 * from the other. That has all arrived by the time the step's second chunk leaves. */
static void solve_pipelined(struct ft *ft)
{
    int last = ft->class->steps - 1;
    struct under_way under_way = {0};
    send_forward(ft, &under_way, 1);
    for (int step = 0; step < last; step++) {
        transpose_arrange(ft->yz, step % 2, BY_PLANES);
        for (int chunk = 0; chunk <= ft->chunks; chunk++) {
            if (chunk < ft->chunks) {
                if (step == 0)
                    pass_planes(ft, forward_z, ft->kx, 1, chunk);
                begin_step(ft, step, chunk);
                send_chunk(ft, &under_way, TO_ROWS, step % 2, chunk);
            }
            if (step > 0 && chunk > 0)
                end_step(ft, step - 1, BY_PLANES, chunk - 1);
        }
    }
    solve_last_step(ft, &under_way, last);
}

void ft_solve(void *state)
{
    struct ft *ft = state;
    if (ft->copies == 1)
        solve_in_turn(ft);
    else
        solve_pipelined(ft);
    for (int copy = 0; copy < ft->copies; copy++)
        for (int chunk = 0; chunk < ft->chunks; chunk++)
            transpose_finish(ft->yz, copy, chunk);
    exchange_allreduce(ft->exchange, ft->checksums, 2 * ft->class->steps, MPI_DOUBLE, MPI_SUM);
}

#endif
