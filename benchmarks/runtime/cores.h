/* Which CPU each rank of a node, and each helper thread, runs on. */
#pragma once

#include <mpi.h>
#include <sched.h>

#include "base/base.h"

/* One rank's place. CPUs come only from those that the launcher gave it; -1 means none. */
struct cores {
    cpu_set_t given;
    cpu_set_t unused; /* those of `given` on a core that holds no rank */
    cpu_set_t spares; /* its share of those cores, one CPU of each; `spare` is the first */
    int own;
    int spare;    /* on a core that no rank and no other helper has */
    int sibling;  /* another hardware thread of its own core */
    bool crowded; /* some ranks of the node must share a CPU */
    bool shared;  /* some ranks of the node must share a core */
    bool bound;   /* by cores_bind */
};

/* Fills places[0..ranks) from their `given` sets. core_of names each CPU's core by one of its CPUs.
 */
void cores_assign(struct cores *places, int ranks, const int *core_of);

/* Collective over the ranks of one node. Changes nothing. */
struct cores cores_survey(MPI_Comm node_comm);

/* Binds the calling thread to its own CPU, unless the node is crowded. */
void cores_bind(struct cores *cores);

/* Moves other threads of this process off the CPU that cores_bind chose: a thread that the library
 * starts later inherits that binding. Threads that somebody bound elsewhere stay there. */
void cores_evict_threads(const struct cores *cores);

/* Calls visit for each thread of this process. */
void cores_each_thread(void (*visit)(int thread_id, const cpu_set_t *cpus, void *context),
                       void *context);

static inline cpu_set_t cores_only(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return set;
}
