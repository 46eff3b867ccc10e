/* The statistics and the stopping rule, on simulated rounds whose truth is known. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "base/random.h"
#include "measure/sizing.h"
#include "measure/stats.h"
#include "measure/stopping.h"
#include "measure/summary.h"

static const struct settings defaults = {.precision = 0.02, .budget_us = 50e3};

struct machine {
    double comm_us, work_us, overlap;
    double noise;       /* standard deviation, as a share of comm_us */
    double drift;       /* how far the speed of everything wanders */
    double stalls;      /* the share of brackets that stall */
    double bias_us;     /* added to the control */
    double library_us;  /* what a thread of the library adds to the work, unless it is paused */
    double blocking_us; /* 0 if there is no blocking call */
};

static double normal(uint64_t *seed)
{
    return sqrt(-2 * log(1 - random_unit(seed))) * cos(2 * M_PI * random_unit(seed));
}

static struct result simulate(struct machine m, const struct settings *settings, uint64_t seed)
{
    const double timer_us = 0.1, hidden_us = m.overlap * fmin(m.comm_us, m.work_us);
    const double truth_us[BRACKETS] = {
        [BRACKET_COMM] = m.comm_us,
        [BRACKET_WORK] = m.work_us,
        [BRACKET_BOTH] = m.comm_us + m.work_us + m.library_us - hidden_us,
        [BRACKET_CONTROL] = m.comm_us + m.work_us + m.library_us + m.bias_us,
        [BRACKET_BASELINE] = m.blocking_us,
    };
    struct rounds rounds = {.goal = GOAL_OVERLAP,
                            .has_background = m.library_us > 0,
                            .has_baseline = m.blocking_us > 0,
                            .brief_baseline = settings->blocking == BLOCKING_AUTO};
    double elapsed_us = 0;
    while (!stopping_enough(&rounds, settings, elapsed_us)) {
        struct sample samples[BRACKETS] = {0};
        double speed = 1 + m.drift * sin(elapsed_us / 5e3);
        for (int bracket = 0; bracket < BRACKETS; bracket++) {
            if (!rounds_wants(&rounds, bracket))
                continue;
            double time_us = timer_us + speed * truth_us[bracket];
            if (bracket != BRACKET_EMPTY)
                time_us +=
                    m.comm_us * (m.noise * normal(&seed) + (random_unit(&seed) < m.stalls) * 5);
            samples[bracket].field[FIELD_TOTAL_US] = time_us;
            samples[bracket].field[FIELD_WORK_US] =
                m.work_us + (bracket != BRACKET_WORK) * m.library_us;
            elapsed_us += time_us + 5;
        }
        rounds_add(&rounds, samples);
    }
    struct result result = result_empty();
    summary_fill(&rounds, settings, &result);
    rounds_clear(&rounds);
    return result;
}

static bool has(struct result result, enum flag flag)
{
    return result.flags & (1U << flag);
}

static void interval_covers_the_truth_under_the_stopping_rule(void **state)
{
    (void)state;
    const struct machine machines[] = {
        {10, 11, 0.0, .noise = 0.01},
        {10, 11, 0.5, .noise = 0.02},
        {10, 11, 1.0, .noise = 0.05, .stalls = 0.03},
        {100, 50, 0.8, .noise = 0.02, .drift = 0.05},
        {300, 330, 0.2, .noise = 0.10, .stalls = 0.03},
        {4000, 4400, -0.3, .noise = 0.03},
    };
    for (int index = 0; index < COUNT_OF(machines); index++) {
        int covered = 0;
        for (int seed = 0; seed < 200; seed++) {
            struct result result = simulate(machines[index], &defaults, random_mix(seed + 1));
            double truth = machines[index].overlap;
            covered += result.overlap_lo <= truth && truth <= result.overlap_hi;
        }
        print_message("machine %d: %d of 200 covered\n", index, covered);
        assert_in_range(covered, 180, 199);
    }
}

/* Under auto only the first rounds have the blocking call, and the speed changes after them. */
static void the_gain_over_a_blocking_call_is_covered(void **state)
{
    (void)state;
    const struct machine machine = {100, 110, 0.8, .noise = 0.05, .drift = 0.05, .blocking_us = 40};
    const double truth = (40.0 + 110) / 130;
    for (int blocking = BLOCKING_AUTO; blocking <= BLOCKING_ON; blocking++) {
        struct settings settings = defaults;
        settings.blocking = blocking;
        int covered = 0;
        double sum = 0;
        for (int seed = 0; seed < 200; seed++) {
            struct result result = simulate(machine, &settings, random_mix(seed + 1));
            covered += result.speedup_lo <= truth && truth <= result.speedup_hi;
            sum += result.speedup;
        }
        assert_in_range(covered, 180, 200);
        assert_float_equal(sum / 200, truth, 0.005);
    }
}

