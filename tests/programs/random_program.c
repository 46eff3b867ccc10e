/* A random legal MPI program: random_program SEED PHASES [mpi4]. Every rank draws the same numbers.
 * Rank 0 prints a digest of what was received. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/base.h"
#include "base/random.h"
#include "runtime/mpi4.h"

enum { RANKS_MAX = 12, COUNT_MAX = 6000, WORDS = RANKS_MAX * COUNT_MAX };

static uint64_t state, digest;
static bool uses_mpi4;
static int out[WORDS], in[WORDS];
static MPI_Comm comm;
static int rank, size, left, right, remote_size;
static MPI_Status statuses[2];

static int draw(int bound)
{
    return (int)random_below(&state, bound);
}

static int draw_count(void)
{
    return draw(3) ? draw(20) : draw(COUNT_MAX);
}

static void complete(MPI_Request requests[2])
{
    int way = draw(9), done = 0, flag = 0, indices[2], some;
    if (way == 0)
        MPI_Waitall(2, requests, statuses);
    while (way == 1 && !flag)
        MPI_Testall(2, requests, &flag, statuses);
    for (; way > 1 && done < 2; done += some) {
        some = 1;
        if (way == 2)
            MPI_Wait(&requests[1 - done], MPI_STATUS_IGNORE);
        else if (way == 3)
            MPI_Test(&requests[done], &some, statuses);
        else if (way == 4)
            MPI_Waitany(2, requests, indices, MPI_STATUS_IGNORE);
        else if (way == 5)
            MPI_Testany(2, requests, indices, &some, statuses);
        else if (way == 6)
            MPI_Waitsome(2, requests, &some, indices, statuses);
        else if (way == 7)
            MPI_Testsome(2, requests, &some, indices, statuses);
        else
            MPI_Request_get_status(requests[done], &some, statuses);
    }
    if (way == 8)
        MPI_Waitall(2, requests, statuses);
}

static MPI_Datatype draw_type(int count)
{
    MPI_Datatype type;
    int way = count ? draw(3) : 0;
    if (way == 0)
        MPI_Type_contiguous(count, MPI_INT, &type);
    else if (way == 1)
        MPI_Type_vector(count, 1, 3, MPI_INT, &type);
    else
        MPI_Type_create_subarray(2, (int[]){count, 4}, (int[]){count, 1}, (int[]){0, 2},
                                 MPI_ORDER_C, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Each phase has its own tag, so that a wildcard cannot take a later phase's message. */
