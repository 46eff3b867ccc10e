/* Partitions and the NAS generator. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "kernels/numerics/nas_random.h"
#include "kernels/numerics/partition.h"

static void spans_tile_the_items_and_know_their_owner(void **state)
{
    (void)state;
    const int64_t sizes[] = {0, 1, 5, 64, 1000, (int64_t)1 << 40};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        for (int parts = 1; parts <= 9; parts++) {
            int64_t next = 0;
            for (int part = 0; part < parts; part++) {
                struct span span = partition_span(sizes[i], parts, part);
                assert_int_equal(span.first, next);
                assert_in_range(span.count, sizes[i] / parts, (sizes[i] + parts - 1) / parts);
                next += span.count;
                if (span.count == 0)
                    continue;
                assert_int_equal(partition_owner(sizes[i], parts, span.first), part);
                assert_int_equal(partition_owner(sizes[i], parts, next - 1), part);
            }
            assert_int_equal(next, sizes[i]);
        }
    }
}

static void grids_are_near_cubes(void **state)
{
    (void)state;
    const struct {
        int ranks, dimensions, extents[3];
    } cases[] = {{1, 3, {1, 1, 1}},  {7, 2, {7, 1}},     {12, 2, {4, 3}},        {8, 3, {2, 2, 2}},
                 {20, 3, {5, 2, 2}}, {72, 3, {6, 4, 3}}, {1000, 3, {10, 10, 10}}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int extents[3] = {0};
        partition_grid(cases[i].ranks, cases[i].dimensions, extents);
        assert_memory_equal(extents, cases[i].extents, sizeof extents);
    }
}

static void skipping_and_filling_equal_drawing(void **state)
{
    (void)state;
    double filled[100];
    for (int count = 0; count <= COUNT_OF(filled); count++) {
        uint64_t drawn = NAS_SEED, bulk = NAS_SEED;
        nas_random_fill(&bulk, filled, count);
        for (int i = 0; i < count; i++)
            assert_true(filled[i] == nas_random_next(&drawn));
        assert_int_equal(bulk, drawn);
        assert_int_equal(nas_random_skip(NAS_SEED, count), drawn);
    }
    /* The period is 2^44. */
    assert_int_equal(nas_random_skip(NAS_SEED, (uint64_t)1 << 44), NAS_SEED);
    assert_int_not_equal(nas_random_skip(NAS_SEED, (uint64_t)1 << 43), NAS_SEED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_tile_the_items_and_know_their_owner),
        cmocka_unit_test(grids_are_near_cubes),
        cmocka_unit_test(skipping_and_filling_equal_drawing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
