/* Gives every MPI_Iallreduce of KNOWN_BYTES (1 KiB by default) the costs in KNOWN_COSTS
 * (post/hidden/stolen/finish, in microseconds), from outside the program. It shares no code with
 * selftest's model, and works on any benchmark. The true overlap is hidden over the sum. */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { POST, HIDDEN, STOLEN, FINISH, COSTS };

static long cost_ns[COSTS], hidden_until_ns, size_bytes = 1024;
static timer_t timer;
static MPI_Request *marked;
static volatile sig_atomic_t theft_due;

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void spend(int cost)
{
    for (long end_ns = now_ns() + cost_ns[cost]; now_ns() < end_ns;)
        continue;
}

static void steal(int signal)
{
    (void)signal;
    spend(STOLEN);
    theft_due = false;
}

__attribute__((constructor)) static void set_up(void)
{
    char *text = getenv("KNOWN_COSTS"), *size = getenv("KNOWN_BYTES");
    if (size)
        size_bytes = strtol(size, NULL, 10);
    for (int cost = 0; text && cost < COSTS; cost++)
        cost_ns[cost] = 1000 * strtol(text + (cost > 0), &text, 10);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGUSR2};
    event._sigev_un._tid = (int)syscall(SYS_gettid);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = steal, .sa_flags = SA_RESTART}, NULL);
    timer_create(CLOCK_MONOTONIC, &event, &timer);
}

int MPI_Iallreduce(const void *send, void *recvbuf, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    int error = PMPI_Iallreduce(send, recvbuf, count, type, op, comm, request), type_bytes;
    PMPI_Type_size(type, &type_bytes);
    if ((long)count * type_bytes != size_bytes)
        return error;
    marked = request;
    spend(POST);
    hidden_until_ns = now_ns() + cost_ns[HIDDEN];
    theft_due = cost_ns[STOLEN] > 0;
    long delay_ns = cost_ns[HIDDEN] > 0 ? cost_ns[HIDDEN] : 10000;
    struct itimerspec when = {.it_value = {delay_ns / 1000000000, delay_ns % 1000000000}};
    if (theft_due)
        timer_settime(timer, 0, &when, NULL);
    return error;
}

static bool is_under_way(const MPI_Request *request)
{
    if (request != marked)
        return false;
    if (now_ns() < hidden_until_ns || theft_due)
        return true;
    spend(FINISH);
    marked = NULL;
    return false;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    while (is_under_way(request))
        continue;
    return PMPI_Wait(request, status);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    *flag = false;
    return is_under_way(request) ? MPI_SUCCESS : PMPI_Test(request, flag, status);
}
