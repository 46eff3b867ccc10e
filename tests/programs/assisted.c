/* A plain MPI program for headway-exec --progress thread, on two ranks. Rank 1 prints what it saw.
 *
 *     assisted moves PATIENCE_MS   whether data arrives while both ranks stay out of MPI
 *     assisted manners             what the helper must not do
 *     assisted fails               a failed wait, and then nothing in flight
 *     assisted level [LEVEL]       the thread level; without one it calls MPI_Init. Exits with 7 */
#include <glob.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/base.h"
#include "runtime/mpi4.h"

#define WORLD MPI_COMM_WORLD

enum { COUNT = 1 << 18, PAUSE_US = 30000 };

static int rank, patience_ms, out[COUNT], in[COUNT];

static void report(const char *what, bool seen)
{
    if (rank == 1)
        printf("%s %s\n", what, seen ? "yes" : "no");
}

/* MPI forbids looking at a buffer in flight, but nothing else shows progress without making it. */
static bool arrives(const volatile int *place, int value)
{
    for (int waited_ms = 0; *place != value && waited_ms < patience_ms; waited_ms++)
        usleep(1000);
    return *place == value;
}

static void await_last(const char *what, int value, int count, MPI_Request *requests)
{
    report(what, arrives(&in[COUNT - 1], value));
    MPI_Status statuses[2];
    MPI_Waitall(count, requests, statuses);
    memset(in, 0, sizeof in);
    MPI_Barrier(WORLD);
}

static void move_messages(void)
{
    MPI_Request requests[2];
    MPI_Irecv(in, COUNT, MPI_INT, !rank, 0, WORLD, &requests[0]);
    MPI_Isend(out, COUNT, MPI_INT, !rank, 0, WORLD, &requests[1]);
    await_last("send", 1, 2, requests);

    MPI_Recv_init(in, COUNT, MPI_INT, !rank, 0, WORLD, &requests[0]);
    MPI_Send_init(out, COUNT, MPI_INT, !rank, 0, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    await_last("persistent", 1, 2, requests);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);

    MPI_Iallreduce(out, in, COUNT, MPI_INT, MPI_SUM, WORLD, requests);
    await_last("collective", 2, 1, requests);

#ifdef MPI4_PERSISTENT
    MPI4_PERSISTENT(Allreduce)(out, in, COUNT, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, requests);
    MPI_Start(requests);
    await_last("persistent collective", 2, 1, requests);
    MPI_Request_free(requests);
#endif
}

static void move_accumulate(void)
{
    MPI_Win window;
    MPI_Win_create(in, sizeof *in, sizeof *in, MPI_INFO_NULL, WORLD, &window);
    if (rank == 0) {
        usleep(PAUSE_US);
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        MPI_Accumulate(out, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_unlock(1, window);
    } else {
        report("accumulate", arrives(in, 1));
    }
    MPI_Win_free(&window);
}

static pthread_t main_thread;
static bool was_foreign;

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function */
static void add(void *terms, void *sums, int *count, MPI_Datatype *type)
{
    (void)type;
    was_foreign |= !pthread_equal(pthread_self(), main_thread);
    for (int index = 0; index < *count; index++)
        ((int *)sums)[index] += ((int *)terms)[index];
}

static void reduce_with_own_operator(void)
{
    MPI_Op op;
    MPI_Request request;
    main_thread = pthread_self();
    MPI_Op_create(add, true, &op);
    MPI_Iallreduce(out, in, COUNT, MPI_INT, op, WORLD, &request);
    usleep(PAUSE_US);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Op_free(&op);
    report("runs the operator", was_foreign || in[0] != 2);
}

static int copy_slowly(MPI_Datatype type, int key, void *extra, void *old, void *copy, int *copied)
{
    (void)type, (void)key, (void)extra, (void)old, (void)copy;
    int before = *(volatile int *)in;
    usleep(3 * PAUSE_US);
    report("steps inside a call", *(volatile int *)in != before);
    *copied = false;
    return MPI_SUCCESS;
}

/* A message comes while rank 1 is in MPI_Type_dup, which is not recorded and makes no progress. */
static void stay_in_local_call(void)
{
    int key;
    MPI_Datatype type, copy;
    MPI_Request request;
    MPI_Type_create_keyval(copy_slowly, MPI_TYPE_NULL_DELETE_FN, &key, NULL);
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_set_attr(type, key, NULL);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        usleep(PAUSE_US);
        MPI_Send(out, 1, MPI_INT, 1, 0, WORLD);
    } else {
        MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, &request);
        MPI_Type_dup(type, &copy);
        report("steps after it", arrives(in, 1));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Type_free(&copy);
    }
    MPI_Type_free(&type);
}

/* A receive that is too short fails, and is then over. */
static void fail_to_receive(void)
{
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Irecv(in, 1, MPI_INT, rank, 0, WORLD, &request);
    MPI_Send(out, 2, MPI_INT, rank, 0, WORLD);
    report("fails", MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    usleep(3 * PAUSE_US);
}

static bool helper_blocks(int signal)
{
    glob_t threads;
    unsigned long long blocked = 0;
    glob("/proc/self/task/*/status", 0, NULL, &threads);
    for (size_t index = 0; index < threads.gl_pathc; index++) {
        char text[4096] = "";
        FILE *file = fopen(threads.gl_pathv[index], "r");
        if (!file)
            continue;
        if (fread(text, 1, sizeof text - 1, file) && strstr(text, "headway-helper"))
            blocked = strtoull(strstr(text, "SigBlk:") + strlen("SigBlk:"), NULL, 16);
        fclose(file);
    }
    globfree(&threads);
    return blocked >> (signal - 1) & 1;
}

int main(int argc, char **argv)
{
    static const int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED,
                                 MPI_THREAD_MULTIPLE};
    bool is_level = strcmp(argv[1], "level") == 0;
    int granted = -1, queried, number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : -1;
    if (is_level && number >= 0)
        MPI_Init_thread(&argc, &argv, levels[number], &granted);
    else
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    for (int index = 0; index < COUNT; index++)
        out[index] = 1;
    patience_ms = number >= 0 ? number : 10000;

    if (is_level) {
        MPI_Query_thread(&queried);
        printf("%d %d\n", granted, queried);
    } else if (strcmp(argv[1], "moves") == 0) {
        move_messages();
        move_accumulate();
    } else if (strcmp(argv[1], "fails") == 0) {
        fail_to_receive();
    } else {
        reduce_with_own_operator();
        stay_in_local_call();
        report("takes signals", !helper_blocks(SIGTERM) || !helper_blocks(SIGALRM));
    }
    MPI_Finalize();
    return is_level ? 7 : 0;
}
