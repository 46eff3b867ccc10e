/* Checks one-sided data. objects.h says what a window holds.
 *
 * In a replay that checks everything, what a call fetched is checked as soon as MPI says that the
 * call is complete. Its buffers are then spoiled, so that the next call must fill them again, and
 * so that a library that reads one too late writes wrong data. */
#pragma once

#include "replay/check.h"

struct step_list {
    const struct step **steps;
    int64_t count;
};

/* Starts zeroed, but for the checker. */
struct accesses {
    const struct checker *checker;
    const struct step *wrong;  /* the first whose data was */
    struct step_list open;     /* those that wait for a flush, or for the end of their epoch */
    struct step_list complete; /* not yet spoiled: a call in flight may share their buffers */
    int64_t in_flight;
};

void accesses_free(struct accesses *accesses);

/* Around every replay, while no epoch is open. With `checks_all`, the second reads back what this
 * rank wrote; without, it checks what reads have left in their buffers. */
void accesses_prepare(struct accesses *accesses);
void accesses_finish(struct accesses *accesses, const struct script *script, bool checks_all);

/* The rest are for a replay that checks everything. The first comes before a one-sided call, and
 * returns the displacement to use. */
MPI_Aint accesses_begin(struct accesses *accesses, const struct step *step);
/* After the wait for the step's request. */
void accesses_complete(struct accesses *accesses, const struct step *step);
/* After a call that synchronises a window. */
void accesses_synchronise(struct accesses *accesses, const struct step *step);
