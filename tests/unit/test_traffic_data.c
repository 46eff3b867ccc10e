#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "micro/traffic/data.h"

enum { ITEM_BYTES = 24, SLOT_BYTES = 2 * ITEM_BYTES, ITEMS = 3, EXTENT = 5 * ITEM_BYTES };

static const uint32_t slot_of[ITEMS] = {2, 0, 1};
static alignas(double) char here[EXTENT], there[EXTENT];
static const struct traffic_block source = {here, ITEM_BYTES, ITEMS, ITEM_BYTES, NULL};
static const struct traffic_block destination = {there, ITEM_BYTES, ITEMS, SLOT_BYTES, slot_of};

static void deliver(const struct traffic_data *data, size_t item)
{
    const double *from = (const double *)(here + item * ITEM_BYTES);
    double *to = (double *)(there + (size_t)slot_of[item] * SLOT_BYTES);
    if (!data->adds)
        memcpy(to, from, ITEM_BYTES);
    for (size_t i = 0; data->adds && i < ITEM_BYTES / sizeof(double); i++)
        to[i] += from[i];
}

static void iterate(struct traffic_data *data, size_t items)
{
    data->iterations++;
    traffic_data_stamp(&source, data);
    for (size_t item = 0; item < items; item++)
        deliver(data, item);
}

static struct traffic_data after_four_iterations(bool adds)
{
    struct traffic_data data = {.key = 7, .adds = adds};
    memset(there, 0, sizeof there);
    traffic_data_fill(&source, &data);
    for (int i = 0; i < 4; i++) {
        iterate(&data, ITEMS);
        assert_true(traffic_data_check(&destination, &data));
    }
    return data;
}

static void any_wrong_byte_shows_even_in_a_gap(void **state)
{
    (void)state;
    for (int adds = 0; adds < 2; adds++) {
        struct traffic_data data = after_four_iterations(adds);
        for (int at = 0; at < EXTENT; at++) {
            there[at] ^= 1;
            assert_false(traffic_data_check(&destination, &data));
            there[at] ^= 1;
        }
    }
}

static void an_item_left_from_the_iteration_before_shows(void **state)
{
    (void)state;
    for (int adds = 0; adds < 2; adds++) {
        struct traffic_data data = after_four_iterations(adds);
        iterate(&data, ITEMS - 1);
        assert_false(traffic_data_check(&destination, &data));
    }
}

static void an_accumulate_applied_twice_shows(void **state)
{
    (void)state;
    struct traffic_data data = after_four_iterations(true);
    deliver(&data, 1);
    assert_false(traffic_data_check(&destination, &data));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_wrong_byte_shows_even_in_a_gap),
        cmocka_unit_test(an_item_left_from_the_iteration_before_shows),
        cmocka_unit_test(an_accumulate_applied_twice_shows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