static void exact_times_give_the_formula_unclamped(void **state)
{
    (void)state;
    struct result result = simulate((struct machine){40, 20, -0.5, .noise = 0}, &defaults, 1);
    assert_float_equal(result.comm_us, 40, 1e-6);
    assert_float_equal(result.work_us, 20, 1e-6);
    assert_float_equal(result.total_us, 70, 1e-6);
    assert_float_equal(result.exposed_us, 50, 1e-6);
    assert_float_equal(result.overlap, -0.5, 1e-6);
    assert_float_equal(result.control_overlap, 0, 1e-6);
    assert_int_equal(result.flags, 0);
    assert_int_equal(result.samples, 15); /* the first past a sixteenth of the budget */
}

static void each_flag_is_raised_by_its_cause(void **state)
{
    (void)state;
    assert_int_equal(simulate((struct machine){900, 990, 0, .noise = 0.1}, &defaults, 1).flags,
                     1U << FLAG_NOISY);
    assert_int_equal(simulate((struct machine){0.5, 0.6, 0, .noise = 0}, &defaults, 1).flags,
                     1U << FLAG_TOO_SHORT);
    assert_int_equal(simulate((struct machine){10, 11, 0, .bias_us = 1}, &defaults, 1).flags,
                     1U << FLAG_BIASED);
    struct settings long_run = {.precision = 0.02, .min_rounds = 200};
    struct result stalled = simulate((struct machine){10, 11, 1, .stalls = 0.1}, &long_run, 1);
    assert_int_equal(stalled.flags, 1U << FLAG_HEAVY_TAIL);
    assert_float_equal(stalled.total_us, 11, 1e-6);
    assert_true(stalled.total_mean_us > 14);
}

static void a_slow_operation_is_controlled_in_its_first_rounds_only(void **state)
{
    (void)state;
    struct result result =
        simulate((struct machine){1000, 1000, 0, .noise = 0.1, .bias_us = 1000}, &defaults, 1);
    assert_int_equal(result.samples, 10); /* four rounds of 7 ms, then rounds of 4 ms */
    assert_float_equal(result.control_overlap, -1, 0.3);
    assert_true(has(result, FLAG_BIASED));
}

/* A spinning library thread halves the speed of the work, and moves the data in its half. */
static void a_busy_library_thread_is_charged(void **state)
{
    (void)state;
    struct result result = simulate((struct machine){100, 100, 1, .library_us = 100}, &defaults, 1);
    assert_float_equal(result.work_us, 100, 1e-6);
    assert_float_equal(result.overlap, 0, 1e-6);
    assert_int_equal(result.flags, 1U << FLAG_BACKGROUND_LOAD);

    result = simulate((struct machine){100, 100, 1, .library_us = 1}, &defaults, 1);
    assert_float_equal(result.overlap, 0.99, 1e-6);
    assert_false(has(result, FLAG_BACKGROUND_LOAD));
}

static void a_time_within_the_scatter_gives_no_overlap(void **state)
{
    (void)state;
    const struct machine machines[] = {
        {0.001, 5, 0, .noise = 100}, {0, 5, 0, .noise = 0}, {1, 1, 0, .noise = 60}};
    const struct settings brief = {.precision = 0.02};
    int empty = 0;
    for (int seed = 0; seed < 300; seed++) {
        struct result r = simulate(machines[seed % 3], &brief, random_mix(seed + 1));
        const double times_us[] = {r.comm_us,    r.comm_lo_us,    r.work_us,      r.total_lo_us,
                                   r.exposed_us, r.exposed_lo_us, r.total_mean_us};
        for (int index = 0; index < COUNT_OF(times_us); index++)
            assert_true(times_us[index] >= 0);
        assert_true(isnan(r.overlap) || r.comm_lo_us > 0 || r.work_us < r.comm_us);
        assert_true(!isnan(r.overlap) || (isnan(r.overlap_mean) && r.flags));
        empty += isnan(r.overlap);
    }
    assert_in_range(empty, 280, 300);
}

static void hiding_more_than_there_is_marks_the_row(void **state)
{
    (void)state;
    struct result result = simulate((struct machine){10, 11, 1.5, .noise = 0}, &defaults, 1);
    assert_float_equal(result.overlap, 1.5, 1e-6);
    assert_true(result.exposed_us == 0 && has(result, FLAG_BIASED));
}

