/* Matches a trace's messages one by one, where counting them is not enough. The recorder cannot see
 * what an MPI_Isendrecv received, and some programs send messages that nobody receives. */
#pragma once

#include "runtime/team.h"
#include "trace/reader.h"

/* Collective. Gives each MPI_Isendrecv the source, tag and bytes of its message, and sends to
 * nobody what nobody received. Receives are matched in the order of their posting, each to the
 * earliest message that fits it and that no other receive is known to need. No cursor may be on the
 * trace. Returns NULL, or a message to be freed. */
char *matching_fill(struct trace *trace, const struct team *team);
