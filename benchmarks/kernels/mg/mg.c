/* NAS MG: V-cycles of multigrid on a periodic cube. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/grid/halo.h"
#include "kernels/mg/charges.h"
#include "kernels/mg/sweep.h"

static const struct mg_smoother smoother_a = {-3.0 / 8, 1.0 / 32, -1.0 / 64};
static const struct mg_smoother smoother_b = {-3.0 / 17, 1.0 / 33, -1.0 / 61};

static const struct mg_class {
    int levels; /* the grid has 2^levels points along each edge */
    int iterations;
    const struct mg_smoother *smoother;
    double norm;
} classes[] = {
    [CLASS_S] = {5, 4, &smoother_a, 0.5307707005734e-04},
    [CLASS_W] = {7, 4, &smoother_a, 0.6467329375339e-05},
    [CLASS_A] = {8, 4, &smoother_a, 0.2433365309069e-05},
    [CLASS_B] = {8, 20, &smoother_b, 0.1800564401355e-05},
    [CLASS_C] = {9, 20, &smoother_b, 0.5706732285740e-06},
    [CLASS_D] = {10, 50, &smoother_b, 0.1583275060440e-09},
    [CLASS_E] = {11, 50, &smoother_b, 0.5630442584711e-10},
};

enum { LEVELS_MAX = 11 };

/* A grid below the finest. Its points stay with the ranks that own them on the finest, so on the
 * coarsest grids most ranks have none, and take no part. */
struct level {
    struct grid grid;
    struct halo rhs, u;
};

struct mg {
    const struct kernel_context *context;
    const struct mg_class *class;
    struct grid grid;
    struct field v;
    struct halo u[2]; /* each iteration reads one and writes the other */
    /* Level k has 2^k points along each edge. Level 0 holds only a correction of zero. */
    struct level levels[LEVELS_MAX];
    double *workspace;
    double first_norm, norm;
};

/* Sweeps this rank's block of a grid, once the halos that the sweep reads have been exchanged.
 * Where the exchange overlaps, the points that need none of them are swept while they travel. */
static void sweep_block(const struct mg *mg, const struct grid *grid, struct mg_sweep sweep,
                        struct halo *first, struct halo *second)
{
    sweep.smoother = mg->class->smoother;
    sweep.workspace = mg->workspace;
    sweep.exchange = mg->context->exchange;
    struct box block = grid_block(grid, mg->context->team->rank), interior = {0};

    if (first)
        halo_start(first);
    if (second)
        halo_start(second);
    if (exchange_may_hide(sweep.exchange)) {
        /* The coarse points that a sweep reads lie up to two points beyond its reach. */
        int margin = (sweep.u ? MG_REACH_FINEST : MG_REACH_COARSE) + 2;
        interior = grid_interior(grid, block, block, margin, MG_MARGIN_X - margin);
        mg_sweep(&sweep, interior);
    }
    if (first)
        halo_finish(first);
    if (second)
        halo_finish(second);

    struct box slabs[BOX_SIDES];
    int count = box_shell(block, interior, slabs);
    for (int i = 0; i < count; i++)
        mg_sweep(&sweep, slabs[i]);
}

/* From the projected residual on the level below the finest, finds the correction there. */
static void solve_coarse(struct mg *mg)
{
    struct level *levels = mg->levels;
    int top = mg->class->levels - 1;
    for (int k = top; k > 1; k--) {
        struct mg_sweep down = {.rhs = &levels[k].rhs.field,
                                .coarse_rhs = &levels[k - 1].rhs.field};
        sweep_block(mg, &levels[k].grid, down, &levels[k].rhs, NULL);
    }
    for (int k = 1; k <= top; k++) {
        struct mg_sweep up = {.rhs = &levels[k].rhs.field,
                              .coarse_u = &levels[k - 1].u.field,
                              .new_u = &levels[k].u.field};
        sweep_block(mg, &levels[k].grid, up, k == 1 ? &levels[1].rhs : &levels[k - 1].u, NULL);
    }
}

static double points(const struct mg *mg)
{
    return ldexp(1, 3 * mg->class->levels);
}

static double norm(const struct mg *mg, double sum_squares)
{
    return sqrt(exchange_sum(mg->context->exchange, sum_squares) / points(mg));
}

