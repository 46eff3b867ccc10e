/* Programs to record, each in one situation: recorded NAME [COUNT]. Plain MPI, on two ranks. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/base.h"

#define WORLD MPI_COMM_WORLD

static int rank, other;
static long count;
static char out[4 * MIB], in[4 * MIB];

static void compute(double time_us)
{
    for (double end = MPI_Wtime() + 1e-6 * time_us; MPI_Wtime() < end;)
        continue;
}

static void exchange(int bytes, int tag, double work_us)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(in, bytes, MPI_BYTE, other, tag, WORLD, &requests[0]);
    MPI_Isend(out, bytes, MPI_BYTE, other, tag, WORLD, &requests[1]);
    compute(work_us);
    MPI_Waitall(2, requests, statuses);
}

static void run_calls(bool varies)
{
    for (long step = 0; step < count; step++)
        exchange(varies ? (int)(step / 30000) : 4, varies ? (int)(step % 30000) : 0, 0);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (rank == 0)
        printf("%ld\n", usage.ru_maxrss);
}

static void loop(void)
{
    run_calls(false);
}

/* No call is like an earlier one. */
static void varying(void)
{
    run_calls(true);
}

/* Over a network, a message this large waits for a handshake, and so moves only in the wait. */
static void unaided(void)
{
    for (long step = 0; step < count; step++)
        exchange(MIB, 0, 12000);
}

/* The same bytes in pieces that are sent eagerly, which the kernel moves during the work. */
static void overlapping(void)
{
    enum { PIECES = 32, PIECE_BYTES = MIB / PIECES };
    MPI_Request requests[2 * PIECES];
    MPI_Status statuses[2 * PIECES];
    for (long step = 0; step < count; step++) {
        for (int piece = 0; piece < PIECES; piece++)
            MPI_Irecv(in + piece * PIECE_BYTES, PIECE_BYTES, MPI_BYTE, other, 0, WORLD,
                      &requests[piece]);
        for (int piece = 0; piece < PIECES; piece++)
            MPI_Isend(out + piece * PIECE_BYTES, PIECE_BYTES, MPI_BYTE, other, 0, WORLD,
                      &requests[PIECES + piece]);
        compute(12000);
        MPI_Waitall(2 * PIECES, requests, statuses);
    }
}

static void late(void)
{
    for (long step = 0; step < count; step++) {
        exchange(8, 0, 0);
        compute(rank ? 3000 : 1000);
        MPI_Barrier(WORLD);
    }
}

static MPI_Win lock_new_window(void)
{
    MPI_Win window;
    void *base;
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_lock_all(0, window);
    return window;
}

