/* What a sequential model cannot predict: all ranks contend for the same words, and for one lock.
 */
#pragma once

#include "one_sided_runner.h"

/* The words of the last rank's window. A record is two halves, which its writers keep equal. */
enum { COUNTER, ELECTED, FIRST_HALF, SECOND_HALF, CONTENDED_WORDS };
enum { TICKETS = 5, UPDATES = 2 }; /* for each rank */

static void expect(const struct runner *runner, bool condition, const char *what)
{
    if (!condition)
        fatal("MISMATCH: %s: rank %d: %s", case_text, runner->me, what);
}

static void move_word(struct runner *runner, enum rma_kind kind, uint64_t *value, size_t word)
{
    int target = runner->script.ranks - 1;
    rma_move(runner->window, kind, value, sizeof *value, target, word * sizeof *value, NULL);
    rma_flush(runner->window, target);
}

/* Every rank draws tickets from one counter, and tries to be the one that is elected. */
static void contend_for_words(struct runner *runner, const uint64_t *words)
{
    const struct team *team = runner->progress->workers;
    const int target = team->size - 1;
    struct rma_atomic tickets[TICKETS], vote = {.operand = (uint64_t)runner->me + 1};
    set_position(runner, "contending for words");
    rma_open(runner->window, NULL);
    lock_if_needed(runner, target);
    for (int i = 0; i < TICKETS; i++) {
        tickets[i] = (struct rma_atomic){.operand = 1, .fetched = UINT64_MAX};
        rma_atomic(runner->window, RMA_FETCH_AND_OP, &tickets[i], target, COUNTER * sizeof *words);
    }
    if (!runner->script.without_swaps)
        rma_atomic(runner->window, RMA_COMPARE_AND_SWAP, &vote, target, ELECTED * sizeof *words);
    unlock_if_held(runner);
    rma_close(runner->window);
    barrier_if_passive(runner);

    int total = team->size * TICKETS, drawn[RANKS_MAX * TICKETS] = {0};
    for (int i = 0; i < TICKETS; i++) {
        expect(runner, tickets[i].fetched < (uint64_t)total, "a ticket is out of range");
        drawn[tickets[i].fetched]++;
    }
    team_allreduce(team, drawn, total, MPI_INT, MPI_SUM);
    for (int ticket = 0; ticket < total; ticket++)
        expect(runner, drawn[ticket] == 1, "a ticket was not drawn exactly once");
    uint64_t ends[] = {words[COUNTER], words[ELECTED]};
    team_broadcast(team, ends, sizeof ends, target);
    expect(runner, ends[0] == (uint64_t)total, "the counter is wrong");
    if (!runner->script.without_swaps)
        expect(runner, ends[1] > 0 && vote.fetched == (ends[1] == vote.operand ? 0 : ends[1]),
               "not exactly one swap succeeded");
}

/* Writers read, change and write the record. Without exclusion an update would be lost, or a reader
 * would find the halves apart. */
static void contend_for_lock(struct runner *runner, const uint64_t *words)
{
    const int target = runner->script.ranks - 1;
    set_position(runner, "contending for a lock");
    for (int turn = 0; turn < 2 * UPDATES; turn++) {
        bool writes = (turn + runner->me) % 2;
        uint64_t first, second;
        rma_lock(runner->window, target, writes ? RMA_EXCLUSIVE : RMA_SHARED);
        move_word(runner, RMA_GET, &first, FIRST_HALF);
        compute(runner, 20);
        move_word(runner, RMA_GET, &second, SECOND_HALF);
        expect(runner, first == second, "a record was seen half written");
        first++;
        if (writes) {
            move_word(runner, RMA_PUT, &first, FIRST_HALF);
            rma_move(runner->window, RMA_PUT, &first, sizeof first, target,
                     SECOND_HALF * sizeof first, NULL);
        }
        rma_unlock(runner->window);
    }
    barrier_if_passive(runner);
    uint64_t updates = (uint64_t)runner->script.ranks * UPDATES;
    if (runner->me == target)
        expect(runner, words[FIRST_HALF] == updates && words[SECOND_HALF] == updates,
               "an update was lost");
}

/* All ranks meet while each holds the shared lock. One that excluded the others would hang. */
static void share_lock(struct runner *runner)
{
    uint64_t word;
    set_position(runner, "sharing a lock");
    barrier_if_passive(runner);
    rma_lock(runner->window, runner->script.ranks - 1, RMA_SHARED);
    move_word(runner, RMA_GET, &word, COUNTER);
    team_barrier(runner->progress->workers);
    rma_unlock(runner->window);
}

/* On a window whose script has ended. */
static void contend(struct runner *runner)
{
    if (runner->open)
        close_epoch(runner, false);
    uint64_t *words = (uint64_t *)runner->memory[BYTES];
    memset(words, 0, CONTENDED_WORDS * sizeof *words);
    change_group(runner, EVERYONE);
    barrier_if_passive(runner);
    if (!runner->script.without_gets)
        contend_for_words(runner, words);
    if (runner->script.locks_targets) {
        contend_for_lock(runner, words);
        share_lock(runner);
    }
}
