/* Finds the message that each MPI_Isendrecv received, which the recorder cannot see. */
#pragma once

#include "runtime/team.h"
#include "trace/reader.h"

/* Collective. Gives each such event a call with the source, tag and bytes of its message. Receives
 * are matched in the order of their posting, each to the earliest message that fits it and that no
 * other receive is known to need. Returns NULL, or a message to be freed. */
char *matching_fill(struct trace *trace, const struct team *team);