/* NPB's timed section: a residual and its norm; V-cycles, each with a residual; the last norm. */
static void run(void *state)
{
    struct mg *mg = state;
    struct level *below = &mg->levels[mg->class->levels - 1];
    double sum_squares = 0;
    struct mg_sweep sweep = {.rhs = &mg->v,
                             .u = &mg->u[0].field,
                             .coarse_rhs = &below->rhs.field,
                             .sum_squares = &sum_squares};
    sweep_block(mg, &mg->grid, sweep, &mg->u[0], NULL);
    mg->first_norm = norm(mg, sum_squares);

    sum_squares = 0;
    for (int iteration = 0; iteration < mg->class->iterations; iteration++) {
        solve_coarse(mg);
        bool last = iteration == mg->class->iterations - 1;
        struct halo *u = &mg->u[iteration % 2];
        sweep = (struct mg_sweep){.rhs = &mg->v,
                                  .u = &u->field,
                                  .coarse_u = &below->u.field,
                                  .new_u = &mg->u[(iteration + 1) % 2].field,
                                  .coarse_rhs = last ? NULL : &below->rhs.field,
                                  .sum_squares = last ? &sum_squares : NULL};
        /* The first residual has exchanged the halo of the first u. */
        sweep_block(mg, &mg->grid, sweep, &below->u, iteration > 0 ? u : NULL);
    }
    mg->norm = norm(mg, sum_squares);
}

static void reset(void *state)
{
    struct mg *mg = state;
    for (int i = 0; i < COUNT_OF(mg->u); i++)
        halo_clear(&mg->u[i]);
    for (int k = 1; k < mg->class->levels; k++) {
        halo_clear(&mg->levels[k].rhs);
        halo_clear(&mg->levels[k].u);
    }
    mg->first_norm = mg->norm = NAN;
}

static bool verify(void *state)
{
    const struct mg *mg = state;
    const double tolerance = 1e-8, first_norm = sqrt(2 * MG_CHARGES / points(mg));
    if (!kernel_close(mg->first_norm, first_norm, tolerance))
        return error_fail(mg->context->error, "the first residual's norm is %.13e, not %.13e",
                          mg->first_norm, first_norm);
    return kernel_close(mg->norm, mg->class->norm, tolerance) ||
           error_fail(mg->context->error, "the residual's norm is %.13e, not %.13e", mg->norm,
                      mg->class->norm);
}

static double operations(const void *state)
{
    const struct mg *mg = state;
    return 58.0 * mg->class->iterations * points(mg);
}

static void destroy(void *state)
{
    struct mg *mg = state;
    for (int i = 0; i < COUNT_OF(mg->u); i++)
        halo_free(&mg->u[i]);
    for (int k = 0; k < mg->class->levels; k++) {
        halo_free(&mg->levels[k].rhs);
        halo_free(&mg->levels[k].u);
    }
    free(mg->v.values);
    free(mg->workspace);
    free(mg);
}

static bool create_halos(struct mg *mg)
{
    for (int i = 0; i < COUNT_OF(mg->u); i++)
        if (!halo_create(&mg->u[i], mg->context, &mg->grid,
                         (struct grid_need){.width = MG_REACH_FINEST}))
            return false;

    struct grid grid = mg->grid;
    for (int k = mg->class->levels - 1; k >= 0; k--) {
        struct level *level = &mg->levels[k];
        int finer_reach = grid.halvings == 0 ? MG_REACH_FINEST : MG_REACH_COARSE;
        struct grid_need rhs_need = {.width = MG_REACH_COARSE - 1};
        struct grid_need u_need = {.width = finer_reach / 2 + 1, .for_finer = true};
        level->grid = grid = grid_halve(grid);
        if (!halo_create(&level->u, mg->context, &grid, u_need) ||
            (k > 0 && !halo_create(&level->rhs, mg->context, &grid, rhs_need)))
            return false;
    }
    return true;
}

static void *create(const struct kernel_context *context)
{
    const struct mg_class *class = &classes[context->point->problem_class];
    const struct team *team = context->team;
    struct grid grid = grid_divide(3, team->size, (int64_t)1 << class->levels, false);
    double field_bytes = grid_field_bytes(&grid, team->rank, MG_REACH_FINEST);
    /* Three fields on the finest grid; two on each of the others, which add up to a seventh. */
    double bytes = (3 + 2.0 / 7) * field_bytes + (double)mg_workspace_bytes();
    if (!halo_check_grid(context, &grid) || !team_fits(team, bytes, context->error))
        return NULL;

    struct mg *mg = memory_new(1, sizeof *mg);
    *mg = (struct mg){.context = context, .class = class, .grid = grid};
    if (!create_halos(mg)) {
        destroy(mg);
        return NULL;
    }
    mg->workspace = memory_array(mg_workspace_bytes());
    mg->v = grid_field(&grid, team->rank, MG_REACH_FINEST);
    mg->v.values = memory_array((size_t)field_bytes);
    mg_place_charges(team, &grid, &mg->v);
    return mg;
}

static const struct kernel kernel = {.create = create,
                                     .reset = reset,
                                     .run = run,
                                     .verify = verify,
                                     .operations = operations,
                                     .destroy = destroy};

const struct benchmark mg_benchmark = {
    .name = "mg",
    .summary = "NAS MG: multigrid, with halos from whole faces down to single points",
    .min_ranks = 1,
    .axes = {AXES_OF_KERNEL("A", "pscw", "fused"), AXES_OF_STRIDED_KERNEL},
    .means = kernel_means,
    KERNEL_DRIVER(kernel),
};
