#include "kernels/is/problem.h"

#include "kernels/numerics/nas_random.h"
#include "suite/point.h"

#define TEST(index_, rank_, direction_, lag_)                                                      \
    {                                                                                              \
        .index = (index_), .rank = (rank_), .direction = (direction_), .lag = (lag_)               \
    }

/* clang-format off */
static const struct is_class classes[] = {
    [CLASS_S] = {16, 11, {
        TEST(48427, 0, +1, 0), TEST(17148, 18, +1, 0), TEST(23627, 346, +1, 0),
        TEST(62548, 64917, -1, 0), TEST(4431, 65463, -1, 0)}},
    [CLASS_W] = {20, 16, {
        TEST(357773, 1249, +1, 2), TEST(934767, 11698, +1, 2), TEST(875723, 1039987, -1, 0),
        TEST(898999, 1043896, -1, 0), TEST(404505, 1048018, -1, 0)}},
    [CLASS_A] = {23, 19, {
        TEST(2112377, 104, +1, 1), TEST(662041, 17523, +1, 1), TEST(5336171, 123928, +1, 1),
        TEST(3642833, 8288932, -1, 1), TEST(4250760, 8388264, -1, 1)}},
    [CLASS_B] = {25, 21, {
        TEST(41869, 33422937, -1, 0), TEST(812306, 10244, +1, 0), TEST(5102857, 59149, +1, 0),
        TEST(18232239, 33135281, -1, 0), TEST(26860214, 99, +1, 0)}},
    [CLASS_C] = {27, 23, {
        TEST(44172927, 61147, +1, 0), TEST(72999161, 882988, +1, 0), TEST(74326391, 266290, +1, 0),
        TEST(129606274, 133997595, -1, 0), TEST(21736814, 133525895, -1, 0)}},
    [CLASS_D] = {31, 27, {
        TEST(1317351170, 1, +1, 0), TEST(995930646, 36538729, +1, 0),
        TEST(1157283250, 1978098519, -1, 0), TEST(1503301535, 2145192618, -1, 0),
        TEST(1453734525, 2147425337, -1, 0)}},
    [CLASS_E] = {35, 31, {
        TEST(21492309536, 3, +1, 2), TEST(24606226181, 27580354, +1, 2),
        {.index = 12608530949, .rank = 3248475153, .direction = +1, .lag = 2, .stalls = true},
        TEST(4065943607, 30048754302, -1, 2), TEST(3324513396, 31485259697, -1, 2)}},
};
/* clang-format on */

const struct is_class *is_class(int problem_class)
{
    return &classes[problem_class];
}

void is_generate(const struct is_class *class, struct span span, uint32_t *keys)
{
    enum { DRAWS = 4, BATCH = 512 };
    const double scale = (double)((int64_t)1 << class->key_bits) / DRAWS;
    uint64_t state = nas_random_skip(NAS_SEED, DRAWS * span.first);
    double draws[BATCH][DRAWS];
    for (int64_t first = 0; first < span.count; first += BATCH) {
        int64_t count = MIN(BATCH, span.count - first);
        nas_random_fill(&state, (double *)draws, DRAWS * count);
        for (int64_t i = 0; i < count; i++)
            keys[first + i] =
                (int32_t)(scale * (draws[i][0] + draws[i][1] + draws[i][2] + draws[i][3]));
    }
}

uint32_t *is_key_at(struct span span, uint32_t *keys, int64_t index)
{
    return span_contains(span, index) ? keys + (index - span.first) : NULL;
}

void is_change(const struct is_class *class, int iteration, struct span span, uint32_t *keys)
{
    uint32_t *low = is_key_at(span, keys, iteration);
    uint32_t *high = is_key_at(span, keys, iteration + IS_ITERATIONS);
    if (low)
        *low = iteration;
    if (high)
        *high = (UINT32_C(1) << class->key_bits) - iteration;
}

int64_t is_expected_rank(const struct is_test *test, int iteration)
{
    int moves = iteration - test->lag - (test->stalls ? (iteration >= 3) + (iteration >= 5) : 0);
    return test->rank + (int64_t)test->direction * moves;
}
