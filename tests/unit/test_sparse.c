/* The sparse products against plain loops, and CG's division of its matrix. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "kernels/cg/matrix.h"
#include "suite/point.h"

static int ticks;

/* Takes the index of the library's, so that no MPI is needed. */
void exchange_tick(struct exchange *exchange)
{
    (void)exchange;
    ticks++;
}

/* Small whole numbers, so that every order of summing gives the same result. */
static void check_product(int rows, int columns, int entries, int strip_columns, bool mirrored)
{
    uint64_t state = (uint64_t)rows + (uint64_t)entries;
    size_t order = (size_t)MAX(rows, columns);
    double *x = memory_new(order, sizeof *x), *y = memory_new(order, sizeof *y);
    double *expected = memory_new(order, sizeof *expected);
    for (size_t i = 0; i < order; i++) {
        x[i] = 1 + (double)random_below(&state, 99);
        y[i] = expected[i] = (double)i;
    }
    struct sparse_list list = {0};
    for (int i = 0; i < entries; i++) {
        int32_t row = (int32_t)random_below(&state, (uint64_t)rows);
        int32_t column = (int32_t)random_below(&state, (uint64_t)columns);
        double value = 1 + (double)random_below(&state, 9);
        sparse_add(&list, row, column, value);
        expected[row] += value * x[column];
        expected[column] += mirrored ? value * x[row] : 0;
    }
    struct sparse *matrix = sparse_create(&list, strip_columns);
    ticks = 0;
    (mirrored ? sparse_multiply_mirrored : sparse_multiply)(matrix, x, y, NULL);
    assert_memory_equal(y, expected, order * sizeof *y);
    assert_true(ticks >= sparse_count(matrix) / (2 * (int64_t)SPARSE_STRIP_MAX));
    sparse_free(matrix);
    free(x);
    free(y);
    free(expected);
}

static void products_equal_plain_loops(void **unused)
{
    (void)unused;
    static const int cases[][4] = {
        /* rows, columns, entries, strip */
        {5, 5, 0, 4},
        {1, 1, 3, 1},
        {7, 9, 200, 4},
        {3000, 3000, 90000, 1024},
        {200000, 70000, 300, SPARSE_STRIP_MAX}, /* rows too far apart for one tile */
        {1, 40000, 500000, SPARSE_STRIP_MAX},   /* a row that fills a strip */
        {100000, 1, 50000, SPARSE_STRIP_MAX},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        for (int mirrored = 0; mirrored < 2; mirrored++)
            check_product(cases[i][0], cases[i][1], cases[i][2], cases[i][3], mirrored);
}

static void repeated_entries_count_once(void **unused)
{
    (void)unused;
    struct sparse_list list = {0};
    for (int i = 0; i < 1000; i++)
        sparse_add(&list, i % 5, i % 7, 1);
    struct sparse *matrix = sparse_create(&list, 2);
    assert_int_equal(sparse_count(matrix), 35);
    sparse_free(matrix);
}

/* A peer's chunk is used only after it has come and before its products leave. */
static void check_stage(const struct cg_layout *layout, struct cg_index index, int stage)
{
    assert_in_range(stage, 0, layout->stages - 1);
    assert_in_range(index.local, 0, layout->local_count - 1);
    if (index.chunk >= 0)
        assert_in_range(stage, index.chunk + 1, layout->chunks + index.chunk);
}

static void count_held(const struct cg_layout *layout, int *holders)
{
    int order = (int)layout->order;
    for (int i = 0; i < order; i++) {
        struct cg_index row, column;
        if (!cg_layout_locate(layout, i, &row))
            continue;
        for (int j = 0; j < order; j++) {
            if (!cg_layout_locate(layout, j, &column) || !cg_layout_holds(layout, row, column))
                continue;
            holders[MIN(i, j) * order + MAX(i, j)]++;
            check_stage(layout, row, cg_layout_stage(layout, row, column));
            check_stage(layout, column, cg_layout_stage(layout, row, column));
        }
    }
}

static void one_rank_holds_each_entry_and_uses_it_in_time(void **unused)
{
    (void)unused;
    enum { ORDER = 53 };
    for (int ranks = 1; ranks <= ORDER; ranks++) {
        int holders[ORDER * ORDER] = {0};
        for (int rank = 0; rank < ranks; rank++) {
            struct cg_layout layout = cg_layout_create(ORDER, rank, ranks, 1 + ranks % 5);
            count_held(&layout, holders);
        }
        for (int i = 0; i < ORDER; i++)
            for (int j = i; j < ORDER; j++)
                assert_int_equal(holders[i * ORDER + j], 1);
    }
}

static void peers_grow_as_the_root_of_the_ranks(void **unused)
{
    (void)unused;
    int64_t order = cg_problem(CLASS_E)->order;
    assert_int_equal(cg_layout_create(order, 0, 4096, 2).peers, 89);
    assert_int_equal(cg_layout_create(order, 0, 4099, 2).peers, 89); /* a prime */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_equal_plain_loops),
        cmocka_unit_test(repeated_entries_count_once),
        cmocka_unit_test(one_rank_holds_each_entry_and_uses_it_in_time),
        cmocka_unit_test(peers_grow_as_the_root_of_the_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
