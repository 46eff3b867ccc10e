#include "progress/helper.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "progress/pace.h"
#include "runtime/clock.h"
#include "runtime/cores.h"

/* All atomics are sequentially consistent. */
struct helper {
    pthread_t thread;
    bool backs_off, shares_cpu;
    sem_t noticed; /* the thread's answer to a change of `engaged` */
    atomic_bool engaged, quitting;
    atomic_uint calls; /* the thread sleeps on this count */
    atomic_bool parked;

    /* A holder counts itself and then reads `stepping`; the thread sets `stepping` and then reads
     * the count. So at least one side sees the other, and the two threads' MPI calls are ordered.
     * A holder that must wait sleeps on the mutex. */
    atomic_int holds;
    atomic_bool stepping;
    pthread_mutex_t mutex;
    progress_step_fn *_Atomic step;
    void *context;
    int64_t steps;
};

static void call(struct helper *helper)
{
    helper->calls++;
    syscall(SYS_futex, &helper->calls, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

/* Read `calls` first, and then whatever a call announces, so that none is lost. */
static void await_call(struct helper *helper, unsigned calls, const struct timespec *limit)
{
    syscall(SYS_futex, &helper->calls, FUTEX_WAIT_PRIVATE, calls, limit, NULL, 0);
}

static bool may_step(const struct helper *helper)
{
    return helper->holds == 0 && helper->step;
}

static bool try_step(struct helper *helper)
{
    if (!may_step(helper))
        return false;
    pthread_mutex_lock(&helper->mutex);
    helper->stepping = true;
    progress_step_fn *step = helper->holds == 0 ? helper->step : NULL;
    if (step) {
        helper->steps++;
        if (step(helper->context))
            helper->step = NULL;
    }
    helper->stepping = false;
    pthread_mutex_unlock(&helper->mutex);
    return step;
}

static void spin_while_engaged(struct helper *helper)
{
    while (helper->engaged) {
        if (!try_step(helper) && helper->shares_cpu && helper->holds > 0)
            sched_yield(); /* slowing the rank's own calls would inflate comm, and so overlap */
        else
            spin_pause();
    }
}

static void sleep_until(struct helper *helper, double time_us)
{
    unsigned calls = helper->calls;
    long left_ns = (long)(1e3 * (time_us - clock_relaxed_us()));
    if (helper->engaged && left_ns > 0)
        await_call(helper, calls, &(struct timespec){.tv_nsec = left_ns});
}

/* Sleeps until a release allows a step. False if one is allowed already. */
static bool park(struct helper *helper)
{
    unsigned calls = helper->calls;
    helper->parked = true;
    bool sleeps = helper->engaged && !may_step(helper);
    if (sleeps)
        await_call(helper, calls, NULL);
    helper->parked = false;
    return sleeps;
}

static void nap_while_engaged(struct helper *helper)
{
    struct pace pace = {0};
    while (helper->engaged) {
        double began_us = clock_relaxed_us();
        if (try_step(helper)) {
            sleep_until(helper, pace_after_step(&pace, began_us, clock_relaxed_us()));
            continue;
        }
        sleep_until(helper, pace_after_miss(&pace, began_us));
        if (park(helper))
            sleep_until(helper, pace_after_call(&pace, clock_relaxed_us()));
    }
}

/* From Linux 6.12, a thread that wakes takes the CPU at once only if its time slice is the shorter.
 * Earlier kernels ignore the request, and let a sleeper in anyway. */
static void ask_for_short_slices(void)
{
    /* The kernel's struct sched_attr, which glibc declares only from 2.41. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0)
        return;
    attributes.runtime_ns = 100000; /* the least that it grants */
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *helper_main(void *argument)
{
    struct helper *helper = argument;
    prctl(PR_SET_NAME, "headway-helper");
    prctl(PR_SET_TIMERSLACK, 1);
    if (helper->backs_off)
        ask_for_short_slices();
    for (unsigned calls; calls = helper->calls, !helper->quitting;) {
        if (!helper->engaged) {
            await_call(helper, calls, NULL);
            continue;
        }
        sem_post(&helper->noticed);
        (helper->backs_off ? nap_while_engaged : spin_while_engaged)(helper);
        sem_post(&helper->noticed);
    }
    return NULL;
}

/* The thread takes no signal that is meant for the process, only those of its own faults. */
static int start_thread(struct helper *helper, int cpu)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (cpu >= 0) {
        cpu_set_t cpus = cores_only(cpu);
        pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus);
    }
    const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (int index = 0; index < COUNT_OF(faults); index++)
        sigdelset(&blocked, faults[index]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&helper->thread, &attributes, helper_main, helper);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

struct helper *helper_create(int cpu, bool backs_off)
{
    struct helper *helper = calloc(1, sizeof *helper);
    if (!helper)
        return NULL;
    helper->backs_off = backs_off;
    helper->shares_cpu = cpu < 0;
    helper->holds = 1;
    sem_init(&helper->noticed, 0, 0);
    pthread_mutex_init(&helper->mutex, NULL);
    int error = start_thread(helper, cpu);
    if (!error)
        return helper;
    free(helper);
    errno = error;
    return NULL;
}

void helper_free(struct helper *helper)
{
    helper_engage(helper, false);
    helper->quitting = true;
    call(helper);
    pthread_join(helper->thread, NULL);
    pthread_mutex_destroy(&helper->mutex);
    sem_destroy(&helper->noticed);
    free(helper);
}

void helper_engage(struct helper *helper, bool engaged)
{
    if (atomic_exchange(&helper->engaged, engaged) == engaged)
        return;
    call(helper);
    /* Spinning keeps this core out of a sleep state just before a measurement. */
    while ((helper->shares_cpu ? sem_wait : sem_trywait)(&helper->noticed) != 0)
        sched_yield();
}

void helper_hold(struct helper *helper)
{
    helper->holds++;
    while (!helper->shares_cpu && !helper->backs_off && helper->stepping)
        spin_pause(); /* a sleep would cost more than a step */
    if (helper->stepping) {
        pthread_mutex_lock(&helper->mutex);
        pthread_mutex_unlock(&helper->mutex);
    }
}

void helper_release(struct helper *helper)
{
    if (--helper->holds == 0 && helper->parked && helper->step &&
        atomic_exchange(&helper->parked, false))
        call(helper);
}

void helper_assign(struct helper *helper, progress_step_fn *step, void *context)
{
    helper->context = context;
    /* Relaxed: the release of the caller's hold publishes it. */
    atomic_store_explicit(&helper->step, step, memory_order_relaxed);
}

double helper_cpu_us(const struct helper *helper)
{
    clockid_t clock;
    pthread_getcpuclockid(helper->thread, &clock);
    return clock_read_us(clock);
}

int64_t helper_steps(const struct helper *helper)
{
    return helper->steps;
}