static void free_locked_window(MPI_Win window)
{
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* Each receive is posted a step ahead, and a lock is held throughout, so that cuts cross both. */
static void ahead(void)
{
    MPI_Win window = lock_new_window();
    MPI_Request receive, send;
    MPI_Send_init(out, 100, MPI_BYTE, other, 0, WORLD, &send);
    MPI_Irecv(in, 1000, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive);
    for (long step = 0; step < count; step++) {
        if (step == 10 || step == 15)
            MPI_Pcontrol(step == 10);
        MPI_Start(&send);
        MPI_Put(out, 8, MPI_BYTE, other, 8, 8, MPI_BYTE, window);
        compute(200);
        MPI_Win_flush(other, window);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        MPI_Irecv(in, 1000, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive);
    }
    MPI_Cancel(&receive);
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    MPI_Request_free(&send);
    free_locked_window(window);
}

/* Tests a request that cannot complete yet, and one that has nothing left to complete. */
static void spinning(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Irecv(in, 1, MPI_BYTE, rank, 0, WORLD, &requests[0]);
    for (long step = 0; step < 2 * count; step++)
        MPI_Test(&requests[step % 2], &(int){0}, MPI_STATUS_IGNORE);
    MPI_Send(out, 1, MPI_BYTE, rank, 0, WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

/* Rank 0 tests until a message comes, with `work_us` between tests. Rank 1 sends it late. */
static void await(double work_us)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Irecv(in, 1, MPI_BYTE, other, 0, WORLD, &request);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        compute((double)count);
        MPI_Send(out, 1, MPI_BYTE, other, 0, WORLD);
    }
    long tests = 0;
    for (int done = rank; !done; tests++) {
        if (work_us > 0)
            compute(work_us);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    if (rank == 0)
        printf("%ld\n", tests);
}

static void awaiting(void)
{
    await(0);
}

static void testing(void)
{
    await(0.25);
}

/* Every step is alike. The first mark lies between a put and its flush, and the second between a
 * get and its wait. */
static void flushing(void)
{
    MPI_Win window = lock_new_window();
    for (long step = 0; step < count; step++) {
        MPI_Request request;
        MPI_Put(out, 8, MPI_BYTE, other, 8, 8, MPI_BYTE, window);
        if (step == 2)
            MPI_Pcontrol(1);
        MPI_Win_flush_local(other, window);
        MPI_Win_flush(other, window);
        MPI_Barrier(WORLD);
        MPI_Rget(in, 8, MPI_BYTE, other, 16, 8, MPI_BYTE, window, &request);
        if (step == 7)
            MPI_Pcontrol(0);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    free_locked_window(window);
}

/* Reads one word again and again, as a program does that waits for a flag. */
static void watching(void)
{
    MPI_Win window = lock_new_window();
    for (long step = 0; step < count; step++) {
        MPI_Get(in, 8, MPI_BYTE, other, 0, 8, MPI_BYTE, window);
        MPI_Win_flush_local(other, window);
    }
    free_locked_window(window);
}

/* Each wildcard takes a message of another size and tag, in turn with a receive that names them. */
static void wildcards(void)
{
#if MPI_VERSION >= 4
    for (int step = 0; step < count; step++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Isendrecv(out, 100 + step, MPI_BYTE, other, step % 3, in, 1000, MPI_BYTE,
                      MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
        MPI_Isend(out, step, MPI_BYTE, other, step % 2, WORLD, &requests[1]);
        MPI_Recv(in + 1000, 1000, MPI_BYTE, other, step % 2, WORLD, statuses);
        MPI_Waitall(2, requests, statuses);
    }
#endif
}

/* A collective is always in flight. */
static void pipelined(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    for (long step = 0; step <= count; step++) {
        if (step < count)
            MPI_Ibarrier(WORLD, &requests[step % 2]);
        compute(200);
        MPI_Wait(&requests[(step + 1) % 2], MPI_STATUS_IGNORE);
    }
}

/* Wrong, but it works for as long as the library buffers so many bytes. */
static void unsafe(void)
{
    MPI_Send(out, (int)count, MPI_BYTE, other, 5, WORLD);
    MPI_Recv(in, (int)count, MPI_BYTE, other, 5, WORLD, MPI_STATUS_IGNORE);
}

/* Wrong too, but common: OpenCoarrays ends like this. */
static void unreceived(void)
{
    exchange(8, 5, 0);
    MPI_Send(out, 1, MPI_BYTE, other, 5, WORLD);
    exchange(16, 6, 0);
}

static void only_probed(void)
{
    if (rank == 0)
        MPI_Send(out, 1, MPI_BYTE, other, 5, WORLD);
    else
        MPI_Probe(other, 5, WORLD, MPI_STATUS_IGNORE);
}

static void killed(void)
{
    exchange(8, 0, 150000);
    MPI_Barrier(WORLD);
    raise(SIGKILL);
}

static void limited(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000});
    loop();
}

static void file(void)
{
    MPI_File handle;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &handle);
    MPI_File_write_at_all(handle, rank, out, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&handle);
}

static void erring(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (MPI_Send(out, 1, MPI_BYTE, 99, 0, WORLD) == MPI_SUCCESS)
        abort();
}

static void *receive_from_self(void *unused)
{
    MPI_Recv(in, 1, MPI_BYTE, rank, 0, WORLD, MPI_STATUS_IGNORE);
    return unused;
}

/* Neither call can return before the other has begun. */
static void threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, receive_from_self, NULL);
    MPI_Ssend(out, 1, MPI_BYTE, rank, 0, WORLD);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(loop),        CASE(varying),   CASE(overlapping), CASE(late),
                 CASE(ahead),       CASE(unsafe),    CASE(unreceived),  CASE(killed),
                 CASE(limited),     CASE(file),      CASE(erring),      CASE(threads),
                 CASE(spinning),    CASE(pipelined), CASE(testing),     CASE(awaiting),
                 CASE(only_probed), CASE(flushing),  CASE(watching),    CASE(wildcards),
                 CASE(unaided)};
    int level = strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, ranks;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    other = ranks - 1 - rank;
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    memset(out, 1, sizeof out);
    memset(in, 1, sizeof in);
    for (int index = 0; index < COUNT_OF(cases); index++)
        if (strcmp(argv[1], cases[index].name) == 0)
            cases[index].run();
    MPI_Finalize();
    return rank == 0 && strcmp(argv[1], "erring") == 0 ? 7 : 0;
}
