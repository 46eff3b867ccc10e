/* NAS CG: the smallest eigenvalue of a random sparse matrix, by inverse iteration, each step of
 * which is 25 conjugate-gradient iterations. layout.h says who holds what. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/cg/matrix.h"
#include "kernels/driver/kernel.h"

enum { INNER_ITERATIONS = 25 };

#define TOLERANCE 1e-10

struct cg {
    const struct cg_problem *problem;
    struct cg_layout layout;
    struct exchange *exchange;
    struct error *error;
    struct sparse **stages;
    struct exchange_plan **expand, **fold; /* by chunk: p to the peers, their sums back */
    /* One exchange array holds these local vectors: p, q = A p, and the peers' parts of q. */
    double *p, *q, *partial_sums;
    double *x, *z, *r; /* this rank's piece only */
    double zeta;
    int unsolved; /* steps that left too large a residual */
};

static size_t bytes_of(int64_t count)
{
    return (size_t)count * sizeof(double);
}

VECTOR_CLONES static double dot(const double *a, const double *b, int count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* to = a + factor * b; `to` may be either. */
VECTOR_CLONES static void axpy(double *to, const double *a, double factor, const double *b,
                               int count)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        to[i] = a[i] + factor * b[i];
}

/* z += alpha p and r -= alpha q in one sweep. Returns this rank's part of r.r. */
VECTOR_CLONES static double update_solution(const struct cg *cg, double alpha)
{
    const double *p = cg->p, *q = cg->q;
    double *z = cg->z, *r = cg->r, sum = 0;
    int count = cg->layout.own_count;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < count; i++) {
        z[i] += alpha * p[i];
        r[i] -= alpha * q[i];
        sum += r[i] * r[i];
    }
    return sum;
}

/* Runs one stage beside a transfer, or alone if there is none. */
static void run_stage(struct cg *cg, int stage, struct exchange_plan *plan)
{
    if (plan)
        exchange_start(plan);
    sparse_multiply_mirrored(cg->stages[stage], cg->p, cg->q, cg->exchange);
    if (plan)
        exchange_finish(plan);
}

static void add_partial_sums(struct cg *cg, int chunk)
{
    const struct cg_layout *layout = &cg->layout;
    struct span span = cg_layout_chunk(layout, layout->rank, chunk);
    double *q = cg->q + span.first;
    for (int peer = 0; peer < layout->peers; peer++)
        axpy(q, q, 1, cg->partial_sums + cg_layout_local(layout, peer, chunk), (int)span.count);
}

/* q = A p */
static void multiply(struct cg *cg)
{
    int chunks = cg->layout.chunks;
    memset(cg->q, 0, bytes_of(cg->layout.local_count));
    for (int chunk = 0; chunk < chunks; chunk++)
        run_stage(cg, chunk, cg->expand[chunk]);
    run_stage(cg, chunks, NULL);
    for (int chunk = 0; chunk < chunks; chunk++) {
        run_stage(cg, chunks + 1 + chunk, cg->fold[chunk]);
        add_partial_sums(cg, chunk);
    }
}

/* Solves A z = x, and returns the residual, computed afresh, relative to x. */
static double solve(struct cg *cg)
{
    int count = cg->layout.own_count;
    memset(cg->z, 0, bytes_of(count));
    memcpy(cg->r, cg->x, bytes_of(count));
    memcpy(cg->p, cg->x, bytes_of(count));
    double first_rho = exchange_sum(cg->exchange, dot(cg->r, cg->r, count)), rho = first_rho;
    for (int iteration = 0; iteration < INNER_ITERATIONS; iteration++) {
        multiply(cg);
        double alpha = rho / exchange_sum(cg->exchange, dot(cg->p, cg->q, count));
        double next_rho = exchange_sum(cg->exchange, update_solution(cg, alpha));
        axpy(cg->p, cg->r, next_rho / rho, cg->p, count);
        rho = next_rho;
    }
    memcpy(cg->p, cg->z, bytes_of(count));
    multiply(cg);
    axpy(cg->r, cg->x, -1, cg->q, count);
    return sqrt(exchange_sum(cg->exchange, dot(cg->r, cg->r, count)) / first_rho);
}

static void step(struct cg *cg)
{
    /* Inverse iteration corrects early errors, so zeta alone would not show a bad transfer. */
    if (!(solve(cg) <= TOLERANCE))
        cg->unsolved++;
    int count = cg->layout.own_count;
    double sums[] = {dot(cg->x, cg->z, count), dot(cg->z, cg->z, count)};
    exchange_allreduce(cg->exchange, sums, COUNT_OF(sums), MPI_DOUBLE, MPI_SUM);
    cg->zeta = cg->problem->shift + 1 / sums[0];
    double scale = 1 / sqrt(sums[1]);
    for (int i = 0; i < count; i++)
        cg->x[i] = scale * cg->z[i];
}

static void cg_run(void *state)
{
    struct cg *cg = state;
    for (int iteration = 0; iteration < cg->problem->iterations; iteration++)
        step(cg);
}

