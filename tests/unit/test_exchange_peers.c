/* Ordering the peers of a plan. With a million of them, work that grew with their square would not
 * end within a test's time. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/memory.h"
#include "kernels/exchange/ranks.h"
#include "kernels/exchange/transfer.h"

enum { SIZE = 1000000, RANK = 777 };

static struct ranks multiples_of(int factor)
{
    struct ranks ranks = {0};
    for (int rank = 0; rank < SIZE; rank += factor)
        MEMORY_APPEND(ranks.items, ranks.count, rank);
    return ranks;
}

static void a_union_has_each_rank_once_from_the_next_one_up(void **state)
{
    (void)state;
    struct ranks set = multiples_of(2), more = multiples_of(3);
    ranks_include(&set, more, RANK, SIZE);
    int found = 0;
    for (int step = 1; step <= SIZE; step++) {
        int peer = (RANK + step) % SIZE;
        assert_int_equal(ranks_place(peer, RANK, SIZE), step - 1);
        if (peer % 2 == 0 || peer % 3 == 0)
            assert_int_equal(set.items[found++], peer);
    }
    assert_int_equal(set.count, found);
    free(set.items);
    free(more.items);
}

static void sorting_keeps_the_order_of_each_peers_transfers(void **state)
{
    (void)state;
    const int peers = SIZE / 4, each = 2;
    struct transfers transfers = {0};
    for (int turn = 0; turn < each; turn++)
        for (int peer = peers - 1; peer >= 0; peer--)
            transfers_append(&transfers, (struct transfer){.peer = peer, .offset_bytes = turn});
    transfers_sort(&transfers, RANK, peers);
    assert_int_equal(transfers.count, peers * each);
    for (int i = 0; i < peers * each; i++) {
        assert_int_equal(transfers.items[i].peer, (RANK + 1 + i / each) % peers);
        assert_int_equal(transfers.items[i].offset_bytes, i % each);
    }
    transfers_free(&transfers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_union_has_each_rank_once_from_the_next_one_up),
        cmocka_unit_test(sorting_keeps_the_order_of_each_peers_transfers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