/* Five rounds of a load that takes unit_us for each unit. */
static struct rounds rounds_of(const struct sizing *sizing, double unit_us, double comm_us)
{
    struct rounds rounds = {.goal = GOAL_OVERLAP};
    struct sample samples[BRACKETS] = {0};
    samples[BRACKET_WORK].field[FIELD_TOTAL_US] = (double)sizing_units(sizing) * unit_us;
    samples[BRACKET_COMM].field[FIELD_TOTAL_US] = comm_us;
    while (rounds.count < 5)
        rounds_add(&rounds, samples);
    return rounds;
}

static void work_of_the_wrong_length_is_found_and_sized_again(void **state)
{
    (void)state;
    const struct {
        struct sizing guess;
        double unit_us, comm_us;
        bool off;
        int64_t units;
    } cases[] = {
        {{10e3, .unit_us = 2}, 1, 50, true, 10000},
        {{10e3, .unit_us = 2}, 2.12, 50, true, 4717},
        {{10e3, .unit_us = 2}, 2.08, 50, false, 4808},
        /* Work that is too short to be timed well, whether by mistake or not. */
        {{10, .unit_us = 0.025}, 0.001, 50, true, 8000},
        {{0.25, .unit_us = 0.001}, 0.003, 50, true, 96},
        {{0.25, .unit_us = 0.001}, 0.0013, 50, false, 250},
        {{1.1, true, .unit_us = 0.01, .comm_us = 10}, 0.01, 1, true, 110},
        {{1.1, true, .unit_us = 0.01, .comm_us = 10}, 0.01, 11, false, 1210},
        {{1.1, true, .unit_us = 0.01, .comm_us = 10}, 0.01, 13, true, 1430},
        {{26e3, .interval_us = 10e3, .ends_on_poll = true, .unit_us = 1}, 1, 50, false, 30000},
    };
    for (int index = 0; index < COUNT_OF(cases); index++) {
        struct sizing sizing = cases[index].guess;
        struct rounds rounds = rounds_of(&sizing, cases[index].unit_us, cases[index].comm_us);
        assert_int_equal(sizing_error(&sizing, &rounds) > 1, cases[index].off);
        sizing_correct(&sizing, &rounds);
        assert_int_equal(sizing_units(&sizing), cases[index].units);
        rounds_clear(&rounds);
    }
}

static void a_stall_among_two_rounds_is_found_and_changes_no_work(void **state)
{
    (void)state;
    const struct {
        enum bracket bracket;
        double in_poll_us;
    } stalls[] = {{BRACKET_WORK, 0}, {BRACKET_WORK, 4000}, {BRACKET_EMPTY, 0}};
    for (int index = 0; index < COUNT_OF(stalls); index++) {
        struct sizing sizing = {1000, .unit_us = 1};
        struct rounds rounds = {.goal = GOAL_OVERLAP};
        struct sample samples[BRACKETS] = {[BRACKET_WORK].field[FIELD_TOTAL_US] = 1000};
        rounds_add(&rounds, samples);
        samples[stalls[index].bracket].field[FIELD_TOTAL_US] += 4000;
        samples[stalls[index].bracket].field[FIELD_TEST_US] = stalls[index].in_poll_us;
        rounds_add(&rounds, samples);
        assert_true(sizing_error(&sizing, &rounds) > 1);
        sizing_correct(&sizing, &rounds);
        assert_int_equal(sizing_units(&sizing), 1000);
        rounds_clear(&rounds);
    }
}

static void one_round_has_no_interval(void **state)
{
    (void)state;
    struct settings once = {.precision = 0.02, .min_rounds = 1};
    struct result result = simulate((struct machine){10, 11, 1, .noise = 0}, &once, 1);
    assert_true(isnan(result.overlap_lo) && has(result, FLAG_NOISY));
}

static void estimates_match_textbook_values(void **state)
{
    (void)state;
    const double few[] = {1, 2, 4}, many[] = {9, 1, 5, 3, 100, 4, 6, 2};
    struct estimate estimate = stats_estimate(few, COUNT_OF(few));
    assert_float_equal(estimate.value, 2.3333, 1e-3);
    assert_float_equal(estimate.hi, 6.1279, 1e-3);
    assert_float_equal(stats_centre(many, COUNT_OF(many)), 4.5, 1e-9);
    assert_float_equal(stats_quantile(many, COUNT_OF(many), 0.25), 2.75, 1e-9);
}

