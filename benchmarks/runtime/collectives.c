/* A team's collectives.
 *
 * Times and verdicts on data travel by team_allreduce and team_broadcast. A library's collectives
 * are what is under test, and some have been wrong, so those two use only sends and receives. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "runtime/host.h"
#include "runtime/library.h"
#include "runtime/team.h"

/* Either buffer may be NULL. */
static void send_receive(const struct team *team, int peer, const void *out, void *in,
                         int size_bytes)
{
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    if (in)
        MPI_Irecv(in, size_bytes, MPI_BYTE, peer, TEAM_TAG_COLLECTIVE, team->control, &requests[0]);
    if (out)
        MPI_Isend(out, size_bytes, MPI_BYTE, peer, TEAM_TAG_COLLECTIVE, team->control,
                  &requests[1]);
    team_wait(team, 2, requests);
}

/* Recursive doubling among the first 2^k ranks, each of which stands in for one of the others.
 * Both partners of a step combine in the same order, so all ranks get the same bits. */
void team_allreduce(const struct team *team, void *values, int count, MPI_Datatype type, MPI_Op op)
{
    const int rank = team->rank;
    MPI_Aint lower_bytes, extent_bytes;
    MPI_Type_get_extent(type, &lower_bytes, &extent_bytes);
    int size_bytes = count * (int)extent_bytes, doubling = 1;
    while (doubling <= team->size / 2)
        doubling *= 2;
    if (rank >= doubling) {
        send_receive(team, rank - doubling, values, NULL, size_bytes);
        send_receive(team, rank - doubling, NULL, values, size_bytes);
        return;
    }

    /* The heap is left alone where it can be: its state moves the library's own buffers. */
    max_align_t small[16];
    void *theirs = size_bytes <= (int)sizeof small ? small : memory_new(size_bytes, 1);
    bool stands_in = rank + doubling < team->size;
    if (stands_in) {
        send_receive(team, rank + doubling, NULL, theirs, size_bytes);
        MPI_Reduce_local(theirs, values, count, type, op);
    }
    for (int bit = 1; bit < doubling; bit *= 2) {
        send_receive(team, rank ^ bit, values, theirs, size_bytes);
        if (rank & bit) {
            MPI_Reduce_local(theirs, values, count, type, op);
        } else {
            MPI_Reduce_local(values, theirs, count, type, op);
            memcpy(values, theirs, size_bytes);
        }
    }
    if (stands_in)
        send_receive(team, rank + doubling, values, NULL, size_bytes);
    if (theirs != small)
        free(theirs);
}

/* Along a binomial tree. */
void team_broadcast(const struct team *team, void *data, int size_bytes, int root)
{
    const int size = team->size, place = (team->rank - root + size) % size;
    for (int step = 1; step < size; step *= 2) {
        if (place < step && place + step < size)
            send_receive(team, (team->rank + step) % size, data, NULL, size_bytes);
        else if (place >= step && place < 2 * step)
            send_receive(team, (team->rank - step + size) % size, NULL, data, size_bytes);
    }
}

void team_barrier(const struct team *team)
{
    MPI_Request request;
    MPI_Ibarrier(team->control, &request);
    team_wait(team, 1, &request);
}

static void allgather(const struct team *team, MPI_Comm comm, const void *mine, int size_bytes,
                      void *all)
{
    MPI_Request request;
    MPI_Iallgather(mine, size_bytes, MPI_BYTE, all, size_bytes, MPI_BYTE, comm, &request);
    team_wait(team, 1, &request);
}

void team_allgather(const struct team *team, const void *mine, int size_bytes, void *all)
{
    allgather(team, team->control, mine, size_bytes, all);
}

void team_node_allgather(const struct team *team, const void *mine, int size_bytes, void *all)
{
    allgather(team, team->node_comm, mine, size_bytes, all);
}

void team_alltoall(const struct team *team, const void *out, int size_bytes, void *in)
{
    MPI_Request request;
    MPI_Ialltoall(out, size_bytes, MPI_BYTE, in, size_bytes, MPI_BYTE, team->control, &request);
    team_wait(team, 1, &request);
}

