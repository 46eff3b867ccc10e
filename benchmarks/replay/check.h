/* What a replay's data must be. All that a rank sends is one byte, repeated, which depends on the
 * rank and on the iteration. accesses.h checks one-sided calls. */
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

/* All of a buffer's data, as one byte. */
void check_fill(char *data, const struct layout *layout, uint8_t byte);
bool check_holds(char *data, const struct layout *layout, uint8_t byte);
