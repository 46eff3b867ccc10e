/* Pairs of ranks and their CPUs, on machines described here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/memory.h"
#include "base/random.h"
#include "micro/traffic/pairs.h"
#include "runtime/cores.h"

/* Four cores of two hardware threads: CPU n and n + 4 share a core. */
static void assign(struct cores *places, int ranks, const unsigned *masks)
{
    int core_of[CPU_SETSIZE];
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        core_of[cpu] = cpu < 8 ? cpu % 4 : cpu;
    for (int rank = 0; rank < ranks; rank++) {
        places[rank] = (struct cores){0};
        for (int cpu = 0; cpu < 8; cpu++)
            if (masks[rank] >> cpu & 1)
                CPU_SET(cpu, &places[rank].given);
    }
    cores_assign(places, ranks, core_of);
}

static void unbound_ranks_get_a_core_and_a_spare_each(void **state)
{
    (void)state;
    struct cores places[2];
    assign(places, 2, (unsigned[]){0xff, 0xff});
    for (int rank = 0; rank < 2; rank++) {
        assert_int_equal(places[rank].own, rank);
        assert_int_equal(places[rank].sibling, rank + 4);
        assert_int_equal(places[rank].spare, rank + 2);
        assert_int_equal(CPU_COUNT(&places[rank].unused), 4);
        assert_false(places[rank].shared || places[rank].crowded);
    }
}

static void free_cores_are_dealt_out_for_threads(void **state)
{
    (void)state;
    struct cores places[2];
    assign(places, 1, (unsigned[]){0xff});
    assert_int_equal(CPU_COUNT(&places[0].spares), 3);
    for (int core = 1; core < 4; core++)
        assert_true(CPU_ISSET(core, &places[0].spares));
    assign(places, 2, (unsigned[]){0xff, 0xff});
    for (int rank = 0; rank < 2; rank++) {
        assert_int_equal(CPU_COUNT(&places[rank].spares), 1);
        assert_true(CPU_ISSET(rank + 2, &places[rank].spares));
    }
}

static void ranks_stay_within_what_they_were_given(void **state)
{
    (void)state;
    struct cores places[2];
    assign(places, 2, (unsigned[]){0x06, 0x02});
    assert_int_equal(places[0].own, 2);
    assert_int_equal(places[1].own, 1);
    assert_true(places[0].spare < 0 && places[0].sibling < 0 && !places[0].shared);
}

static void sharing_a_core_or_a_cpu_is_noticed(void **state)
{
    (void)state;
    struct cores places[3];
    assign(places, 2, (unsigned[]){0x01, 0x10});
    assert_true(places[0].shared && !places[0].crowded);
    assign(places, 3, (unsigned[]){0x03, 0x03, 0x03});
    assert_true(places[0].shared && places[0].crowded);
}

static void pairs_are_mutual_and_as_many_as_can_be(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 500; trial++) {
        int ranks = 1 + (int)random_below(&seed, 12), nodes = 0, largest = 0, most_within = 0;
        int *node_of = memory_new(ranks, sizeof *node_of), sizes[12] = {0}, partner_of[12];
        for (int rank = 0; rank < ranks; rank++) {
            int node = node_of[rank] = (int)random_below(&seed, MIN(nodes + 1, 4));
            nodes = MAX(nodes, node + 1);
            most_within += ++sizes[node] % 2 == 0;
            largest = MAX(largest, sizes[node]);
        }
        struct node_map map = node_map_listed(node_of, ranks);
        for (int placement = PLACEMENT_AUTO; placement <= PLACEMENT_WITHIN; placement++) {
            bool across =
                placement == PLACEMENT_ACROSS || (placement == PLACEMENT_AUTO && nodes > 1);
            int pairs = across ? MIN(ranks / 2, ranks - largest) : most_within, paired = 0;
            for (int rank = 0; rank < ranks; rank++)
                partner_of[rank] = pairs_partner(pairs_of(&map, placement), rank);
            for (int rank = 0; rank < ranks; rank++) {
                int partner = partner_of[rank];
                paired += partner >= 0;
                assert_true(partner < 0 || (partner != rank && partner_of[partner] == rank &&
                                            (node_of[partner] != node_of[rank]) == across));
            }
            assert_int_equal(paired, 2 * pairs);
        }
        node_map_free(&map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unbound_ranks_get_a_core_and_a_spare_each),
        cmocka_unit_test(free_cores_are_dealt_out_for_threads),
        cmocka_unit_test(ranks_stay_within_what_they_were_given),
        cmocka_unit_test(sharing_a_core_or_a_cpu_is_noticed),
        cmocka_unit_test(pairs_are_mutual_and_as_many_as_can_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
