/* The MPI call that each kind of step makes. */
#pragma once

#include "replay/transfers.h"

/* What one call is made with. */
struct arguments {
    const struct step *step;
    const struct object *object;
    enum sizes sizes;
    enum trace_form form;
    MPI_Request *request;
    MPI_Message *messages; /* by number */
    MPI_Aint displacement; /* of a one-sided call */
};

void calls_message(const struct arguments *arguments);
void calls_collective(const struct arguments *arguments);
void calls_one_sided(const struct arguments *arguments);
void calls_epoch(const struct arguments *arguments);

/* Whether the library can make a persistent request of the step's call. Any other is posted anew
 * at each start. */
bool calls_can_persist(const struct trace_call *call);
