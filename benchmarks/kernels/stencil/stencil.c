/* Jacobi steps on a periodic grid. A halo of width h is exchanged once every h steps; between
 * exchanges each rank also updates the part of its halo that later steps read. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/grid/halo.h"
#include "kernels/stencil/solution.h"

/* In either dimension a class has about as many points. */
static const struct stencil_class {
    int64_t edge_2d, edge_3d;
} classes[] = {
    [CLASS_S] = {192, 32},     [CLASS_W] = {1536, 128},  [CLASS_A] = {4096, 256},
    [CLASS_B] = {7680, 384},   [CLASS_C] = {11520, 512}, [CLASS_D] = {32768, 1024},
    [CLASS_E] = {92160, 2048},
};

struct stencil {
    const struct kernel_context *context;
    const struct stencil_shape *shape;
    struct grid grid;
    struct box block;
    int64_t steps, halo_width;
    bool nontemporal;
    struct halo u[2]; /* step s reads u[s % 2] and writes the other */
    struct stencil_solution solution;
};

static void step_box(const struct stencil *stencil, int64_t step, struct box box)
{
    stencil_step(stencil->shape, &stencil->u[(step + 1) % 2].field, &stencil->u[step % 2].field,
                 box, stencil->nontemporal, stencil->context->exchange);
}

/* What step i of `count` must update for the last of them to be right on the block. */
static struct box region(const struct stencil *stencil, int64_t i, int64_t count)
{
    return grid_grow(&stencil->grid, stencil->block, count - 1 - i);
}

/* The part of that which is updated while the halo travels. It keeps clear of the points being
 * sent, and shrinks with each step, which leaves intact what the rest of the step before reads. */
static struct box early_part(const struct stencil *stencil, int64_t i, int64_t count)
{
    if (!exchange_overlaps(stencil->context->exchange))
        return (struct box){0};
    return grid_interior(&stencil->grid, stencil->block, region(stencil, i, count),
                         stencil->halo_width + i, BOX_LINE - 1);
}

/* One exchange, and the `count` steps from `first` on that it allows. */
static void advance(struct stencil *stencil, int64_t first, int64_t count)
{
    halo_start(&stencil->u[first % 2]);
    for (int64_t i = 0; i < count; i++)
        step_box(stencil, first + i, early_part(stencil, i, count));
    halo_finish(&stencil->u[first % 2]);

    for (int64_t i = 0; i < count; i++) {
        struct box slabs[BOX_SIDES];
        int slab_count = box_shell(region(stencil, i, count), early_part(stencil, i, count), slabs);
        for (int slab = 0; slab < slab_count; slab++)
            step_box(stencil, first + i, slabs[slab]);
    }
}

static void run(void *state)
{
    struct stencil *stencil = state;
    for (int64_t step = 0; step < stencil->steps; step += stencil->halo_width)
        advance(stencil, step, MIN(stencil->halo_width, stencil->steps - step));
}

static void reset(void *state)
{
    struct stencil *stencil = state;
    for (int i = 0; i < COUNT_OF(stencil->u); i++)
        halo_clear(&stencil->u[i]);
    stencil_solution_start(&stencil->solution, &stencil->u[0].field);
}

static bool verify(void *state)
{
    const struct stencil *stencil = state;
    const struct field *last = &stencil->u[stencil->steps % 2].field;
    int64_t errors = stencil_solution_errors(&stencil->solution, last, stencil->steps);
    return errors == 0 || error_fail(stencil->context->error,
                                     "%" PRId64 " points of rank %d differ from the exact solution",
                                     errors, stencil->context->team->rank);
}

/* An addition for each point of the stencil and a multiplication for each weight. Updates of the
 * halo do not count. */
static double operations(const void *state)
{
    const struct stencil *stencil = state;
    const struct stencil_shape *shape = stencil->shape;
    double count = shape->points + (shape->diagonals ? shape->dimensions + 1 : 2);
    for (int axis = 0; axis < BOX_AXES; axis++)
        count *= (double)stencil->grid.finest[axis];
    return count * (double)stencil->steps;
}

static void destroy(void *state)
{
    struct stencil *stencil = state;
    for (int i = 0; i < COUNT_OF(stencil->u); i++)
        halo_free(&stencil->u[i]);
    stencil_solution_free(&stencil->solution);
    free(stencil);
}

static struct grid divide(const struct kernel_context *context, int dimensions)
{
    const struct point *point = context->point;
    int64_t edge = point->grid;
    if (edge < 0) {
        const struct stencil_class *class = &classes[point->problem_class];
        edge = dimensions == 2 ? class->edge_2d : class->edge_3d;
    }
    return grid_divide(dimensions, context->team->size, edge, point->scaling == SCALING_WEAK);
}

static bool can_run(const struct kernel_context *context, const struct grid *grid)
{
    int64_t width = context->point->halo;
    if (width > grid->finest[BOX_X])
        return error_skip(context->error,
                          "a halo of %" PRId64 " is wider than the grid of %" PRId64 " points",
                          width, grid->finest[BOX_X]);
    return halo_check_grid(context, grid) &&
           team_fits(context->team, 2 * grid_field_bytes(grid, context->team->rank, width),
                     context->error);
}

static void *create(const struct kernel_context *context)
{
    const struct point *point = context->point;
    const struct stencil_shape *shape = stencil_shape(point->shape);
    struct grid grid = divide(context, shape->dimensions);
    if (!can_run(context, &grid))
        return NULL;

    struct stencil *stencil = memory_new(1, sizeof *stencil);
    *stencil = (struct stencil){
        .context = context,
        .shape = shape,
        .grid = grid,
        .block = grid_block(&grid, context->team->rank),
        .steps = point->steps,
        .halo_width = point->halo,
    };
    /* From the second step on, even a stencil without diagonals depends on the halo's corners. */
    struct grid_need need = {point->halo, .faces_only = !shape->diagonals && point->halo == 1};
    for (int i = 0; i < COUNT_OF(stencil->u); i++) {
        if (!halo_create(&stencil->u[i], context, &grid, need)) {
            destroy(stencil);
            return NULL;
        }
    }
    stencil->nontemporal = 2 * stencil->u[0].size_bytes > team_cache_share_bytes(context->team);
    stencil->solution = stencil_solution(shape, &grid, stencil->block, stencil->steps);
    return stencil;
}

/* --grid takes the place of --class. */
static bool means(const struct point *point, enum axis axis)
{
    if (axis == AXIS_CLASS)
        return !point_asks(point, AXIS_GRID);
    return kernel_means(point, axis);
}

static const struct kernel kernel = {.create = create,
                                     .reset = reset,
                                     .run = run,
                                     .verify = verify,
                                     .operations = operations,
                                     .destroy = destroy};

const struct benchmark stencil_benchmark = {
    .name = "stencil",
    .summary = "a 2-D or 3-D stencil, with the interior updated while the halos travel",
    .min_ranks = 1,
    .axes =
        {
            AXES_OF_KERNEL("A", "pscw", "fused"),
            AXES_OF_STRIDED_KERNEL,
            [AXIS_SHAPE] = {.defaults = "3d7", .names = stencil_shape_name},
            [AXIS_SCALING] = {.defaults = "strong"},
            [AXIS_GRID] = {.defaults = ""},
            [AXIS_HALO] = {.defaults = "1"},
            [AXIS_STEPS] = {.defaults = "20"},
        },
    .means = means,
    KERNEL_DRIVER(kernel),
};
