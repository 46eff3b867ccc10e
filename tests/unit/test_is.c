#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/memory.h"
#include "kernels/is/problem.h"
#include "kernels/is/ranking.h"
#include "suite/point.h"

static struct is_ranking rank_keys(const uint32_t *keys, int64_t count, int key_bits, int ranks)
{
    struct is_buckets buckets = is_buckets_plan(key_bits, ranks);
    is_buckets_allocate(&buckets, count);
    is_buckets_open(&buckets);
    is_buckets_add(&buckets, keys, count / 3);
    is_buckets_add(&buckets, keys + count / 3, count - count / 3);
    is_buckets_close(&buckets);
    struct is_ranking ranking = is_ranking_create(&buckets);
    is_ranking_begin(&ranking, buckets.sizes, buckets.count, 0, buckets.count);
    for (int bucket = 0; bucket < buckets.count; bucket++) {
        is_ranking_open(&ranking, bucket);
        for (struct is_block block = is_buckets_first(&buckets, bucket); block.keys;
             block = is_buckets_next(&buckets, block))
            is_ranking_add(&ranking, bucket, block.keys, block.count, block.keys);
        assert_int_equal(is_ranking_close(&ranking, bucket), buckets.sizes[bucket]);
    }
    is_buckets_free(&buckets);
    return ranking;
}

static void ranks_count_the_smaller_keys(void **state)
{
    (void)state;
    enum { COUNT = 20003 };
    static uint32_t keys[COUNT];
    const struct is_class *class = is_class(CLASS_A);
    is_generate(class, (struct span){0, COUNT}, keys);
    for (int ranks = 1; ranks <= 4096; ranks *= 64) {
        struct is_ranking ranking = rank_keys(keys, COUNT, class->key_bits, ranks);
        for (int i = 0; i < COUNT; i += 500) {
            int64_t smaller = 0;
            for (int j = 0; j < COUNT; j++)
                smaller += keys[j] < keys[i];
            assert_int_equal(is_ranking_of(&ranking, keys[i]), smaller);
        }
        is_ranking_free(&ranking);
    }
}

static void the_digest_notices_one_wrong_key(void **state)
{
    (void)state;
    uint32_t keys[100] = {2047, 5, 5, 1000};
    struct is_ranking ranking = rank_keys(keys, COUNT_OF(keys), 11, 1);
    assert_int_equal(is_ranking_digest(&ranking), is_ranking_digest_keys(keys, COUNT_OF(keys)));
    keys[50] = 1;
    assert_int_not_equal(is_ranking_digest(&ranking), is_ranking_digest_keys(keys, COUNT_OF(keys)));
    is_ranking_free(&ranking);
}

static void cuts_balance_the_keys(void **state)
{
    (void)state;
    const int64_t sizes[] = {0, 1, 9, 10, 5, 5, 0};
    int first[7];
    is_buckets_cut(sizes, COUNT_OF(sizes), 3, first);
    assert_memory_equal(first, ((int[]){0, 3, 4, 7}), 4 * sizeof(int));
    is_buckets_cut(sizes, COUNT_OF(sizes), 6, first);
    assert_memory_equal(first, ((int[]){0, 2, 3, 3, 4, 5, 7}), sizeof first);
}

static void buckets_suit_the_keys_and_the_ranks(void **state)
{
    (void)state;
    assert_int_equal(is_buckets_plan(is_class(CLASS_E)->key_bits, 64).shift, 16);
    assert_int_equal(is_buckets_plan(is_class(CLASS_D)->key_bits, 3000).count, 16384);
    assert_int_equal(is_buckets_plan(is_class(CLASS_S)->key_bits, 3000).shift, 0);
}

/* Classes D and E are too large to run in a test. But the keys are a sum of four uniform numbers,
 * so the rank of a tested key is nearly known from its value. */
static void tested_keys_of_the_large_classes_fit_their_ranks(void **state)
{
    (void)state;
    for (int problem_class = CLASS_C; problem_class <= CLASS_E; problem_class++) {
        const struct is_class *class = is_class(problem_class);
        for (int i = 0; i < IS_TESTS; i++) {
            uint32_t key;
            is_generate(class, (struct span){class->tests[i].index, 1}, &key);
            double sum = ldexp(key, 2 - class->key_bits), share = 0;
            const double terms[] = {1, -4, 6, -4};
            for (int k = 0; k < sum; k++)
                share += terms[k] * pow(sum - k, 4) / 24;
            double expected = ldexp(share, class->count_bits);
            double spread = sqrt(expected * (1 - share)) + 1;
            assert_true(fabs((double)class->tests[i].rank - expected) < 4 * spread);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_count_the_smaller_keys),
        cmocka_unit_test(the_digest_notices_one_wrong_key),
        cmocka_unit_test(cuts_balance_the_keys),
        cmocka_unit_test(buckets_suit_the_keys_and_the_ranks),
        cmocka_unit_test(tested_keys_of_the_large_classes_fit_their_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
