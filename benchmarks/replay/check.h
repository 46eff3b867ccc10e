/* What a replay's data must be. All that a rank sends is one byte, repeated, which depends on the
 * rank and on the iteration. objects.h has the rule for windows. */
#pragma once

#include "replay/transfers.h"

struct checker {
    const struct objects *objects;
    const struct transfers *transfers;
    int rank;
    uint32_t iteration;
    enum sizes sizes;
};

/* Gives what this rank sends the contents of the iteration. */
void check_prepare(const struct checker *checker);

/* Before a message or a collective: makes what it will receive wrong, and what it sends in place
 * right. */
void check_before(const struct checker *checker, const struct step *step);
/* Once it has completed. */
bool check_after(const struct checker *checker, const struct step *step);

/* Around a whole replay, while no epoch is open. The second reads back all that this rank wrote. */
void check_before_windows(const struct checker *checker);
bool check_after_windows(const struct checker *checker);
