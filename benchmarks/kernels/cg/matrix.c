/* The matrix is the sum of `order` outer products of random sparse vectors, with weights that fall
 * geometrically from 1 to RCOND, plus (RCOND - shift) times the identity. */
#include "kernels/cg/matrix.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "kernels/numerics/nas_random.h"
#include "suite/point.h"

#define RCOND 0.1

enum { VECTOR_MAX = 32 };

static const struct cg_problem problems[] = {
    [CLASS_S] = {1400, 7, 15, 10, 8.5971775078648},
    [CLASS_W] = {7000, 8, 15, 12, 10.362595087124},
    [CLASS_A] = {14000, 11, 15, 20, 17.130235054029},
    [CLASS_B] = {75000, 13, 75, 60, 22.712745482631},
    [CLASS_C] = {150000, 15, 75, 110, 28.973605592845},
    [CLASS_D] = {1500000, 21, 100, 500, 52.514532105794},
    [CLASS_E] = {9000000, 26, 100, 1500, 77.522164599383},
};

struct random_vector {
    int count;
    int64_t indices[VECTOR_MAX];
    double values[VECTOR_MAX];
};

const struct cg_problem *cg_problem(int problem_class)
{
    return &problems[problem_class];
}

double cg_matrix_entries(const struct cg_problem *problem, int ranks)
{
    int triangle = (problem->nonzeros + 1) * (problem->nonzeros + 2) / 2;
    return (double)problem->order * (triangle + 1) / ranks;
}

/* The position of an index; `count` if it is not there. */
static int find_index(const struct random_vector *vector, int64_t index)
{
    int at = 0;
    while (at < vector->count && vector->indices[at] != index)
        at++;
    return at;
}

static void set_entry(struct random_vector *vector, int at, int64_t index, double value)
{
    vector->indices[at] = index;
    vector->values[at] = value;
    vector->count = MAX(vector->count, at + 1);
}

/* Some random numbers are rejected, so no rank can skip ahead: each generates every vector. */
static void draw_vector(const struct cg_problem *problem, int64_t number, uint64_t *state,
                        struct random_vector *vector)
{
    double range = (double)(INT64_C(1) << (64 - __builtin_clzll((uint64_t)problem->order - 1)));
    vector->count = 0;
    while (vector->count < problem->nonzeros) {
        double value = nas_random_next(state);
        int64_t index = (int64_t)(range * nas_random_next(state));
        if (index < problem->order && find_index(vector, index) == vector->count)
            set_entry(vector, vector->count, index, value);
    }
    set_entry(vector, find_index(vector, number), number, 0.5);
}

static void add_entry(struct sparse_list *lists, const struct cg_layout *layout,
                      struct cg_index row, struct cg_index column, double value)
{
    struct sparse_list *list = &lists[cg_layout_stage(layout, row, column)];
    /* A product touches every column between those that it uses. With a peer's index as the column
     * they all lie in the stage's own chunks, away from any that is travelling. */
    if (column.chunk < 0 && row.chunk >= 0)
        sparse_add(list, column.local, row.local, value);
    else /* The diagonal is its own mirror image, so it is applied twice. */
        sparse_add(list, row.local, column.local, row.local == column.local ? value / 2 : value);
}

static void add_outer_product(struct sparse_list *lists, const struct cg_layout *layout,
                              const struct random_vector *vector, double weight)
{
    struct cg_index located[VECTOR_MAX];
    double values[VECTOR_MAX];
    int count = 0;
    for (int i = 0; i < vector->count; i++)
        if (cg_layout_locate(layout, vector->indices[i], &located[count]))
            values[count++] = vector->values[i];
    for (int i = 0; i < count; i++)
        for (int j = 0; j < count; j++)
            if (cg_layout_holds(layout, located[i], located[j]))
                add_entry(lists, layout, located[i], located[j], values[i] * (weight * values[j]));
}

/* Narrow strips stay in the nearest caches, but each must leave a row enough entries to pay for
 * fetching that row's x and y. */
static int strip_columns(const struct cg_problem *problem)
{
    const int narrowest = 4096, row_entries = 8;
    int64_t gap = problem->order / ((int64_t)problem->nonzeros * (problem->nonzeros + 1));
    return (int)MIN(MAX(row_entries * gap, narrowest), SPARSE_STRIP_MAX);
}

struct sparse **cg_matrix_create(const struct cg_problem *problem, const struct cg_layout *layout)
{
    struct sparse_list *lists = memory_new((size_t)layout->stages, sizeof *lists);
    uint64_t state = NAS_SEED;
    nas_random_next(&state); /* NPB discards the first number */
    double weight = 1, ratio = pow(RCOND, 1 / (double)problem->order);
    for (int64_t number = 0; number < problem->order; number++) {
        struct random_vector vector;
        draw_vector(problem, number, &state, &vector);
        add_outer_product(lists, layout, &vector, weight);
        weight *= ratio;

        struct cg_index located;
        if (cg_layout_locate(layout, number, &located) && cg_layout_holds(layout, located, located))
            add_entry(lists, layout, located, located, RCOND - problem->shift);
    }

    struct sparse **stages = memory_new((size_t)layout->stages, sizeof(struct sparse *));
    for (int stage = 0; stage < layout->stages; stage++)
        stages[stage] = sparse_create(&lists[stage], strip_columns(problem));
    free(lists);
    return stages;
}

void cg_matrix_free(struct sparse **stages, const struct cg_layout *layout)
{
    for (int stage = 0; stage < layout->stages; stage++)
        sparse_free(stages[stage]);
    free((void *)stages);
}
