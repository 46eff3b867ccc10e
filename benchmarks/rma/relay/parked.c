#include "rma/relay/parked.h"

#include <limits.h>
#include <stdlib.h>

struct look {
    struct parked *parked;
    parked_take_fn *take;
    int taken, most;
};

void parked_init(struct parked *parked)
{
    TAILQ_INIT(&parked->entries);
    parked->next_turn = NULL;
}

void parked_add(struct parked *parked, struct parked_entry *entry)
{
    TAILQ_INSERT_TAIL(&parked->entries, entry, link);
}

/* Returns the first entry that it has not looked at. */
static struct parked_entry *look_from(struct look *look, struct parked_entry *entry)
{
    struct parked *parked = look->parked;
    for (int refused = 0; entry && refused < PARKED_SPAN && look->taken < look->most;) {
        struct parked_entry *next = TAILQ_NEXT(entry, link);
        if (look->take(entry)) {
            if (parked->next_turn == entry)
                parked->next_turn = next;
            TAILQ_REMOVE(&parked->entries, entry, link);
            free(entry);
            look->taken++;
        } else {
            refused++;
        }
        entry = next;
    }
    return entry;
}

/* Returns whose turn is next: NULL for the first after the oldest. */
static struct parked_entry *look_at_both_spans(struct look *look)
{
    struct parked *parked = look->parked;
    struct parked_entry *after_oldest = look_from(look, TAILQ_FIRST(&parked->entries));
    if (!after_oldest)
        return NULL;
    return look_from(look, parked->next_turn ? parked->next_turn : after_oldest);
}

bool parked_retry(struct parked *parked, parked_take_fn *take)
{
    struct look look = {parked, take, .most = INT_MAX};
    parked->next_turn = look_at_both_spans(&look);
    return look.taken > 0;
}

bool parked_take_one(struct parked *parked, parked_take_fn *take)
{
    struct look look = {parked, take, .most = 1};
    look_at_both_spans(&look);
    return look.taken > 0;
}
