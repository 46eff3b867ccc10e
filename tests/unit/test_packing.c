#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "replay/packing.h"

static char byte;
static struct transfer message = {.out = &byte, .sent[SIZES_RECORDED].bytes = MIB};

static const struct trace_call irecv = {.op = TRACE_RECV, .form = TRACE_NONBLOCKING},
                               isend = {.op = TRACE_SEND, .form = TRACE_NONBLOCKING},
                               waitall = {.op = TRACE_WAIT};

static struct step steps[] = {
    {&irecv, .work_us = 1000},   {&isend, .transfer = &message}, {&isend, .transfer = &message},
    {&waitall, .work_us = 1000}, {&isend, .transfer = &message},
};
static const struct script script = {.steps = steps, .step_count = COUNT_OF(steps)};

static void messages_are_written_before_their_posts_and_not_before_a_wait(void **state)
{
    (void)state;
    struct packings packings = packing_plan(&script, 1);
    assert_int_equal(packings.transfer_count, 2);
    assert_int_equal(packings.all[0].step, 0);
    assert_int_equal(packings.all[0].count, 2);
    assert_int_equal(packings.all[1].step, -1);
    packing_free(&packings);
}

static void a_gap_takes_no_more_than_it_has_time_for(void **state)
{
    (void)state;
    struct packings some = packing_plan(&script, 0.3), none = packing_plan(&script, 0.1);
    assert_int_equal(some.transfer_count, 1);
    assert_int_equal(none.transfer_count, 0);
    packing_free(&some);
    packing_free(&none);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_are_written_before_their_posts_and_not_before_a_wait),
        cmocka_unit_test(a_gap_takes_no_more_than_it_has_time_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
