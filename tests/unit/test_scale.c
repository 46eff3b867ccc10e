/* The structures that keep a rank's memory and its polls from growing with the job. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/lazy_array.h"
#include "base/memory.h"
#include "base/random.h"
#include "rma/relay/parked.h"
#include "rma/relay/requests.h"
#include "runtime/node_map.h"

enum { MANY = 2000 };

static void start_at_index(void *element, int64_t index, void *context)
{
    (void)context;
    *(int64_t *)element += index;
}

static void a_lazy_array_holds_only_what_was_used(void **state)
{
    (void)state;
    const int64_t stride = 4096;
    struct lazy_array array = lazy_array_create(sizeof(int64_t), start_at_index, NULL);
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < MANY; i++) {
            int64_t *element = lazy_array_at(&array, i * stride);
            assert_int_equal((*element)++, i * stride + pass);
            assert_ptr_equal(element, array.elements[i]);
            assert_ptr_equal(element, lazy_array_at(&array, i * stride));
        }
    }
    assert_int_equal(array.count, MANY);
    lazy_array_free(&array);
}

static void check_map(const struct node_map *map, const int *node_of)
{
    int index = 0;
    for (int node = 0; node < map->nodes; node++) {
        int node_rank = 0;
        for (int rank = 0; rank < map->ranks; rank++) {
            if (node_of[rank] != node)
                continue;
            assert_int_equal(node_map_node(map, rank), node);
            assert_int_equal(node_map_node_rank(map, rank), node_rank);
            assert_int_equal(node_map_rank(map, node, node_rank++), rank);
            assert_int_equal(node_map_index(map, rank), index);
            assert_int_equal(node_map_rank_at(map, index++), rank);
        }
        assert_int_equal(node_map_node_size(map, node), node_rank);
    }
    assert_int_equal(index, map->ranks);
}

static void a_map_of_three_numbers_says_what_its_tables_would(void **state)
{
    (void)state;
    for (int ranks = 1; ranks <= 20; ranks++) {
        for (int block = 1; block <= ranks; block++) {
            for (int nodes = 1; (nodes - 1) * block < ranks; nodes++) {
                int *node_of = memory_new(ranks, sizeof *node_of);
                for (int rank = 0; rank < ranks; rank++)
                    node_of[rank] = rank / block % nodes;
                check_map(&(struct node_map){.ranks = ranks, .nodes = nodes, .block = block},
                          node_of);
                struct node_map listed = node_map_listed(node_of, ranks);
                check_map(&listed, node_of);
                node_map_free(&listed);
            }
        }
    }
}

/* Batches and requests are numbers here. Each is ready when the test says so, and is handled once.
 */
static bool ready[MANY], handled[MANY];
static int looked_at;

static void handle(void *flag)
{
    assert_true(ready[(bool *)flag - handled] && !*(bool *)flag);
    *(bool *)flag = true;
}

/* Makes all ready, one at a time in a random order. No poll may look at many more than it handles,
 * and none may be missed for longer than the others take to have their turns. */
static void check_polls(bool (*poll)(void *), void *state, int span)
{
    uint64_t seed = 1;
    for (int left = MANY; left > 0; left--) {
        int next = (int)random_below(&seed, MANY), polls = 0;
        while (ready[next])
            next = (next + 1) % MANY;
        for (ready[next] = true; !handled[next]; polls++) {
            looked_at = 0;
            bool found = poll(state);
            assert_int_equal(found, handled[next]);
            assert_in_range(looked_at, 1, 3 * span);
            assert_in_range(polls, 0, MANY / span + 1);
        }
    }
    assert_false(poll(state));
    for (int i = 0; i < MANY; i++)
        ready[i] = handled[i] = false;
}

struct numbered {
    struct parked_entry entry;
    int number;
};

static bool take_if_ready(struct parked_entry *entry)
{
    int number = ((struct numbered *)entry)->number;
    looked_at++;
    if (ready[number])
        handle(&handled[number]);
    return ready[number];
}

static bool retry(void *parked)
{
    return parked_retry(parked, take_if_ready);
}

static bool refuse(struct parked_entry *entry)
{
    (void)entry;
    return false;
}

/* As a thief does: what its own retry refuses, it may steal. */
static bool steal(void *parked)
{
    return parked_retry(parked, refuse) || parked_take_one(parked, take_if_ready);
}

static void a_poll_looks_at_few_parked_batches_and_misses_none(void **state)
{
    (void)state;
    for (int steals = 0; steals < 2; steals++) {
        struct parked parked;
        parked_init(&parked);
        for (int i = 0; i < MANY; i++) {
            struct numbered *batch = memory_new(1, sizeof *batch);
            batch->number = i;
            parked_add(&parked, &batch->entry);
        }
        check_polls(steals ? steal : retry, &parked, PARKED_SPAN);
    }
}

/* A handle is its request's number, plus one. */
int MPI_Testsome(int incount, MPI_Request array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status array_of_statuses[])
{
    (void)array_of_statuses;
    looked_at += incount;
    *outcount = 0;
    for (int i = 0; i < incount; i++) {
        MPI_Request *request = &array_of_requests[i];
        if (*request != MPI_REQUEST_NULL && ready[(intptr_t)*request - 1]) {
            *request = MPI_REQUEST_NULL;
            array_of_indices[(*outcount)++] = i;
        }
    }
    return MPI_SUCCESS;
}

static bool poll_requests(void *requests)
{
    return requests_poll(requests);
}

static void a_poll_tests_few_requests_and_misses_none(void **state)
{
    (void)state;
    struct requests requests = {0};
    for (intptr_t i = 0; i < MANY; i++)
        *requests_add(&requests, handle, &handled[i]) = (MPI_Request)(i + 1); /* NOLINT */
    assert_false(requests_poll(&requests));
    check_polls(poll_requests, &requests, REQUESTS_SPAN);
    assert_int_equal(requests.count, 0);
    requests_free(&requests);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lazy_array_holds_only_what_was_used),
        cmocka_unit_test(a_map_of_three_numbers_says_what_its_tables_would),
        cmocka_unit_test(a_poll_looks_at_few_parked_batches_and_misses_none),
        cmocka_unit_test(a_poll_tests_few_requests_and_misses_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
