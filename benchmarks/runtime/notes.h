/* Tells a few ranks something that they do not know to expect, at a cost that follows the number of
 * notes and the logarithm of the team's size. An all-to-all would cost in proportion to the size.
 */
#pragma once

#include "runtime/team.h"

struct note {
    int peer;
    int64_t value;
};

/* Collective. Sends each note to its peer, which has at most one from this rank. Returns the notes
 * that came, by ascending sender, and their number. To be freed. */
struct note *notes_exchange(const struct team *team, const struct note *out, int count,
                            int *received);

/* The note from a peer, among those that came; or NULL. */
const struct note *notes_from(int peer, const struct note *notes, int count);
