#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "micro/traffic/pattern.h"

enum { RANKS_MAX = 40 };

static uint64_t targets_of(enum pattern pattern, int rank, int ranks, uint64_t seed)
{
    int targets[RANKS_MAX];
    int count = pattern_targets(pattern, rank, ranks, seed, targets);
    uint64_t set = 0;
    for (int i = 0; i < count; i++) {
        assert_in_range(targets[i], 0, ranks - 1);
        assert_int_not_equal(targets[i], rank);
        set |= 1ULL << targets[i];
    }
    assert_int_equal(__builtin_popcountll(set), count);
    return set;
}

static void every_rank_has_distinct_targets(void **state)
{
    (void)state;
    for (int ranks = 2; ranks <= RANKS_MAX; ranks++) {
        for (int rank = 0; rank < ranks; rank++) {
            for (int pattern = PATTERN_RING; pattern_name(pattern); pattern++)
                assert_true(targets_of(pattern, rank, ranks, 1) != 0);
            assert_int_equal(targets_of(PATTERN_RING, rank, ranks, 1), 1ULL << (rank + 1) % ranks);
            assert_int_equal(targets_of(PATTERN_ALL_TO_ALL, rank, ranks, 1),
                             (1ULL << ranks) - 1 - (1ULL << rank));
        }
    }
}

/*  0  1  2  3
 *  4  5  6  7
 *  8  9 10 11 */
static void halos_wrap_round_a_grid(void **state)
{
    (void)state;
    uint64_t sides = 1 << 1 | 1 << 3 | 1 << 4 | 1 << 8;
    uint64_t corners = 1 << 5 | 1 << 7 | 1 << 9 | 1 << 11;
    assert_int_equal(targets_of(PATTERN_HALO4, 0, 12, 1), sides);
    assert_int_equal(targets_of(PATTERN_HALO8, 0, 12, 1), sides | corners);
    assert_int_equal(targets_of(PATTERN_HALO8, 0, 7, 1), 1 << 1 | 1 << 6);
}

static void the_random_pattern_is_sparse_and_follows_the_seed(void **state)
{
    (void)state;
    uint64_t first = targets_of(PATTERN_RANDOM, 5, RANKS_MAX, 1);
    assert_int_equal(__builtin_popcountll(first), 3);
    assert_int_equal(targets_of(PATTERN_RANDOM, 5, RANKS_MAX, 1), first);
    assert_int_not_equal(targets_of(PATTERN_RANDOM, 5, RANKS_MAX, 2), first);
}

static uint64_t computing(int ranks, int target, double share)
{
    uint64_t set = 0;
    for (int rank = 0; rank < ranks; rank++)
        set |= (uint64_t)pattern_computes(rank, ranks, target, share) << rank;
    return set;
}

static void the_target_computes_and_the_origin_never(void **state)
{
    (void)state;
    for (int ranks = 2; ranks <= RANKS_MAX; ranks++) {
        for (int target = 1; target < ranks; target++) {
            assert_int_equal(computing(ranks, target, 0), 1ULL << target);
            assert_int_equal(computing(ranks, target, 1), (1ULL << ranks) - 2);
            assert_int_equal(__builtin_popcountll(computing(ranks, target, 0.5)), ranks / 2);
        }
    }
    assert_int_equal(computing(9, 4, 0.5), 1 << 2 | 1 << 4 | 1 << 6 | 1 << 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_has_distinct_targets),
        cmocka_unit_test(halos_wrap_round_a_grid),
        cmocka_unit_test(the_random_pattern_is_sparse_and_follows_the_seed),
        cmocka_unit_test(the_target_computes_and_the_origin_never),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
