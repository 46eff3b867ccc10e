#include "runtime/cores.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "runtime/topology.h"

/* How many ranks and helpers have been put on each CPU, and on each core. */
struct usage {
    const int *core_of;
    int on_cpu[CPU_SETSIZE], on_core[CPU_SETSIZE];
};

static int least_used(const struct usage *usage, const cpu_set_t *among)
{
    int best = -1, best_cost = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, among))
            continue;
        int cost = usage->on_cpu[cpu] * CPU_SETSIZE + usage->on_core[usage->core_of[cpu]];
        if (best < 0 || cost < best_cost) {
            best = cpu;
            best_cost = cost;
        }
    }
    return best;
}

static int take(struct usage *usage, int cpu)
{
    usage->on_cpu[cpu]++;
    usage->on_core[usage->core_of[cpu]]++;
    return cpu;
}

static void find_helper_cpus(struct cores *place, const struct usage *usage)
{
    place->sibling = place->spare = -1;
    CPU_ZERO(&place->spares);
    CPU_ZERO(&place->unused);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &place->given) || usage->on_cpu[cpu])
            continue;
        if (!usage->on_core[usage->core_of[cpu]])
            CPU_SET(cpu, &place->unused);
        else if (usage->core_of[cpu] == usage->core_of[place->own])
            place->sibling = cpu;
    }
}

/* Gives each rank one more free core, if it can use one. Returns whether any could. */
static bool deal_spares(struct cores *places, int ranks, struct usage *usage)
{
    bool dealt = false;
    for (struct cores *place = places; place < places + ranks; place++) {
        int cpu = least_used(usage, &place->unused);
        if (cpu < 0 || usage->on_core[usage->core_of[cpu]])
            continue;
        CPU_SET(take(usage, cpu), &place->spares);
        place->spare = place->spare < 0 ? cpu : place->spare;
        dealt = true;
    }
    return dealt;
}

void cores_assign(struct cores *places, int ranks, const int *core_of)
{
    struct usage usage = {.core_of = core_of};
    bool crowded = false, shared = false;

    /* Ranks with the least choice choose first. */
    for (int choices = 1; choices <= CPU_SETSIZE; choices++) {
        for (int rank = 0; rank < ranks; rank++) {
            if (CPU_COUNT(&places[rank].given) != choices)
                continue;
            int cpu = least_used(&usage, &places[rank].given);
            crowded |= usage.on_cpu[cpu] > 0;
            shared |= usage.on_core[core_of[cpu]] > 0;
            places[rank].own = take(&usage, cpu);
        }
    }
    for (int rank = 0; rank < ranks; rank++) {
        places[rank].crowded = crowded;
        places[rank].shared = shared;
        find_helper_cpus(&places[rank], &usage);
    }
    while (deal_spares(places, ranks, &usage))
        continue;
}

/* The lowest CPU of the same core. */
static int read_core(int cpu)
{
    int core = topology_core(cpu);
    return core < 0 ? cpu : core;
}

struct cores cores_survey(MPI_Comm node_comm)
{
    int rank, ranks;
    MPI_Comm_rank(node_comm, &rank);
    MPI_Comm_size(node_comm, &ranks);

    struct cores mine = {0};
    if (sched_getaffinity(0, sizeof mine.given, &mine.given) != 0)
        fatal("cannot read this rank's CPUs: at most %d per node are supported", CPU_SETSIZE);
    struct cores *places = memory_new(ranks, sizeof *places);
    MPI_Allgather(&mine, sizeof mine, MPI_BYTE, places, sizeof mine, MPI_BYTE, node_comm);

    cpu_set_t used = mine.given;
    for (int other = 0; other < ranks; other++)
        CPU_OR(&used, &used, &places[other].given);
    int core_of[CPU_SETSIZE];
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        core_of[cpu] = CPU_ISSET(cpu, &used) ? read_core(cpu) : cpu;

    cores_assign(places, ranks, core_of);
    mine = places[rank];
    free(places);
    return mine;
}

void cores_bind(struct cores *cores)
{
    if (cores->crowded || CPU_COUNT(&cores->given) == 1)
        return;
    cpu_set_t own = cores_only(cores->own);
    cores->bound = sched_setaffinity(0, sizeof own, &own) == 0;
    cores_evict_threads(cores);
}

void cores_each_thread(void (*visit)(int thread_id, const cpu_set_t *cpus, void *context),
                       void *context)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        int thread_id = (int)strtol(entry->d_name, NULL, 10);
        cpu_set_t cpus;
        if (thread_id > 0 && sched_getaffinity(thread_id, sizeof cpus, &cpus) == 0)
            visit(thread_id, &cpus, context);
    }
    closedir(threads);
}

static void evict(int thread_id, const cpu_set_t *cpus, void *context)
{
    const struct cores *cores = context;
    cpu_set_t elsewhere = cores->unused;
    if (thread_id == getpid() || !CPU_ISSET(cores->own, cpus))
        return;
    /* With no core to spare, leave the choice to the kernel, as it was before the binding. */
    if (CPU_COUNT(&elsewhere) == 0)
        elsewhere = cores->sibling >= 0 ? cores_only(cores->sibling) : cores->given;
    sched_setaffinity(thread_id, sizeof elsewhere, &elsewhere);
}

void cores_evict_threads(const struct cores *cores)
{
    if (cores->bound)
        cores_each_thread(evict, (void *)cores);
}
