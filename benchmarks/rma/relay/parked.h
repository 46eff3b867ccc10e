/* The batches that cannot begin yet, in the order of their arrival. No MPI is called.
 *
 * A poll must not take longer because many are parked. So a look at them gives up after PARKED_SPAN
 * refusals among the oldest, which are the likeliest to be ready, and as many among the others,
 * which take turns. */
#pragma once

#include <sys/queue.h>

#include "base/base.h"

enum { PARKED_SPAN = 32 };

/* The first member of a block that free() releases. */
struct parked_entry {
    TAILQ_ENTRY(parked_entry) link;
};

struct parked {
    TAILQ_HEAD(, parked_entry) entries;
    struct parked_entry *next_turn;
};

/* Returns whether it has dealt with the entry, which is then removed and freed. */
typedef bool parked_take_fn(struct parked_entry *entry);

void parked_init(struct parked *parked);
void parked_add(struct parked *parked, struct parked_entry *entry);

/* Takes as many as it finds, and passes the turn on. Returns whether it took any. */
bool parked_retry(struct parked *parked, parked_take_fn *take);

/* Takes at most one, of those that the next parked_retry would look at. */
bool parked_take_one(struct parked *parked, parked_take_fn *take);
