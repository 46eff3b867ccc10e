/* Memory that all the ranks of a node map. Each brings one part of it.
 *
 * It is a file in /dev/shm that never has a name, so no way of ending the job can leave it behind.
 * Its pages are reserved before they are touched, so a full /dev/shm is an error and no SIGBUS. */
#pragma once

#include "runtime/team.h"

struct shared {
    char *base;
    size_t size_bytes;
    char **parts; /* by rank in the node; zeroed and page-aligned */
    int file;
};

/* Collective. False on every rank, with the error set, if any node has no room. */
bool shared_create(struct shared *shared, const struct team *team, size_t my_bytes,
                   struct error *error);

/* Not collective: the others keep their mappings. */
void shared_free(struct shared *shared);
