/* Makes the steps of a script, and keeps their requests. It knows nothing of time or work. */
#pragma once

#include "replay/accesses.h"
#include "runtime/poller.h"

struct player {
    const struct script *script;
    struct checker checker;
    bool checks_all;   /* every transfer, as it completes; otherwise the last of each request */
    bool trusts_sends; /* no rank sends a message from a buffer that it also receives into */
    const struct step *wrong; /* the first whose data was */

    /* The player's own. */
    struct accesses accesses;
    struct poller poller;
    struct slot *slots; /* by request number; 0 is for blocking calls */
    MPI_Request *waited;
    MPI_Message *messages;
    int64_t slot_count, polled;
    int64_t posted_end; /* no slot from here on has a request in flight */
};

/* Collective, as are player_begin and player_end. */
struct player player_create(const struct script *script, const struct objects *objects,
                            const struct transfers *transfers, const struct cursor *end,
                            const struct team *team);
void player_free(struct player *player);

/* A replay is player_begin, player_step for each timed step, player_drain and player_end. */
void player_begin(struct player *player, enum sizes sizes, uint32_t iteration, bool checks_all);
void player_step(struct player *player, const struct step *step);
void player_drain(struct player *player);
/* Returns whether the data was right. */
bool player_end(struct player *player);

/* A progress_step_fn, for the computation after each player_step. */
bool player_poll(void *player);
