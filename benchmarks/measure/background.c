#include "measure/background.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/clock.h"
#include "runtime/cores.h"

/* selftest's model has SIGRTMIN. */
#define PAUSE_SIGNAL (SIGRTMIN + 5)

/* A thread is busy if it runs for more than this share of the time. */
static const double BUSY_SHARE = 0.05;

static atomic_int pausing, paused_threads;

static void stay_paused(int signal)
{
    (void)signal;
    int saved = errno;
    paused_threads++;
    while (pausing)
        syscall(SYS_futex, &pausing, FUTEX_WAIT_PRIVATE, 1, NULL, NULL, 0);
    paused_threads--;
    errno = saved;
}

/* Linux's id for a thread's CPU clock; pthread_getcpuclockid needs a handle that we lack. */
static double thread_cpu_us(int thread_id)
{
    return clock_read_us((clockid_t)(~(unsigned)thread_id << 3 | 6));
}

static void add_thread(int thread_id, const cpu_set_t *cpus, void *context)
{
    (void)cpus;
    struct background *background = context;
    if (thread_id != getpid() && background->count < COUNT_OF(background->threads))
        background->threads[background->count++] =
            (struct background_thread){thread_id, thread_cpu_us(thread_id)};
}

/* The rank sleeps, so that a thread that shares its CPU gets a turn. */
static void watch_threads(struct background *background)
{
    const double watch_us = 1000;
    struct background all = {0};
    cores_each_thread(add_thread, &all);
    if (all.count > 0)
        clock_sleep_until(clock_relaxed_us() + watch_us);
    background->count = 0;
    for (int index = 0; index < all.count; index++)
        if (thread_cpu_us(all.threads[index].id) - all.threads[index].cpu_us >
            BUSY_SHARE * watch_us)
            background->threads[background->count++] = all.threads[index];
    if (background->count > 0)
        sigaction(PAUSE_SIGNAL,
                  &(struct sigaction){.sa_handler = stay_paused, .sa_flags = SA_RESTART}, NULL);
}

void background_find(struct background *background)
{
    double now_us = clock_read_us(CLOCK_MONOTONIC);
    double others_cpu_us = clock_process_cpu_us() - clock_thread_cpu_us();
    bool others_ran =
        others_cpu_us - background->others_cpu_us > BUSY_SHARE * (now_us - background->looked_us);
    if (background->count == 0 && (background->looked_us == 0 || others_ran))
        watch_threads(background);
    background->looked_us = now_us;
    background->others_cpu_us = others_cpu_us;
}

double background_cpu_us(const struct background *background)
{
    double sum_us = 0;
    for (int index = 0; index < background->count; index++)
        sum_us += thread_cpu_us(background->threads[index].id);
    return sum_us;
}

void background_pause(struct background *background)
{
    const double spin_us = 30, limit_us = 100e3;
    if (background->count == 0 || background->unstoppable)
        return;
    pausing = true;
    int signalled = 0;
    for (int index = 0; index < background->count; index++)
        signalled +=
            syscall(SYS_tgkill, getpid(), background->threads[index].id, PAUSE_SIGNAL) == 0;
    for (double began_us = clock_relaxed_us();
         paused_threads < signalled && !background->unstoppable;) {
        double now_us = clock_relaxed_us();
        background->unstoppable = now_us > began_us + limit_us;
        if (now_us > began_us + spin_us) /* a thread may be waiting for this CPU */
            clock_sleep_until(now_us + spin_us);
    }
}

void background_resume(const struct background *background)
{
    if (background->count > 0 && atomic_exchange(&pausing, false))
        syscall(SYS_futex, &pausing, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