/* The machine runs at half speed in every tenth round. */
static struct result simulate_kernel(double speedup, double baseline_noise, uint64_t seed)
{
    const struct settings settings = {.precision = 0.02, .budget_us = 500e3};
    struct rounds rounds = {.goal = GOAL_SECTION, .has_baseline = true};
    for (double elapsed_us = 0; !stopping_enough(&rounds, &settings, elapsed_us);
         elapsed_us += 2e3) {
        double time_us = rounds.count % 10 == 9 ? 2000 : 1000;
        struct sample samples[BRACKETS] = {0};
        samples[BRACKET_BOTH].field[FIELD_TOTAL_US] = time_us * exp(0.01 * normal(&seed));
        samples[BRACKET_BOTH].field[FIELD_WORK_US] = 0.8 * time_us;
        samples[BRACKET_BASELINE].field[FIELD_TOTAL_US] =
            speedup * time_us * exp(baseline_noise * normal(&seed));
        samples[BRACKET_BASELINE].field[FIELD_WORK_US] = 0.75 * time_us;
        rounds_add(&rounds, samples);
    }
    struct result result = result_empty();
    summary_fill(&rounds, &defaults, &result);
    rounds_clear(&rounds);
    return result;
}

static void speedup_interval_covers_the_truth(void **state)
{
    (void)state;
    int covered = 0;
    for (int seed = 0; seed < 400; seed++) {
        struct result result = simulate_kernel(1.5, 0.02, random_mix(seed + 1));
        covered += result.speedup_lo <= 1.5 && 1.5 <= result.speedup_hi;
        assert_float_equal(result.exposed_us, 200, 30);
        assert_true(isnan(result.comm_us) && isnan(result.overlap));
    }
    assert_in_range(covered, 364, 398);
}

static void a_scattered_baseline_makes_the_row_noisy(void **state)
{
    (void)state;
    assert_int_equal(simulate_kernel(1.5, 0.01, 1).flags, 0);
    assert_int_equal(simulate_kernel(1.5, 0.3, 1).flags, 1U << FLAG_NOISY);
}

/* The baseline computes for 750 us, and communicates for 250 or 2250 us. */
static void the_ideal_is_the_longer_part_of_the_baseline(void **state)
{
    (void)state;
    assert_float_equal(simulate_kernel(1, 0.01, 1).ideal_us, 750, 15);
    assert_float_equal(simulate_kernel(3, 0.01, 1).ideal_us, 2250, 45);

    struct result baseline = {.mops = 100, .total_us = 10, .ideal_us = 8};
    struct result of_half_the_size = {.mops = 125, .total_us = 4};
    summary_add_speedup(&baseline, &baseline, &defaults, &of_half_the_size);
    assert_float_equal(of_half_the_size.ideal_us, 4, 1e-6);
}

static void a_baseline_that_drifted_widens_the_speedup(void **state)
{
    (void)state;
    struct result before = {.mops = 100, .total_us = 10, .total_hi_us = 10}, after = before;
    struct result result = {.mops = 200, .total_us = 5, .total_hi_us = 5};
    summary_add_speedup(&before, &after, &defaults, &result);
    assert_true(result.speedup_lo == 2 && result.speedup_hi == 2 && result.flags == 0);
    after.mops = 200;
    summary_add_speedup(&before, &after, &defaults, &result);
    assert_float_equal(result.speedup_lo, 1, 1e-6);
    assert_float_equal(result.speedup_hi, 2, 1e-6);
    assert_true(has(result, FLAG_NOISY));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interval_covers_the_truth_under_the_stopping_rule),
        cmocka_unit_test(the_gain_over_a_blocking_call_is_covered),
        cmocka_unit_test(exact_times_give_the_formula_unclamped),
        cmocka_unit_test(each_flag_is_raised_by_its_cause),
        cmocka_unit_test(a_slow_operation_is_controlled_in_its_first_rounds_only),
        cmocka_unit_test(a_busy_library_thread_is_charged),
        cmocka_unit_test(a_time_within_the_scatter_gives_no_overlap),
        cmocka_unit_test(hiding_more_than_there_is_marks_the_row),
        cmocka_unit_test(work_of_the_wrong_length_is_found_and_sized_again),
        cmocka_unit_test(a_stall_among_two_rounds_is_found_and_changes_no_work),
        cmocka_unit_test(one_round_has_no_interval),
        cmocka_unit_test(estimates_match_textbook_values),
        cmocka_unit_test(speedup_interval_covers_the_truth),
        cmocka_unit_test(a_scattered_baseline_makes_the_row_noisy),
        cmocka_unit_test(the_ideal_is_the_longer_part_of_the_baseline),
        cmocka_unit_test(a_baseline_that_drifted_widens_the_speedup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
