#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "replay/buffers.h"

static void receives_that_adjoined_take_no_more_memory_than_they_did(void **state)
{
    (void)state;
    enum { REQUESTS = 1000, BYTES = 16, ADDRESS = 0x10040 };
    char *places[REQUESTS];
    struct buffer_set buffers = {0};
    for (int index = 0; index < REQUESTS; index++)
        buffers_ask(&buffers, (struct span){SPACE_RECEIVED + 2 * index, ADDRESS + BYTES * index,
                                            BYTES, &places[index]});
    assert_int_equal(buffers_merge(&buffers), ADDRESS % 4096 + REQUESTS * BYTES);
    buffers_allocate(&buffers);
    for (int index = 1; index < REQUESTS; index++)
        assert_ptr_equal(places[index], places[index - 1] + BYTES);
    buffers_free(&buffers);
}

static void only_buffers_of_one_space_share_memory(void **state)
{
    (void)state;
    char *sent, *inside, *received;
    struct buffer_set buffers = {0};
    buffers_ask(&buffers, (struct span){SPACE_RECEIVED, 0x10040, 5000, &received});
    buffers_ask(&buffers, (struct span){SPACE_SENT, 0x10080, 8, &inside});
    buffers_ask(&buffers, (struct span){SPACE_SENT, 0x10040, 5000, &sent});
    buffers_merge(&buffers);
    buffers_allocate(&buffers);
    assert_ptr_equal(inside, sent + 0x40);
    assert_true(received >= sent + 5000);
    assert_int_equal((uintptr_t)sent % 4096, 0x40);
    assert_int_equal((uintptr_t)received % 4096, 0x40);
    buffers_free(&buffers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(receives_that_adjoined_take_no_more_memory_than_they_did),
        cmocka_unit_test(only_buffers_of_one_space_share_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
