/* Synchronised starts, on simulated clusters whose true time is known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "measure/start.h"
#include "measure/stats.h"
#include "simulated_cluster.h"

enum { WARM_UP = 10, STARTS = 100 };

static struct point {
    double first_us[STARTS], last_us[STARTS]; /* true times */
    double late_us[STARTS];
    double error_us;
} point;

static void take_starts(const struct team *team)
{
    const double bracket_us = 100;
    struct start *start = start_create(team, false);
    for (int index = -WARM_UP; index < STARTS; index++) {
        double deadline_us = start_agree(start, 0);
        double late_us = start_await(start, deadline_us) - deadline_us;
        if (index >= 0) {
            point.first_us[index] = fmin(point.first_us[index], self->true_us);
            point.last_us[index] = fmax(point.last_us[index], self->true_us);
            point.late_us[index] = fmax(point.late_us[index], late_us);
        }
        self->true_us += bracket_us;
    }
    point.error_us = start_error_us(start);
    start_free(start);
}

struct outcome {
    double skew_latencies, true_latencies; /* medians */
    double covered;                        /* the share of starts */
};

/* A point for each seed. No start is retaken, as the sampler would retake a late one. */
static struct outcome measure(struct cluster cluster, int points)
{
    double *skews = memory_new(points, sizeof *skews);
    double *truths = memory_new((size_t)points * STARTS, sizeof *truths);
    int covered = 0;
    for (int seed = 0; seed < points; seed++) {
        point = (struct point){0};
        for (int index = 0; index < STARTS; index++)
            point.first_us[index] = INFINITY;
        cluster.seed = seed + 1;
        simulate(cluster, take_starts);
        skews[seed] = (point.error_us + stats_centre(point.late_us, STARTS)) / cluster.latency_us;
        for (int index = 0; index < STARTS; index++) {
            double truth = (point.last_us[index] - point.first_us[index]) / cluster.latency_us;
            truths[seed * STARTS + index] = truth;
            covered += truth <= skews[seed];
        }
    }
    struct outcome outcome = {stats_quantile(skews, points, 0.5),
                              stats_quantile(truths, points * STARTS, 0.5),
                              (double)covered / (points * STARTS)};
    print_message("%d nodes, %g us: skew_us is %.2f latencies, the truth %.2f; %.1f%% covered\n",
                  cluster.nodes, cluster.latency_us, outcome.skew_latencies, outcome.true_latencies,
                  100 * outcome.covered);
    free(skews);
    free(truths);
    return outcome;
}

static struct cluster ordinary(int size, double latency_us)
{
    return (struct cluster){size, latency_us, .asymmetry = 0.15, .drift_ppm = 50};
}

static void on_1024_nodes_the_skew_is_covered_by_two_latencies(void **state)
{
    (void)state;
    struct outcome outcome = measure(ordinary(1024, 1.5), 3);
    assert_true(outcome.covered >= 0.95);
    assert_true(outcome.skew_latencies <= 2);
}

/* Half of a latency is where a single message would be flagged. */
static void on_two_nodes_it_is_under_half_a_latency(void **state)
{
    (void)state;
    struct outcome outcome = measure(ordinary(2, 1.5), 40);
    assert_true(outcome.covered >= 0.95);
    assert_true(outcome.skew_latencies < 0.5);
}

static void any_number_of_nodes_is_covered(void **state)
{
    (void)state;
    const int sizes[] = {3, 4, 5, 12, 33};
    for (int index = 0; index < COUNT_OF(sizes); index++) {
        struct outcome outcome = measure(ordinary(sizes[index], 1.5), 10);
        assert_true(outcome.covered >= 0.95);
        assert_true(outcome.skew_latencies <= 2);
    }
}

static void starts_are_on_time_where_an_agreement_takes_milliseconds(void **state)
{
    (void)state;
    struct outcome outcome = measure(ordinary(16, 500), 3);
    assert_true(stats_quantile(point.late_us, STARTS, 0.8) < 1);
    assert_true(outcome.skew_latencies <= 2);
}

static void clocks_that_cannot_be_followed_show_in_the_skew(void **state)
{
    (void)state;
    struct cluster cluster = ordinary(16, 1.5);
    cluster.drift_ppm = 5000;
    struct outcome outcome = measure(cluster, 5);
    assert_true(outcome.true_latencies > 5);
    assert_true(outcome.skew_latencies > outcome.true_latencies);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_1024_nodes_the_skew_is_covered_by_two_latencies),
        cmocka_unit_test(on_two_nodes_it_is_under_half_a_latency),
        cmocka_unit_test(any_number_of_nodes_is_covered),
        cmocka_unit_test(starts_are_on_time_where_an_agreement_takes_milliseconds),
        cmocka_unit_test(clocks_that_cannot_be_followed_show_in_the_skew),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
