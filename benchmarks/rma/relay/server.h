/* Receives the messages between nodes, and parks each batch until it can be served. A target, its
 * ghost or a thief runs it. */
#pragma once

#include "rma/relay/relay.h"

void server_create(struct relay *relay);
void server_free(struct relay *relay);

/* Tests the relay's requests, and serves the batches for this rank or its clients. Returns whether
 * anything happened. */
bool server_poll(struct relay *relay);

/* The same, but claims no offered batch: a rank that is about to compute could not finish it. */
void server_poll_without_claims(struct relay *relay);

/* Claims and serves one batch that was offered for a computing node peer, if there is one. */
bool server_steal(struct relay *relay);

/* A team_done_fn: whether this rank has acknowledged every offered batch that it claimed. */
bool server_has_no_claims(void *relay);

/* While declining, this rank makes no new claims, so that it can leave its wait. */
void server_decline_offers(struct relay *relay, bool declining);
