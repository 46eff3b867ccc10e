#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "progress/pace.h"

static const double START_US = 1e6, SECOND_US = 1e6;

/* Steps for a second, and returns how many were made. */
static int step_for_a_second(struct pace *pace, double *now_us, double step_us)
{
    int steps = 0;
    for (double end_us = *now_us + SECOND_US; *now_us < end_us; steps++)
        *now_us = pace_after_step(pace, *now_us, *now_us + step_us);
    return steps;
}

static void steps_keep_their_distance_whether_data_moves_or_not(void **state)
{
    (void)state;
    double now_us = START_US;
    assert_in_range(step_for_a_second(&(struct pace){0}, &now_us, 1), 2000, 2600);
    assert_in_range(step_for_a_second(&(struct pace){0}, &now_us, 20), 2000, 3400);
}

static void a_conversation_after_silence_is_answered_soon(void **state)
{
    (void)state;
    struct pace pace = {0};
    double now_us = START_US;
    step_for_a_second(&pace, &now_us, 1);
    double began_us = now_us;
    for (int message = 0; message < 5; message++)
        now_us = pace_after_step(&pace, now_us, now_us + 10);
    assert_true(now_us - began_us < 200);
}

static void vain_calls_become_rare_until_one_is_of_use(void **state)
{
    (void)state;
    struct pace pace = {0};
    double now_us = START_US;
    int calls = 0;
    for (; now_us < START_US + SECOND_US; calls++)
        now_us = pace_after_call(&pace, pace_after_miss(&pace, now_us));
    assert_in_range(calls, 90, 120);
    step_for_a_second(&pace, &now_us, 1);
    assert_true(pace_after_miss(&pace, now_us) == now_us);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_keep_their_distance_whether_data_moves_or_not),
        cmocka_unit_test(a_conversation_after_silence_is_answered_soon),
        cmocka_unit_test(vain_calls_become_rare_until_one_is_of_use),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
