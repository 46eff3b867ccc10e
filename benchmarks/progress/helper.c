#include "progress/helper.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "runtime/clock.h"

struct helper {
    pthread_t thread;
    bool backs_off, shares_cpu;
    sem_t wake, changed; /* to the thread, and its answer; they also publish `quitting` */
    bool quitting;
    atomic_bool engaged;

    /* The mutex orders the two threads' MPI calls. `lent` is set with release, after the rank's
     * last call; clearing it keeps the thread from taking the mutex again while the rank waits. */
    pthread_mutex_t mutex;
    atomic_bool lent;
    progress_step_fn *step;
    void *context;
    int64_t steps;
};

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) /* interrupted by a signal */
        continue;
}

static void step_once(struct helper *helper)
{
    pthread_mutex_lock(&helper->mutex);
    if (atomic_load_explicit(&helper->lent, memory_order_acquire) && helper->step) {
        helper->steps++;
        if (helper->step(helper->context))
            helper->step = NULL;
    }
    pthread_mutex_unlock(&helper->mutex);
}

static void serve_while_engaged(struct helper *helper)
{
    const double shortest_nap_us = 2, longest_nap_us = 100;
    double nap_us = longest_nap_us / 4;
    while (atomic_load_explicit(&helper->engaged, memory_order_relaxed)) {
        bool lent = atomic_load_explicit(&helper->lent, memory_order_relaxed);
        double before_us = helper->backs_off ? clock_relaxed_us() : 0;
        if (lent)
            step_once(helper);

        if (helper->backs_off) {
            /* MPI does not say whether a call moved data, but one that did takes longer. */
            double now_us = clock_relaxed_us();
            bool moved_data = now_us - before_us > shortest_nap_us;
            nap_us = moved_data ? shortest_nap_us : fmin(2 * nap_us, longest_nap_us);
            clock_sleep_until(now_us + nap_us);
        } else if (helper->shares_cpu && !lent) {
            sched_yield(); /* slowing the rank's own calls would inflate comm, and so overlap */
        } else {
            spin_pause();
        }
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
    for (await(&helper->wake); !helper->quitting; await(&helper->wake)) {
        sem_post(&helper->changed);
        serve_while_engaged(helper);
        sem_post(&helper->changed);
    }
    return NULL;
}

struct helper *helper_create(int cpu, bool backs_off)
{
    struct helper *helper = memory_new(1, sizeof *helper);
    helper->backs_off = backs_off;
    helper->shares_cpu = cpu < 0;
    sem_init(&helper->wake, 0, 0);
    sem_init(&helper->changed, 0, 0);
    pthread_mutex_init(&helper->mutex, NULL);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (cpu >= 0) {
        cpu_set_t cpus = cores_only(cpu);
        pthread_attr_setaffinity_np(&attributes, sizeof cpus, &cpus);
    }
    int error = pthread_create(&helper->thread, &attributes, helper_main, helper);
    if (error)
        fatal("cannot start the helper thread: %s", strerror(error));
    pthread_attr_destroy(&attributes);
    return helper;
}

void helper_free(struct helper *helper)
{
    helper_engage(helper, false);
    helper->quitting = true;
    sem_post(&helper->wake);
    pthread_join(helper->thread, NULL);
    pthread_mutex_destroy(&helper->mutex);
    sem_destroy(&helper->changed);
    sem_destroy(&helper->wake);
    free(helper);
}

void helper_engage(struct helper *helper, bool engaged)
{
    if (atomic_exchange_explicit(&helper->engaged, engaged, memory_order_relaxed) == engaged)
        return;
    if (engaged)
        sem_post(&helper->wake);
    /* Spinning keeps this core out of a sleep state just before a measurement. */
    while (!helper->shares_cpu && sem_trywait(&helper->changed) != 0)
        sched_yield();
    if (helper->shares_cpu)
        await(&helper->changed);
}

void helper_lend(struct helper *helper, progress_step_fn *step, void *context)
{
    helper->step = step;
    helper->context = context;
    atomic_store_explicit(&helper->lent, true, memory_order_release);
}

void helper_reclaim(struct helper *helper)
{
    atomic_store_explicit(&helper->lent, false, memory_order_relaxed);
    if (helper->shares_cpu)
        pthread_mutex_lock(&helper->mutex);
    else
        while (pthread_mutex_trylock(&helper->mutex) != 0) /* a sleep would cost more than a step */
            spin_pause();
    pthread_mutex_unlock(&helper->mutex);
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
