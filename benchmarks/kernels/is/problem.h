/* The keys of NAS IS, and the ranks it must find. A key's rank is the number of smaller keys. */
#pragma once

#include "kernels/numerics/partition.h"

enum { IS_ITERATIONS = 10, IS_TESTS = 5 };

/* The iterations change keys 1 to this, and no others. */
enum { IS_CHANGED_KEYS = 2 * IS_ITERATIONS };

struct is_class {
    int count_bits, key_bits; /* there are 2^count_bits keys, each below 2^key_bits */
    struct is_test {
        int64_t index, rank;
        int direction; /* in which the rank moves, by one in each iteration */
        int lag;       /* the iteration in which it equals `rank` */
        bool stalls;   /* it stays put in iterations 3 and 5 */
    } tests[IS_TESTS];
};

const struct is_class *is_class(int problem_class);

/* The keys with the indices in `span`, as they are before the first iteration. */
void is_generate(const struct is_class *class, struct span span, uint32_t *keys);

/* Makes the changes that an iteration, counted from 1, starts with. */
void is_change(const struct is_class *class, int iteration, struct span span, uint32_t *keys);

int64_t is_expected_rank(const struct is_test *test, int iteration);

/* The key with this index, or NULL if it is outside the span. */
uint32_t *is_key_at(struct span span, uint32_t *keys, int64_t index);
