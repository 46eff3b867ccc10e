/* Which strided design is fastest for a shape, on the network that this job really has. */
#pragma once

#include "rma/relay/relay.h"

/* Collective over the world, which must span several nodes. The first call under a strategy times
 * the designs between two nodes; later ones remember. NULL, with the error set, if there
 * is no room for the window. */
const struct crossover *crossover_measure(struct relay *relay, struct error *error);
