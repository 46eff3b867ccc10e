/* NAS IS: ranks integer keys, by sorting them into buckets that are shared out over the ranks. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/is/problem.h"
#include "kernels/is/shuffle.h"

struct is {
    const struct kernel_context *context;
    const struct is_class *class;
    struct span span; /* the indices of this rank's keys */
    uint32_t *keys;
    struct is_buckets buckets;
    bool fills_ahead;       /* the next iteration's buckets, while this one's keys travel */
    struct is_buckets next; /* only then */
    int64_t *totals;        /* the buckets' sizes over all ranks, then the keys that are tested */
    struct is_ranking ranking;
    struct is_shuffle *shuffle;
    bool complete; /* every key that was due has arrived */
    int tests_passed;
};

static int64_t key_count(const struct is_class *class)
{
    return (int64_t)1 << class->count_bits;
}

/* One of `parts` equal parts of sorting the keys into buckets. */
static void fill_part(struct is *is, struct is_buckets *buckets, int part, int parts)
{
    const int64_t slice_keys = 8192;
    struct span keys = partition_span(is->span.count, parts, part);
    if (part == 0)
        is_buckets_open(buckets);
    for (int64_t done = 0; done < keys.count; done += slice_keys) {
        is_buckets_add(buckets, is->keys + keys.first + done, MIN(slice_keys, keys.count - done));
        exchange_tick(is->context->exchange);
    }
    if (part == parts - 1)
        is_buckets_close(buckets);
}

static void sum_buckets(struct is *is)
{
    int count = is->buckets.count;
    memcpy(is->totals, is->buckets.sizes, count * sizeof *is->totals);
    for (int i = 0; i < IS_TESTS; i++) {
        const uint32_t *key = is_key_at(is->span, is->keys, is->class->tests[i].index);
        is->totals[count + i] = key ? *key : 0;
    }
    exchange_allreduce(is->context->exchange, is->totals, count + IS_TESTS, MPI_INT64_T, MPI_SUM);
}

/* Ranks the keys in the buckets. With fills_next, it meanwhile sorts is->keys into the next ones.
 */
static void rank_keys(struct is *is, bool fills_next)
{
    int stages = is_shuffle_stages(is->shuffle);
    is_shuffle_begin(is->shuffle, is->totals);
    for (int stage = 0; stage < stages; stage++) {
        is_shuffle_advance(is->shuffle, stage);
        if (fills_next)
            fill_part(is, &is->next, stage, stages);
        is->complete &= is_shuffle_rank(is->shuffle, stage, is->totals);
    }
}

static void test_ranks(struct is *is, int iteration)
{
    for (int i = 0; i < IS_TESTS; i++) {
        int64_t key = is->totals[is->buckets.count + i];
        is->tests_passed +=
            is_ranking_covers(&is->ranking, key) &&
            is_ranking_of(&is->ranking, key) == is_expected_rank(&is->class->tests[i], iteration);
    }
}

/* NPB's timed section. Each iteration ranks all the keys anew and tests five of the ranks. */
static void run(void *state)
{
    struct is *is = state;
    bool filled = false;
    for (int iteration = 1; iteration <= IS_ITERATIONS; iteration++) {
        if (filled) {
            struct is_buckets spent = is->buckets;
            is->buckets = is->next;
            is->next = spent;
        } else {
            is_change(is->class, iteration, is->span, is->keys);
            fill_part(is, &is->buckets, 0, 1);
        }
        sum_buckets(is);
        filled = is->fills_ahead && iteration < IS_ITERATIONS;
        if (filled)
            is_change(is->class, iteration + 1, is->span, is->keys);
        rank_keys(is, filled);
        test_ranks(is, iteration);
    }
}

static void reset(void *state)
{
    struct is *is = state;
    struct span changed = {is->span.first, MIN(is->span.count, IS_CHANGED_KEYS + 1)};
    is_generate(is->class, changed, is->keys);
    is_shuffle_clear(is->shuffle);
    is->complete = true;
    is->tests_passed = 0;
}

/* Replaces NPB's final sort: the last iteration's ranks must describe exactly the sorted keys. */
static bool verify(void *state)
{
    const struct is *is = state;
    struct error *error = is->context->error;
    uint64_t sums[] = {is->tests_passed, is_ranking_digest_keys(is->keys, is->span.count),
                       is_ranking_digest(&is->ranking)};
    team_allreduce(is->context->team, sums, COUNT_OF(sums), MPI_UINT64_T, MPI_SUM);
    if (!is->complete)
        return error_fail(error, "rank %d did not get the number of keys that it was due",
                          is->context->team->rank);
    if (sums[0] != (uint64_t)IS_ITERATIONS * IS_TESTS)
        return error_fail(error, "%" PRIu64 " of the %d tested ranks are right", sums[0],
                          IS_ITERATIONS * IS_TESTS);
    return sums[1] == sums[2] || error_fail(error, "the ranks do not sort the keys");
}

static double operations(const void *state)
{
    const struct is *is = state;
    return IS_ITERATIONS * (double)key_count(is->class);
}

static void destroy(void *state)
{
    struct is *is = state;
    is_shuffle_free(is->shuffle);
    is_ranking_free(&is->ranking);
    is_buckets_free(&is->buckets);
    is_buckets_free(&is->next);
    free(is->totals);
    free(is->keys);
    free(is);
}

static void *create(const struct kernel_context *context)
{
    const struct team *team = context->team;
    const struct is_class *class = is_class(context->point->problem_class);
    struct span span = partition_span(key_count(class), team->size, team->rank);
    struct is_buckets buckets = is_buckets_plan(class->key_bits, team->size);
    if (team->size > buckets.count) {
        error_skip(context->error, "%d ranks are more than this class's %d key values", team->size,
                   buckets.count);
        return NULL;
    }
    size_t keys_bytes = span.count * sizeof(uint32_t);
    bool fills_ahead = exchange_pays_for_buffers(context->exchange);
    double bytes = (double)keys_bytes + (1 + fills_ahead) * is_buckets_bytes(&buckets, span.count);
    if (!team_fits(team, bytes, context->error))
        return NULL;

    struct is *is = memory_new(1, sizeof *is);
    *is = (struct is){.context = context,
                      .class = class,
                      .span = span,
                      .keys = memory_array(keys_bytes),
                      .buckets = buckets,
                      .fills_ahead = fills_ahead,
                      .next = buckets,
                      .totals = memory_new(buckets.count + IS_TESTS, sizeof(int64_t)),
                      .ranking = is_ranking_create(&buckets)};
    is_generate(class, span, is->keys);
    is_buckets_allocate(&is->buckets, span.count);
    if (fills_ahead)
        is_buckets_allocate(&is->next, span.count);
    fill_part(is, &is->buckets, 0, 1);
    sum_buckets(is);
    is->shuffle =
        is_shuffle_create(context, &is->buckets, is->totals, IS_CHANGED_KEYS, &is->ranking);
    if (!is->shuffle) {
        destroy(is);
        return NULL;
    }
    return is;
}

static const struct kernel kernel = {.create = create,
                                     .reset = reset,
                                     .run = run,
                                     .verify = verify,
                                     .operations = operations,
                                     .destroy = destroy};

const struct benchmark is_benchmark = {
    .name = "is",
    .summary = "NAS IS: integer sort, with an uneven all-to-all",
    .min_ranks = 1,
    .axes = {AXES_OF_KERNEL("A", "asserted", "fused"), [AXIS_CHUNKS] = {.defaults = "4"}},
    .means = kernel_means,
    KERNEL_DRIVER(kernel),
};