static void shift(int tag)
{
    int count = draw_count(), way = draw(8), source = draw(2) ? left : MPI_ANY_SOURCE, flag = 0;
    MPI_Datatype type = draw_type(count);
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Message message;
    if (way == 0) {
        MPI_Sendrecv(out, 1, type, right, tag, in, WORDS, MPI_INT, source, tag, comm, statuses);
    } else if (way == 1) {
        MPI_Sendrecv_replace(in, count, MPI_INT, right, tag, left, MPI_ANY_TAG, comm, statuses);
    } else if (way == 2) {
        MPI_Irecv(in, 1, type, source, tag, comm, &requests[0]);
        (draw(2) ? MPI_Isend : MPI_Issend)(out, count, MPI_INT, right, tag, comm, &requests[1]);
        complete(requests);
    } else if (way == 3) {
        MPI_Irecv(in, WORDS, MPI_INT, left, MPI_ANY_TAG, comm, &requests[0]);
        MPI_Barrier(comm);
        (draw(2) ? MPI_Rsend : MPI_Ssend)(out, 1, type, right, tag, comm);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    } else if (way == 4) {
        MPI_Bsend(out, count, MPI_INT, right, tag, comm);
        while (!flag)
            MPI_Iprobe(source, tag, comm, &flag, MPI_STATUS_IGNORE);
        MPI_Recv(in, 1, type, source, tag, comm, MPI_STATUS_IGNORE);
    } else if (way == 5) {
        MPI_Isend(out, count, MPI_INT, right, tag, comm, &requests[1]);
        MPI_Mprobe(source, tag, comm, &message, statuses);
        if (draw(2))
            MPI_Mrecv(in, WORDS, MPI_INT, &message, statuses);
        else
            MPI_Imrecv(in, WORDS, MPI_INT, &message, &requests[0]);
        MPI_Waitall(2, requests, statuses);
    } else if (way == 6) {
        MPI_Recv_init(in, 1, type, source, tag, comm, &requests[0]);
        MPI_Send_init(out, 1, type, right, tag, comm, &requests[1]);
        for (int repeat = draw(3); repeat >= 0; repeat--) {
            MPI_Startall(2, requests);
            complete(requests);
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    } else {
        MPI_Irecv(in, count, MPI_INT, source, tag, comm, &requests[0]);
        MPI_Isend(out, count, MPI_INT, MPI_PROC_NULL, tag, comm, &requests[1]);
        MPI_Cancel(&requests[0]);
        complete(requests);
    }
    MPI_Type_free(&type);
}

#define EITHER(Name, Iname, ...)                                                                   \
    (blocks ? MPI_##Name(__VA_ARGS__, comm) : MPI_##Iname(__VA_ARGS__, comm, &request))

/* The root of a collective between two groups is in the one that `tag` picks. */
static void collective_between(int tag, bool is_first)
{
    int n = draw_count() / RANKS_MAX, blocks = draw(2), counts[RANKS_MAX], even[RANKS_MAX];
    int parts[RANKS_MAX] = {0}, offsets[RANKS_MAX];
    for (int peer = 0; peer < RANKS_MAX; peer++) {
        counts[peer] = draw(3) ? draw_count() : 0;
        even[peer] = n;
        offsets[peer] = peer * COUNT_MAX;
    }
    parts[0] = n / 3;
    parts[size - 1] += n - n / 3;
    int root = is_first != tag % 2 ? remote_size - 1 : rank == size - 1 ? MPI_ROOT : MPI_PROC_NULL;
    int own = root == MPI_ROOT ? 0 : n, listed = root == MPI_ROOT ? 0 : counts[rank];
    const MPI_Datatype t = MPI_INT;
    MPI_Request request = MPI_REQUEST_NULL;
    /* clang-format off */
    switch (draw(14)) {
    case 0: blocks ? MPI_Barrier(comm) : MPI_Ibarrier(comm, &request); break;
    case 1: EITHER(Bcast, Ibcast, in, n, t, root); break;
    case 2: EITHER(Gather, Igather, out, own, t, in, n, t, root); break;
    case 3: EITHER(Gatherv, Igatherv, out, listed, t, in, counts, offsets, t, root); break;
    case 4: EITHER(Scatter, Iscatter, out, n, t, in, own, t, root); break;
    case 5: EITHER(Scatterv, Iscatterv, out, counts, offsets, t, in, listed, t, root); break;
    case 6: EITHER(Allgather, Iallgather, out, n + is_first, t, in, n + !is_first, t); break;
    case 7: EITHER(Allgatherv, Iallgatherv, out, counts[rank], t, in, counts, offsets, t); break;
    case 8: EITHER(Alltoall, Ialltoall, out, n, t, in, n, t); break;
    case 9: EITHER(Alltoallv, Ialltoallv, out, even, offsets, t, in, even, offsets, t); break;
    case 10: EITHER(Reduce, Ireduce, out, in, n, t, MPI_MAX, root); break;
    case 11: EITHER(Allreduce, Iallreduce, out, in, n, t, MPI_MAX); break;
    case 12: EITHER(Reduce_scatter_block, Ireduce_scatter_block, out, in, n * remote_size, t, MPI_MAX); break;
    default: EITHER(Reduce_scatter, Ireduce_scatter, out, in, parts, t, MPI_MAX);
    }
    /* clang-format on */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void collective(int tag)
{
    int n = draw_count(), root = draw(size), blocks = draw(2), counts[RANKS_MAX], pairs[RANKS_MAX];
    int offsets[RANKS_MAX];
    for (int peer = 0; peer < size; peer++) {
        counts[peer] = draw(3) ? draw_count() : 0;
        pairs[peer] = (peer + rank + tag) % 3 * n / 2;
        offsets[peer] = peer * COUNT_MAX;
    }
    bool in_place = draw(3) == 0;
    const void *sent = in_place ? MPI_IN_PLACE : out, *gathered = rank == root ? sent : out;
    void *scattered = in_place && rank == root ? MPI_IN_PLACE : in;
    const MPI_Datatype t = MPI_INT;
    MPI_Request request = MPI_REQUEST_NULL;
    /* clang-format off */
    switch (draw(16)) {
    case 0: blocks ? MPI_Barrier(comm) : MPI_Ibarrier(comm, &request); break;
    case 1: EITHER(Bcast, Ibcast, in, n, t, root); break;
    case 2: EITHER(Gather, Igather, gathered, n, t, in, n, t, root); break;
    case 3: EITHER(Gatherv, Igatherv, gathered, counts[rank], t, in, counts, offsets, t, root); break;
    case 4: EITHER(Scatter, Iscatter, out, n, t, scattered, n, t, root); break;
    case 5: EITHER(Scatterv, Iscatterv, out, counts, offsets, t, scattered, counts[rank], t, root); break;
    case 6: EITHER(Allgather, Iallgather, sent, n, t, in, n, t); break;
    case 7: EITHER(Allgatherv, Iallgatherv, sent, counts[rank], t, in, counts, offsets, t); break;
    case 8: EITHER(Alltoall, Ialltoall, sent, n, t, in, n, t); break;
    case 9: EITHER(Alltoallv, Ialltoallv, sent, pairs, offsets, t, in, pairs, offsets, t); break;
    case 10: EITHER(Reduce, Ireduce, gathered, in, n, t, MPI_MAX, root); break;
    case 11: EITHER(Allreduce, Iallreduce, sent, in, n, t, MPI_MAX); break;
    case 12: EITHER(Scan, Iscan, sent, in, n, t, MPI_MAX); break;
    case 13: EITHER(Exscan, Iexscan, out, in + 1, n, t, MPI_MAX); break;
    case 14: EITHER(Reduce_scatter_block, Ireduce_scatter_block, sent, in, n, t, MPI_MAX); break;
    default: EITHER(Reduce_scatter, Ireduce_scatter, out, in, counts, t, MPI_MAX);
    }
    /* clang-format on */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void neighbors(int tag)
{
    (void)tag;
    MPI_Comm parent = comm;
    if (draw(2))
        MPI_Cart_create(parent, 1, &size, (int[]){draw(2) && size > 2}, 0, &comm);
    else
        MPI_Dist_graph_create_adjacent(parent, 1, &left, (int[]){1}, 1, &right, (int[]){1},
                                       MPI_INFO_NULL, 0, &comm);
    int n = draw_count(), blocks = draw(2), way = draw(4), counts[] = {n, n}, at[] = {0, n};
    MPI_Request request = MPI_REQUEST_NULL;
    const MPI_Datatype t = MPI_INT;
    if (way == 0)
        EITHER(Neighbor_allgather, Ineighbor_allgather, out, n, t, in, n, t);
    else if (way == 1)
        EITHER(Neighbor_allgatherv, Ineighbor_allgatherv, out, n, t, in, counts, at, t);
    else if (way == 2)
        EITHER(Neighbor_alltoall, Ineighbor_alltoall, out, n, t, in, n, t);
    else
        EITHER(Neighbor_alltoallv, Ineighbor_alltoallv, out, counts, at, t, in, counts, at, t);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    comm = parent;
}

static void access_window(MPI_Win window, bool is_passive)
{
    int n = 1 + draw_count(), at = draw(100), way = draw(is_passive ? 7 : 6);
    MPI_Request request = MPI_REQUEST_NULL;
    if (way == 0)
        MPI_Put(out, n, MPI_INT, right, at, n, MPI_INT, window);
    else if (way == 1)
        MPI_Get(in, n, MPI_INT, right, at, n, MPI_INT, window);
    else if (way == 2)
        MPI_Accumulate(out, n, MPI_INT, right, at, n, MPI_INT, MPI_SUM, window);
    else if (way == 3)
        MPI_Get_accumulate(out, n, MPI_INT, in, n, MPI_INT, right, at, n, MPI_INT,
                           draw(2) ? MPI_NO_OP : MPI_REPLACE, window);
    else if (way == 4)
        MPI_Fetch_and_op(out, in, MPI_INT, right, at, MPI_SUM, window);
    else if (way == 5)
        MPI_Compare_and_swap(out, out + 1, in, MPI_INT, right, at, window);
    else
        MPI_Rput(out, n, MPI_INT, right, at, n, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void epoch(int tag)
{
    (void)tag;
    MPI_Win window;
    int *base, way = draw(4);
    MPI_Win_allocate(sizeof out, sizeof *out, MPI_INFO_NULL, comm, &base, &window);
    memset(base, 0, sizeof out);
    MPI_Barrier(comm);
    if (way == 0) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
        access_window(window, false);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    } else if (way == 1) {
        MPI_Group all, origin, target;
        MPI_Comm_group(comm, &all);
        MPI_Group_incl(all, 1, &left, &origin);
        MPI_Group_incl(all, 1, &right, &target);
        MPI_Win_post(origin, 0, window);
        MPI_Win_start(target, 0, window);
        access_window(window, false);
        MPI_Win_complete(window);
        MPI_Win_wait(window);
    } else if (way == 2) {
        MPI_Win_lock(draw(2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, right, 0, window);
        access_window(window, true);
        MPI_Win_unlock(right, window);
    } else {
        MPI_Win_lock_all(0, window);
        access_window(window, true);
        MPI_Win_flush(right, window);
        MPI_Win_unlock_all(window);
    }
    MPI_Win_free(&window);
}

static void between_halves(int tag)
{
    int count = draw_count();
    if (size < 2)
        return;
    MPI_Comm half, inter;
    MPI_Comm_split(comm, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, tag, &inter);
    if ((rank ^ 1) < size)
        MPI_Sendrecv(out, count, MPI_INT, rank / 2, 0, in, count, MPI_INT, rank / 2, 0, inter,
                     statuses);
    MPI_Comm parent = comm;
    bool is_first = rank % 2 == 0;
    MPI_Comm_rank(comm = inter, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_remote_size(comm, &remote_size);
    for (int repeat = 0; repeat < 4; repeat++)
        collective_between(tag + repeat, is_first);
    comm = parent;
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void mpi4_calls(int tag)
{
#if MPI_VERSION >= 4
    int n = 1 + draw_count() / 4, way = draw(4);
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    if (way == 0) {
        MPI_Precv_init(in, 2, 2 * n, MPI_INT, left, tag, comm, MPI_INFO_NULL, &requests[0]);
        MPI_Psend_init(out, 4, n, MPI_INT, right, tag, comm, MPI_INFO_NULL, &requests[1]);
        MPI_Startall(2, requests);
        MPI_Pready(3, requests[1]);
        MPI_Pready_range(0, 2, requests[1]);
    } else if (way == 1) {
        MPI_Allreduce_init(out, in, n, MPI_INT, MPI_MAX, comm, MPI_INFO_NULL, &requests[0]);
        MPI_Start(&requests[0]);
    } else if (way == 2) {
        int room = n + draw(2), source = draw(2) ? left : MPI_ANY_SOURCE;
        MPI_Isendrecv(out, n, MPI_INT, right, tag, in, room, MPI_INT, source, tag, comm, requests);
    } else {
        MPI_Sendrecv_c(out, n, MPI_INT, right, tag, in, n, MPI_INT, left, tag, comm, statuses);
    }
    MPI_Waitall(2, requests, statuses);
    for (int index = 0; index < 2; index++)
        if (requests[index] != MPI_REQUEST_NULL)
            MPI_Request_free(&requests[index]);
#else
    shift(tag);
#endif
}

static void run_phase(int tag, int world_rank)
{
    static void (*const phases[])(int) = {shift,      shift,     shift, collective,     collective,
                                          collective, neighbors, epoch, between_halves, mpi4_calls};
    void (*phase)(int) = phases[draw(COUNT_OF(phases) - !uses_mpi4)];
    /* Open MPI 4 gives one name to the windows of communicators that were split together. */
    int way = draw(phase == epoch ? 2 : 4);
    comm = MPI_COMM_WORLD;
    if (way == 1)
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    else if (way == 2)
        MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;

    /* Communicators of different sizes draw different numbers of numbers. */
    uint64_t resume = random_next(&state);
    memset(in, 0, sizeof in);
    phase(tag);
    state = resume;
    digest = random_mix(digest + in[0]);
    if (comm != MPI_COMM_WORLD)
        MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    static char buffer[4 * MIB];
    MPI_Init(&argc, &argv);
    state = strtoull(argv[1], NULL, 10);
    uses_mpi4 = argc > 3;
    int world_rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    for (int index = 0; index < WORDS; index++)
        out[index] = world_rank + index + 1;
    MPI_Buffer_attach(buffer, sizeof buffer);
    for (int phase = (int)strtol(argv[2], NULL, 10); phase > 0; phase--)
        run_phase(phase, world_rank);
    if (world_rank == 0)
        printf("%llx\n", (unsigned long long)digest);
    return MPI_Finalize();
}
