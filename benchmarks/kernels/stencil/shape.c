#include "kernels/stencil/shape.h"

#include <string.h>

#include "kernels/grid/vector.h"
#include "kernels/numerics/stream.h"

/* Three planes of a tile stay in the cache. A slice is the work between two ticks. */
enum { TILE_WIDTH = 8192, TILE_POINTS = 131072, SLICE_POINTS = 8192 };

/* A row is updated in runs of so many points, and before each a later one is fetched. Left to the
 * hardware, memory would idle during part of the arithmetic. */
enum { RUN_POINTS = 64, FETCH_AHEAD_POINTS = 256 };

/* Consecutive rows of one plane. */
struct stencil_rows {
    double *out;
    const double *in;
    int64_t length, count;
    int64_t y, z;           /* from a point to its neighbours; z is 0 in 2-D */
    double w[BOX_AXES + 1]; /* the weights */
    bool nontemporal;
};

/* Updates up to RUN_POINTS points of a row. May round the length up to whole vectors. */
typedef void run_fn(const struct stencil_rows *r, double *out, const double *in, int64_t length);

ALWAYS_INLINE double pair(const double *centre, int64_t stride)
{
    return centre[-stride] + centre[stride];
}

ALWAYS_INLINE void run_2d5(const struct stencil_rows *r, double *out, const double *in,
                           int64_t length)
{
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        out[i] = 1 + r->w[0] * in[i] + r->w[1] * (pair(in + i, 1) + pair(in + i, r->y));
}

ALWAYS_INLINE void run_2d9(const struct stencil_rows *r, double *out, const double *in,
                           int64_t length)
{
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        out[i] = 1 + r->w[0] * in[i] + r->w[1] * (pair(in + i, 1) + pair(in + i, r->y)) +
                 r->w[2] * (pair(in + i - 1, r->y) + pair(in + i + 1, r->y));
}

ALWAYS_INLINE void run_3d7(const struct stencil_rows *r, double *out, const double *in,
                           int64_t length)
{
#pragma omp simd
    for (int64_t i = 0; i < length; i++)
        out[i] = 1 + r->w[0] * in[i] +
                 r->w[1] * (pair(in + i, 1) + pair(in + i, r->y) + pair(in + i, r->z));
}

ALWAYS_INLINE struct column column_at(const struct stencil_rows *r, const double *in)
{
    vector faces = COLUMN_FACES(in - r->z, in, in + r->z, r->y);
    vector edges = COLUMN_EDGES(in - r->z, in + r->z, r->y);
    return (struct column){1 + r->w[0] * AT(in) + r->w[1] * faces + r->w[2] * edges,
                           r->w[1] * AT(in) + r->w[2] * faces + r->w[3] * edges};
}

ALWAYS_INLINE void run_3d27(const struct stencil_rows *r, double *out, const double *in,
                            int64_t length)
{
    struct column last = column_at(r, in);
    vector pending = last.own + column_at(r, in - 1).side;
    for (int64_t x = 0; x < length; x += LANES) {
        struct column next = column_at(r, in + x + LANES);
        vector halfway = HALFWAY_4(last.side, next.side);
        AT(out + x) = pending + HALFWAY_2(last.side, halfway);
        pending = next.own + HALFWAY_2(halfway, next.side);
        last = next;
    }
}

/* Writes whole cache lines without reading them first, which saves a third of the traffic. */
ALWAYS_INLINE void stream_run(double *out, const double *values)
{
    for (int i = 0; i < RUN_POINTS; i += 2)
        stream_store(out + i, values + i);
}

ALWAYS_INLINE void update_row(const struct stencil_rows *r, run_fn *run, double *out,
                              const double *in)
{
    _Alignas(64) double values[RUN_POINTS];
    for (int64_t x = 0, length; x < r->length; x += length) {
        /* A short first run brings the others to the start of a cache line. */
        int64_t into_line = (int64_t)((uintptr_t)(out + x) / sizeof *out % BOX_LINE);
        length = MIN(r->length - x, into_line ? BOX_LINE - into_line : RUN_POINTS);
        for (int64_t i = 0; i < length; i += BOX_LINE)
            __builtin_prefetch(in + x + i + FETCH_AHEAD_POINTS + r->y + r->z);
        if (length < RUN_POINTS) {
            run(r, values, in + x, length);
            memcpy(out + x, values, length * sizeof *out);
        } else {
            run(r, r->nontemporal ? values : out + x, in + x, RUN_POINTS);
            if (r->nontemporal)
                stream_run(out + x, values);
        }
    }
}

ALWAYS_INLINE void update_rows(const struct stencil_rows *rows, run_fn *run)
{
    /* No store can change a local copy, so it stays in registers. */
    const struct stencil_rows r = *rows;
    for (int64_t row = 0; row < r.count; row++)
        update_row(&r, run, r.out + row * r.y, r.in + row * r.y);
}

#define UPDATE(shape)                                                                              \
    VECTOR_CLONES static void update_##shape(const struct stencil_rows *rows)                      \
    {                                                                                              \
        update_rows(rows, run_##shape);                                                            \
    }

UPDATE(2d5)
UPDATE(2d9)
UPDATE(3d7)
UPDATE(3d27)

static const struct stencil_shape shapes[] = {
    {"2d5", 2, 5, false, {1.0 / 2, 1.0 / 8}, update_2d5},
    {"2d9", 2, 9, true, {1.0 / 4, 1.0 / 8, 1.0 / 16}, update_2d9},
    {"3d7", 3, 7, false, {1.0 / 4, 1.0 / 8}, update_3d7},
    {"3d27", 3, 27, true, {1.0 / 8, 1.0 / 16, 1.0 / 32, 1.0 / 64}, update_3d27},
};

const struct stencil_shape *stencil_shape(int index)
{
    return index >= 0 && index < COUNT_OF(shapes) ? &shapes[index] : NULL;
}

const char *stencil_shape_name(int index)
{
    return stencil_shape(index) ? stencil_shape(index)->name : NULL;
}

void stencil_step(const struct stencil_shape *shape, const struct field *out,
                  const struct field *in, struct box box, bool nontemporal,
                  struct exchange *exchange)
{
    struct stencil_rows rows = {.y = in->row_stride,
                                .z = shape->dimensions == 3 ? in->plane_stride : 0,
                                .nontemporal = nontemporal};
    memcpy(rows.w, shape->weights, sizeof rows.w);
    int64_t width = MAX(MIN(box_extent(box, BOX_X), TILE_WIDTH), BOX_LINE);
    int64_t slice_rows = SLICE_POINTS / width;
    struct box_tiling tiling = box_tiling(box, TILE_WIDTH, TILE_POINTS / width);
    for (int64_t index = 0; index < tiling.count; index++) {
        struct box tile = box_tile(&tiling, index);
        rows.length = box_extent(tile, BOX_X);
        for (int64_t z = tile.low[BOX_Z]; z < tile.high[BOX_Z]; z++) {
            for (int64_t y = tile.low[BOX_Y]; y < tile.high[BOX_Y]; y += slice_rows) {
                rows.in = field_at(in, tile.low[BOX_X], y, z);
                rows.out = field_at(out, tile.low[BOX_X], y, z);
                rows.count = MIN(slice_rows, tile.high[BOX_Y] - y);
                shape->update(&rows);
                exchange_tick(exchange);
            }
        }
    }
    stream_fence();
}