bool team_all(const struct team *team, bool mine)
{
    int all = mine;
    team_allreduce(team, &all, 1, MPI_INT, MPI_MIN);
    return all;
}

enum path team_paths(const struct team *team, enum path mine)
{
    int paths = mine;
    team_allreduce(team, &paths, 1, MPI_INT, MPI_BOR);
    return paths;
}

bool team_agree(const struct team *team, struct error *error)
{
    /* MPI_MAXLOC breaks ties towards the lower index. */
    int worst[2] = {(int)error->status, team->rank};
    team_allreduce(team, worst, 1, MPI_2INT, MPI_MAXLOC);
    if (worst[0] == STATUS_OK)
        return true;
    error->status = worst[0];
    team_broadcast(team, error->reason, sizeof error->reason, worst[1]);
    return false;
}

bool team_fits(const struct team *team, double my_bytes, struct error *error)
{
    double node_bytes = 0;
    MPI_Request request;
    MPI_Ireduce(&my_bytes, &node_bytes, 1, MPI_DOUBLE, MPI_SUM, 0, team->node_comm, &request);
    team_wait(team, 1, &request);

    /* A tenth is left for the library's own buffers. */
    double allowed_bytes = 0.9 * host_process_free_bytes();
    if (my_bytes > allowed_bytes)
        error_skip(error, "needs %.4g GiB of memory in a process that ulimit leaves %.4g GiB",
                   my_bytes / GIB, allowed_bytes / GIB);
    if (team->node_rank == 0 && node_bytes > 16.0 * MIB) {
        double usable_bytes = 0.9 * host_free_bytes();
        if (node_bytes > usable_bytes)
            error_skip(error, "needs %.4g GiB of memory on a node that has %.4g GiB to give",
                       node_bytes / GIB, usable_bytes / GIB);
    }
    return team_agree(team, error);
}

size_t team_cache_share_bytes(const struct team *team)
{
    struct host_cache cache = host_last_cache(MAX(team->cores.own, 0));
    int *caches = memory_new(team->node_size, sizeof *caches), sharers = 0;
    team_node_allgather(team, &cache.first_cpu, sizeof *caches, caches);
    for (int member = 0; member < team->node_size; member++)
        sharers += caches[member] == cache.first_cpu;
    free(caches);
    return cache.size_bytes / MAX(sharers, 1);
}

void team_round_trip(const struct team *team, int peer, bool begins, void *buffer, int size_bytes)
{
    for (int leg = 0; leg < 2; leg++) {
        MPI_Request request;
        if (begins == (leg == 0))
            MPI_Isend(buffer, size_bytes, MPI_BYTE, peer, TEAM_TAG_PING, team->control, &request);
        else
            MPI_Irecv(buffer, size_bytes, MPI_BYTE, peer, TEAM_TAG_PING, team->control, &request);
        team_wait(team, 1, &request);
    }
}

void team_gather_each(const struct team *team, const void *mine, int size_bytes,
                      team_visit_fn *visit, void *context)
{
    if (team->rank != 0) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, TEAM_TAG_RAW, team->control, MPI_STATUS_IGNORE);
        MPI_Send(mine, size_bytes, MPI_BYTE, 0, TEAM_TAG_RAW, team->control);
        return;
    }
    visit(context, 0, mine, size_bytes);
    for (int rank = 1; rank < team->size; rank++) {
        MPI_Status status;
        MPI_Send(NULL, 0, MPI_BYTE, rank, TEAM_TAG_RAW, team->control);
        MPI_Probe(rank, TEAM_TAG_RAW, team->control, &status);
        MPI_Get_count(&status, MPI_BYTE, &size_bytes);
        void *data = memory_new(size_bytes, 1);
        MPI_Recv(data, size_bytes, MPI_BYTE, rank, TEAM_TAG_RAW, team->control, MPI_STATUS_IGNORE);
        visit(context, rank, data, size_bytes);
        free(data);
    }
}

bool team_has_thread_level(const struct team *team, int level, struct error *error)
{
    int granted;
    MPI_Query_thread(&granted);
    return team_all(team, granted >= level) ||
           error_skip(error, "the library does not grant the thread level '%s'",
                      library_thread_level_name(level));
}
