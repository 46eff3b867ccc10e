/* A group of ranks: where they are, and the only ways in which they wait for each other.
 *
 * No rank may block in MPI while another needs it to serve one-sided requests. So every wait goes
 * through team_wait or team_wait_until, and every collective here is nonblocking underneath. */
#pragma once

#include <mpi.h>

#include "runtime/cores.h"
#include "runtime/error.h"
#include "runtime/node_map.h"
#include "runtime/path.h"

typedef bool team_done_fn(void *argument);

/* Serves other ranks' requests until done(argument). */
typedef void team_serve_fn(void *server, team_done_fn *done, void *argument);

/* Messages on team.control. */
enum { TEAM_TAG_COLLECTIVE, TEAM_TAG_PING, TEAM_TAG_RAW, TEAM_TAG_NOTE };

struct team {
    MPI_Comm comm;      /* for the benchmark's own messages */
    MPI_Comm control;   /* for the instrument's */
    MPI_Comm node_comm; /* the members on this node, in rank order */
    int rank, size;
    int node, nodes; /* nodes are numbered by their lowest rank */
    int node_rank, node_size;
    struct node_map map;
    struct cores cores;
    bool any_crowded, any_shared_core; /* cores.crowded, or cores.shared, on some node */

    team_serve_fn *serve_until; /* see team_set_server */
    void *server;
};

/* Collective over comm, which is duplicated. */
struct team *team_create(MPI_Comm comm);

/* Collective. The members that pass true, in the same order; NULL on the others. */
struct team *team_subset(const struct team *team, bool member);

void team_free(struct team *team);

/* Makes every wait of the team go through serve_until; NULL restores plain waits. */
void team_set_server(struct team *team, team_serve_fn *serve_until, void *server);

/* Whether a waiting rank may block in MPI: it has nobody to serve, and need not yield its core. */
bool team_may_block(const struct team *team);

enum path team_path_to(const struct team *team, int rank);

/* Collective. Every member's path together. */
enum path team_paths(const struct team *team, enum path mine);

/* One turn of a spin loop that found nothing to do. */
void team_relax(const struct team *team);

void team_wait_until(const struct team *team, team_done_fn *done, void *argument);
void team_wait(const struct team *team, int count, MPI_Request *requests);

/* Drives the requests without blocking. Returns whether all are complete. */
bool team_test(int count, MPI_Request *requests);

/* The same for many requests. `completed` starts at 0, and counts those that later polls skip. */
bool team_test_from(int *completed, int count, MPI_Request *requests);

/* Collectives. team_allreduce works in place. */
void team_barrier(const struct team *team);
void team_allreduce(const struct team *team, void *values, int count, MPI_Datatype type, MPI_Op op);
void team_broadcast(const struct team *team, void *data, int size_bytes, int root);
void team_allgather(const struct team *team, const void *mine, int size_bytes, void *all);
void team_node_allgather(const struct team *team, const void *mine, int size_bytes, void *all);
void team_alltoall(const struct team *team, const void *out, int size_bytes, void *in);
bool team_all(const struct team *team, bool mine);

/* For two members. The one that `begins` sends the buffer, and the other sends it back. */
void team_round_trip(const struct team *team, int peer, bool begins, void *buffer, int size_bytes);

/* Collective. Rank 0 visits each member's data in turn, and never holds more than one's. */
typedef void team_visit_fn(void *context, int rank, const void *data, int size_bytes);
void team_gather_each(const struct team *team, const void *mine, int size_bytes,
                      team_visit_fn *visit, void *context);

/* Collective. Skips the point unless every rank has this thread level, such as MPI_THREAD_FUNNELED.
 */
bool team_has_thread_level(const struct team *team, int level, struct error *error);

/* Collective. If any member has an error, all take the status and reason of the lowest rank
 * with the worst status. Returns whether all are ok. */
bool team_agree(const struct team *team, struct error *error);

/* Collective. Whether every node and process has memory for what its members are about to allocate;
 * otherwise sets the error. */
bool team_fits(const struct team *team, double my_bytes, struct error *error);

/* Collective. This rank's last-level cache, divided among the members that share it. */
size_t team_cache_share_bytes(const struct team *team);
