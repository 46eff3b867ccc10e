#include "kernels/mg/sweep.h"

enum {
    /* A tile's rows grow by the reach at both ends, and are then rounded to whole lines. */
    TILE_WIDTH = MG_STRIDE - 2 * BOX_LINE,
    TILE_HEIGHT = 128,
    /* All steps pass over a band of so many points while it stays in a core's own cache. */
    BAND_POINTS = 10 * MG_STRIDE,
    /* u and r are each updated in place, by steps that together span five planes. */
    RING_PLANES = 5,
};

/* How many rows and planes each step stays behind the wavefront. */
enum lag { LAG_INTERPOLATE, LAG_RESIDUAL, LAG_SMOOTH, LAG_NEW_RESIDUAL };

/* A column of the box, and the planes of u and r around it that are being worked on. */
struct tile {
    const struct mg_sweep *sweep;
    struct box box;
    int64_t x, length; /* the part of a row that steps compute; each leaves its ends wrong */
    struct field u, r;
};

/* The rows that one step works on at a time. */
struct band {
    int64_t y, rows, z;
};

/* Rows of `field` in plane z, from x and y. The tile's own fields are rings of planes. */
static struct mg_rows rows_at(const struct tile *tile, const struct field *field, int64_t x,
                              int64_t y, int64_t z)
{
    if (field == &tile->u || field == &tile->r)
        z = field->stored.low[BOX_Z] + (z - field->stored.low[BOX_Z]) % RING_PLANES;
    return (struct mg_rows){field_at(field, x, y, z), field->row_stride};
}

static struct mg_rows full_rows(const struct tile *tile, const struct field *field,
                                struct band band)
{
    return rows_at(tile, field, tile->x, band.y, band.z);
}

static struct mg_rows box_rows(const struct tile *tile, const struct field *field, struct band band)
{
    return rows_at(tile, field, tile->box.low[BOX_X], band.y, band.z);
}

/* The wavefront moves along y, then on to the next plane. */
static struct band advance(const struct tile *tile, struct band front)
{
    front.y += front.rows;
    if (front.y >= tile->u.stored.high[BOX_Y]) {
        front.y = tile->u.stored.low[BOX_Y];
        front.z++;
    }
    return front;
}

/* The rows that a step has reached, of those within `reach` of the tile. There may be none. */
static struct band band_at(const struct tile *tile, struct band front, enum lag lag, int reach)
{
    const struct box *box = &tile->box;
    struct band band = {.y = MAX(front.y - lag, box->low[BOX_Y] - reach), .z = front.z - lag};
    if (band.z >= box->low[BOX_Z] - reach && band.z < box->high[BOX_Z] + reach)
        band.rows = MAX(MIN(front.y + front.rows - lag, box->high[BOX_Y] + reach) - band.y, 0);
    return band;
}

/* The rows of a large array, if there is one, that a step will need once the wavefront moves. */
static struct mg_rows upcoming(const struct tile *tile, const struct field *field,
                               struct band front, enum lag lag)
{
    struct band band = band_at(tile, advance(tile, front), lag, MG_REACH_FINEST - (int)lag);
    return field && band.rows > 0 ? full_rows(tile, field, band)
                                  : (struct mg_rows){tile->u.values, 0};
}

static void interpolate(const struct tile *tile, struct band band)
{
    static double zeros[MG_STRIDE];
    const struct mg_sweep *sweep = tile->sweep;
    if (band.rows == 0)
        return;
    struct mg_rows coarse[2];
    for (int side = 0; side < 2; side++)
        coarse[side] = rows_at(tile, sweep->coarse_u, tile->x / 2 - 1, (band.y - 1) >> 1,
                               (band.z - 1 + side) >> 1);
    struct mg_rows base = sweep->u ? full_rows(tile, sweep->u, band) : (struct mg_rows){zeros, 0};
    mg_interpolate(full_rows(tile, &tile->u, band), base, coarse, band.y, tile->length, band.rows);
}

static struct mg_operands operands(const struct tile *tile, const struct field *out,
                                   const struct field *base, const struct field *in,
                                   struct band band, struct mg_rows fetched)
{
    struct mg_operands result = {.out = full_rows(tile, out, band).first,
                                 .base = full_rows(tile, base, band),
                                 .upcoming = fetched,
                                 .length = tile->length,
                                 .rows = band.rows};
    for (int i = 0; i < COUNT_OF(result.in); i++)
        result.in[i] = rows_at(tile, in, tile->x, band.y, band.z - 1 + i).first;
    return result;
}

static void find_residual(const struct tile *tile, struct band band, struct mg_rows fetched)
{
    if (band.rows == 0)
        return;
    struct mg_operands rows = operands(tile, &tile->r, tile->sweep->rhs, &tile->u, band, fetched);
    mg_residual(&rows);
}

static void smooth(const struct tile *tile, struct band band, struct mg_rows fetched)
{
    if (band.rows == 0)
        return;
    struct mg_operands rows = operands(tile, &tile->u, &tile->u, &tile->r, band, fetched);
    mg_smooth(&rows, tile->sweep->smoother);
}