static void cg_reset(void *state)
{
    struct cg *cg = state;
    memset(cg->p, 0, bytes_of(3 * (int64_t)cg->layout.local_count));
    for (int i = 0; i < cg->layout.own_count; i++)
        cg->x[i] = 1;
    cg->zeta = NAN;
    cg->unsolved = 0;
}

static bool cg_verify(void *state)
{
    const struct cg *cg = state;
    if (!kernel_close(cg->zeta, cg->problem->zeta, TOLERANCE))
        return error_fail(cg->error, "zeta is %.13g, not %.13g", cg->zeta, cg->problem->zeta);
    if (cg->unsolved)
        return error_fail(cg->error, "%d of %d solves left too large a residual", cg->unsolved,
                          cg->problem->iterations);
    return true;
}

static double cg_operations(const void *state)
{
    const struct cg_problem *problem = ((const struct cg *)state)->problem;
    double row = problem->nonzeros * (problem->nonzeros + 1);
    return 2 * problem->iterations * (double)problem->order *
           (3 + row + INNER_ITERATIONS * (5 + row) + 3);
}

static void plan_chunk(struct cg *cg, int chunk)
{
    const struct cg_layout *layout = &cg->layout;
    struct exchange_plan *expand = cg->expand[chunk] = exchange_plan(cg->exchange, cg->p, RMA_PUT);
    struct exchange_plan *fold = cg->fold[chunk] = exchange_plan(cg->exchange, cg->p, RMA_PUT);
    struct span own = cg_layout_chunk(layout, layout->rank, chunk);
    for (int peer = 0; peer < layout->peers; peer++) {
        int32_t local = cg_layout_local(layout, peer, chunk);
        int source = cg_layout_source(layout, peer);
        exchange_add(expand, cg->p + own.first, bytes_of(own.count),
                     cg_layout_destination(layout, peer), bytes_of(local));
        exchange_add(fold, cg->q + local, bytes_of(cg_layout_chunk(layout, source, chunk).count),
                     source, bytes_of(cg->partial_sums + local - cg->p));
    }
    exchange_commit(expand);
    exchange_commit(fold);
}

static int chunks_for(const struct kernel_context *context, int64_t order)
{
    /* Below this, a second round of messages costs more than it hides. */
    const size_t worthwhile_bytes = 256 * KIB;
    if (!exchange_overlaps(context->exchange))
        return 1;
    if (context->point->chunks > 0)
        return (int)context->point->chunks;
    struct cg_layout whole = cg_layout_create(order, 0, context->team->size, 1);
    return bytes_of(whole.local_count - whole.own_capacity) < worthwhile_bytes ? 1 : 2;
}

static void *cg_create(const struct kernel_context *context)
{
    const struct cg_problem *problem = cg_problem(context->point->problem_class);
    const struct team *team = context->team;
    if (team->size > problem->order) {
        error_skip(context->error, "the matrix has only %lld rows", (long long)problem->order);
        return NULL;
    }
    int chunks = chunks_for(context, problem->order);
    struct cg_layout layout = cg_layout_create(problem->order, team->rank, team->size, chunks);
    size_t local_bytes = bytes_of(layout.local_count);
    double matrix_bytes = SPARSE_BUILD_BYTES * cg_matrix_entries(problem, team->size);
    if (!team_fits(team, matrix_bytes + 6 * (double)local_bytes, context->error))
        return NULL;
    double *array = exchange_array(context->exchange, 3 * local_bytes);
    if (!array)
        return NULL;

    struct cg *cg = memory_new(1, sizeof *cg);
    *cg = (struct cg){
        .problem = problem,
        .layout = layout,
        .exchange = context->exchange,
        .error = context->error,
        .stages = cg_matrix_create(problem, &layout),
        .expand = memory_new((size_t)layout.chunks, sizeof(struct exchange_plan *)),
        .fold = memory_new((size_t)layout.chunks, sizeof(struct exchange_plan *)),
        .p = array,
        .q = array + layout.local_count,
        .partial_sums = array + 2 * (size_t)layout.local_count,
        .x = memory_array(bytes_of(layout.own_count)),
        .z = memory_array(bytes_of(layout.own_count)),
        .r = memory_array(bytes_of(layout.own_count)),
    };
    for (int chunk = 0; chunk < layout.chunks; chunk++)
        plan_chunk(cg, chunk);
    return cg;
}

static void cg_destroy(void *state)
{
    struct cg *cg = state;
    cg_matrix_free(cg->stages, &cg->layout);
    free((void *)cg->expand);
    free((void *)cg->fold);
    free(cg->x);
    free(cg->z);
    free(cg->r);
    free(cg);
}

static const struct kernel kernel = {
    .create = cg_create,
    .reset = cg_reset,
    .run = cg_run,
    .verify = cg_verify,
    .operations = cg_operations,
    .destroy = cg_destroy,
};

const struct benchmark cg_benchmark = {
    .name = "cg",
    .summary = "NAS CG: conjugate gradients on a random sparse matrix",
    .min_ranks = 1,
    .axes = {AXES_OF_KERNEL("A", "pscw", "fused"), [AXIS_CHUNKS] = {.defaults = ""}},
    .means = kernel_means,
    KERNEL_DRIVER(kernel),
};
