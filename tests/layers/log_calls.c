/* Writes a line for each call that moves data or synchronises, to the file $LOG_CALLS.RANK. It
 * keeps what a replay must keep: the kind, the communicator's members, peers, tags and bytes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static long long bytes(int count, MPI_Datatype type)
{
    int size = 0;
    if (count > 0)
        PMPI_Type_size(type, &size);
    return (long long)count * size;
}

static void note(const char *name, MPI_Comm comm, int peer, int tag, long long amount)
{
    static FILE *file;
    int rank, size;
    if (!file) {
        char path[4096];
        PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
        snprintf(path, sizeof path, "%s.%d", getenv("LOG_CALLS"), rank);
        file = fopen(path, "w");
    }
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    if (peer != MPI_PROC_NULL)
        fprintf(file, "%s %d/%d %d %d %lld\n", name, rank, size, peer, tag, amount);
}

static int own(const int *counts, MPI_Comm comm)
{
    int rank;
    PMPI_Comm_rank(comm, &rank);
    return counts[rank];
}

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
#define ALL(...) __VA_ARGS__
#define LOGGED(Name, label, parameters, arguments, ...)                                            \
    int MPI_##Name parameters                                                                      \
    {                                                                                              \
        note(label, __VA_ARGS__);                                                                  \
        return PMPI_##Name arguments;                                                              \
    }
#define CALL(Name, ...) LOGGED(Name, #Name, __VA_ARGS__)
#define BOTH(Name, Iname, parameters, arguments, ...)                                              \
    CALL(Name, parameters, arguments, __VA_ARGS__)                                                 \
    CALL(Iname, (ALL parameters, MPI_Request * request), (ALL arguments, request), __VA_ARGS__)

/* clang-format off */
#define OUT const void *a, int n, MPI_Datatype t
#define IN void *b, int m, MPI_Datatype u
#define OUT_V const void *a, const int *ns, const int *as, MPI_Datatype t
#define IN_V void *b, const int *ms, const int *bs, MPI_Datatype u
#define C MPI_Comm c
#define SEND (OUT, int p, int g, C), (a, n, t, p, g, c), c, p, g, bytes(n, t)
BOTH(Send, Isend, (OUT, int p, int g, C), (a, n, t, p, g, c), c, p, g, bytes(n, t))
BOTH(Ssend, Issend, (OUT, int p, int g, C), (a, n, t, p, g, c), c, p, g, bytes(n, t))
CALL(Bsend, SEND)
LOGGED(Rsend, "Send", (OUT, int p, int g, C), (a, n, t, p, g, c), c, p, g, bytes(n, t))
CALL(Send_init, (OUT, int p, int g, C, MPI_Request *r), (a, n, t, p, g, c, r), c, p, g, bytes(n, t))
CALL(Recv, (IN, int p, int g, C, MPI_Status *s), (b, m, u, p, g, c, s), c, 0, 0, 0)
LOGGED(Test, "Test", (MPI_Request *r, int *f, MPI_Status *s), (r, f, s), MPI_COMM_WORLD, getenv("LOG_TESTS") ? 0 : MPI_PROC_NULL, 0, 0)
CALL(Mprobe, (int p, int g, C, MPI_Message *m, MPI_Status *s), (p, g, c, m, s), c, 0, 0, 0)
CALL(Sendrecv, (OUT, int p, int g, IN, int q, int h, C, MPI_Status *s), (a, n, t, p, g, b, m, u, q, h, c, s), c, p, g, bytes(n, t))
CALL(Sendrecv_replace, (IN, int p, int g, int q, int h, C, MPI_Status *s), (b, m, u, p, g, q, h, c, s), c, p, g, bytes(m, u))
#if MPI_VERSION >= 4
LOGGED(Sendrecv_c, "Sendrecv", (const void *a, MPI_Count n, MPI_Datatype t, int p, int g, void *b, MPI_Count m, MPI_Datatype u, int q, int h, C, MPI_Status *s), (a, n, t, p, g, b, m, u, q, h, c, s), c, p, g, bytes((int)n, t))
CALL(Isendrecv, (OUT, int p, int g, IN, int q, int h, C, MPI_Request *r), (a, n, t, p, g, b, m, u, q, h, c, r), c, p, g, bytes(n, t))
CALL(Psend_init, (const void *a, int k, MPI_Count n, MPI_Datatype t, int p, int g, C, MPI_Info i, MPI_Request *r), (a, k, n, t, p, g, c, i, r), c, p, k, bytes((int)n, t))
CALL(Allreduce_init, (const void *a, IN, MPI_Op o, C, MPI_Info i, MPI_Request *r), (a, b, m, u, o, c, i, r), c, 0, 0, bytes(m, u))
#endif