/* Computes the coarse rows of this tile that `band` of r completes: j needs up to fine 2j + 2. */
static void project(const struct tile *tile, const struct field *r, struct band band)
{
    struct box coarse = box_halve(tile->box);
    int64_t x = coarse.low[BOX_X], z = (band.z >> 1) - 1;
    int64_t y = MAX((band.y - 1) >> 1, coarse.low[BOX_Y]);
    int64_t rows = MIN((band.y + band.rows - 1) >> 1, coarse.high[BOX_Y]) - y;
    if (rows <= 0 || band.z % 2 != 0 || z < coarse.low[BOX_Z] || z >= coarse.high[BOX_Z])
        return;
    struct mg_rows fine[3];
    for (int i = 0; i < COUNT_OF(fine); i++)
        fine[i] = rows_at(tile, r, 2 * x, 2 * y, 2 * z + i);
    mg_project(rows_at(tile, tile->sweep->coarse_rhs, x, y, z), fine, box_extent(coarse, BOX_X),
               rows);
}

static bool has_residual(const struct mg_sweep *sweep)
{
    return sweep->coarse_rhs || sweep->sum_squares;
}

static void do_correction(const struct tile *tile, struct band front)
{
    const struct mg_sweep *sweep = tile->sweep;
    int reach = has_residual(sweep) ? MG_REACH_FINEST : MG_REACH_COARSE;
    interpolate(tile, band_at(tile, front, LAG_INTERPOLATE, reach));
    find_residual(tile, band_at(tile, front, LAG_RESIDUAL, reach - 1),
                  upcoming(tile, sweep->new_u, front, LAG_SMOOTH));
    smooth(tile, band_at(tile, front, LAG_SMOOTH, reach - 2),
           upcoming(tile, sweep->rhs, front, LAG_RESIDUAL));

    struct band done = band_at(tile, front, LAG_SMOOTH, 0);
    if (done.rows > 0)
        mg_copy(box_rows(tile, sweep->new_u, done), box_rows(tile, &tile->u, done),
                box_extent(tile->box, BOX_X), done.rows);
}

/* A sweep with no correction only copies u into the tile. */
static void load_u(const struct tile *tile, struct band band)
{
    if (band.rows > 0)
        mg_copy(full_rows(tile, &tile->u, band), full_rows(tile, tile->sweep->u, band),
                tile->length, band.rows);
}

static void do_residual(const struct tile *tile, struct band front)
{
    const struct mg_sweep *sweep = tile->sweep;
    struct band band = band_at(tile, front, LAG_NEW_RESIDUAL, 1);
    const struct field *r = sweep->u ? &tile->r : sweep->rhs;
    if (sweep->u)
        find_residual(tile, band, upcoming(tile, sweep->u, front, LAG_INTERPOLATE));
    if (sweep->coarse_rhs)
        project(tile, r, band);

    struct band done = band_at(tile, front, LAG_NEW_RESIDUAL, 0);
    if (sweep->sum_squares && done.rows > 0)
        *sweep->sum_squares +=
            mg_sum_squares(box_rows(tile, r, done), box_extent(tile->box, BOX_X), done.rows);
}

size_t mg_workspace_bytes(void)
{
    size_t plane_bytes = sizeof(double) * MG_STRIDE * (TILE_HEIGHT + 2 * MG_REACH_FINEST);
    return plane_bytes * RING_PLANES * 2;
}

static struct tile make_tile(const struct mg_sweep *sweep, struct box box)
{
    struct box reached = box;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        reached.low[axis] -= MG_REACH_FINEST;
        reached.high[axis] += MG_REACH_FINEST;
    }
    reached.low[BOX_X] &= ~1;
    int64_t length = box_whole_lines(box_extent(reached, BOX_X));
    struct field u = {.values = sweep->workspace,
                      .stored = reached,
                      .row_stride = MG_STRIDE,
                      .plane_stride = MG_STRIDE * box_extent(reached, BOX_Y)};
    struct field r = u;
    r.values += RING_PLANES * u.plane_stride;
    return (struct tile){sweep, box, reached.low[BOX_X], length, u, r};
}

static void sweep_tile(const struct tile *tile)
{
    const struct mg_sweep *sweep = tile->sweep;
    const struct box *reached = &tile->u.stored;
    struct band front = {
        .y = reached->low[BOX_Y], .rows = BAND_POINTS / tile->length, .z = reached->low[BOX_Z]};
    for (; front.z < reached->high[BOX_Z]; front = advance(tile, front)) {
        if (sweep->coarse_u)
            do_correction(tile, front);
        else if (sweep->u)
            load_u(tile, band_at(tile, front, LAG_SMOOTH, 2));
        if (has_residual(sweep))
            do_residual(tile, front);
        exchange_tick(sweep->exchange);
    }
}

void mg_sweep(const struct mg_sweep *sweep, struct box box)
{
    struct box_tiling tiling = box_tiling(box, TILE_WIDTH, TILE_HEIGHT);
    for (int64_t index = 0; index < tiling.count; index++) {
        struct tile tile = make_tile(sweep, box_tile(&tiling, index));
        sweep_tile(&tile);
    }
}