#define SENT (a == MPI_IN_PLACE ? -1 : bytes(n, t))
#define RECEIVED (b == MPI_IN_PLACE ? -1 : bytes(m, u))
#define EVEN(Name, Iname) BOTH(Name, Iname, (OUT, IN, C), (a, n, t, b, m, u, c), c, 0, 0, SENT)
#define REDUCTION(Name, Iname) BOTH(Name, Iname, (const void *a, IN, MPI_Op o, C), (a, b, m, u, o, c), c, 0, a == MPI_IN_PLACE, bytes(m, u))
BOTH(Barrier, Ibarrier, (C), (c), c, 0, 0, 0)
BOTH(Bcast, Ibcast, (IN, int p, C), (b, m, u, p, c), c, p, 0, RECEIVED)
BOTH(Gather, Igather, (OUT, IN, int p, C), (a, n, t, b, m, u, p, c), c, p, 0, SENT)
BOTH(Gatherv, Igatherv, (OUT, IN_V, int p, C), (a, n, t, b, ms, bs, u, p, c), c, p, 0, SENT)
BOTH(Scatter, Iscatter, (OUT, IN, int p, C), (a, n, t, b, m, u, p, c), c, p, 0, RECEIVED)
BOTH(Scatterv, Iscatterv, (OUT_V, IN, int p, C), (a, ns, as, t, b, m, u, p, c), c, p, 0, RECEIVED)
EVEN(Allgather, Iallgather)
EVEN(Alltoall, Ialltoall)
EVEN(Neighbor_allgather, Ineighbor_allgather)
EVEN(Neighbor_alltoall, Ineighbor_alltoall)
BOTH(Allgatherv, Iallgatherv, (OUT, IN_V, C), (a, n, t, b, ms, bs, u, c), c, 0, 0, SENT)
BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, (OUT, IN_V, C), (a, n, t, b, ms, bs, u, c), c, 0, 0, SENT)
BOTH(Alltoallv, Ialltoallv, (OUT_V, IN_V, C), (a, ns, as, t, b, ms, bs, u, c), c, 0, a == MPI_IN_PLACE, bytes(*ms, u))
BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, (OUT_V, IN_V, C), (a, ns, as, t, b, ms, bs, u, c), c, 0, 0, bytes(*ms, u))
BOTH(Reduce, Ireduce, (const void *a, IN, MPI_Op o, int p, C), (a, b, m, u, o, p, c), c, p, a == MPI_IN_PLACE, bytes(m, u))
REDUCTION(Allreduce, Iallreduce)
REDUCTION(Scan, Iscan)
REDUCTION(Exscan, Iexscan)
REDUCTION(Reduce_scatter_block, Ireduce_scatter_block)
BOTH(Reduce_scatter, Ireduce_scatter, (const void *a, void *b, const int *ms, MPI_Datatype u, MPI_Op o, C), (a, b, ms, u, o, c), c, 0, 0, bytes(own(ms, c), u))

#define W MPI_Win w
#define TARGET int p, MPI_Aint d, int k, MPI_Datatype v
#define AT MPI_COMM_WORLD, p, 0
BOTH(Put, Rput, (OUT, TARGET, W), (a, n, t, p, d, k, v, w), AT, bytes(k, v))
CALL(Get, (IN, TARGET, W), (b, m, u, p, d, k, v, w), AT, bytes(k, v))
CALL(Accumulate, (OUT, TARGET, MPI_Op o, W), (a, n, t, p, d, k, v, o, w), AT, bytes(k, v))
CALL(Get_accumulate, (OUT, IN, TARGET, MPI_Op o, W), (a, n, t, b, m, u, p, d, k, v, o, w), MPI_COMM_WORLD, p, o == MPI_NO_OP, bytes(k, v))
CALL(Fetch_and_op, (const void *a, void *b, MPI_Datatype t, int p, MPI_Aint d, MPI_Op o, W), (a, b, t, p, d, o, w), AT, bytes(1, t))
CALL(Compare_and_swap, (const void *a, const void *e, void *b, MPI_Datatype t, int p, MPI_Aint d, W), (a, e, b, t, p, d, w), AT, bytes(1, t))
CALL(Win_fence, (int mode, W), (mode, w), MPI_COMM_WORLD, 0, 0, mode)
CALL(Win_post, (MPI_Group g, int mode, W), (g, mode, w), MPI_COMM_WORLD, 0, 0, mode)
CALL(Win_start, (MPI_Group g, int mode, W), (g, mode, w), MPI_COMM_WORLD, 0, 0, mode)
CALL(Win_lock, (int kind, int p, int mode, W), (kind, p, mode, w), AT, kind)
CALL(Win_lock_all, (int mode, W), (mode, w), MPI_COMM_WORLD, 0, 0, mode)
CALL(Win_flush, (int p, W), (p, w), AT, 0)

/* A replay makes its communicators and windows beforehand, and has a barrier in place of each. */
#define MEETS(Name, parameters, arguments, comm) \
    int MPI_##Name parameters { int code = PMPI_##Name arguments; note("Barrier", comm, 0, 0, 0); return code; }
MEETS(Comm_dup, (C, MPI_Comm *d), (c, d), *d)
MEETS(Comm_split, (C, int k, int l, MPI_Comm *d), (c, k, l, d), *d)
MEETS(Intercomm_create, (C, int l, MPI_Comm b, int p, int g, MPI_Comm *d), (c, l, b, p, g, d), *d)
MEETS(Cart_create, (C, int n, const int *s, const int *p, int r, MPI_Comm *d), (c, n, s, p, r, d), *d)
MEETS(Dist_graph_create_adjacent, (C, int n, const int *s, const int *v, int m, const int *t, const int *w, MPI_Info i, int r, MPI_Comm *d), (c, n, s, v, m, t, w, i, r, d), *d)
MEETS(Win_allocate, (MPI_Aint n, int u, MPI_Info i, C, void *b, MPI_Win *w), (n, u, i, c, b, w), c)
MEETS(Win_free, (MPI_Win *w), (w), MPI_COMM_WORLD)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
