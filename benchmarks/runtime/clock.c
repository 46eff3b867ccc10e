#include "runtime/clock.h"

#include <errno.h>
#include <stdatomic.h>
#include <time.h>

static struct {
    double since_us, offset_us, rate;
} skew;

double clock_read_us(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec * 1e-3;
}

/* Without this the processor itself overlaps the end of one phase with the start of the next, which
 * would read as overlap for small messages. */
static inline void serialise(void)
{
#if defined(__x86_64__)
    __asm__ volatile("mfence; lfence" ::: "memory");
#elif defined(__aarch64__)
    __asm__ volatile("dsb sy; isb" ::: "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

double clock_relaxed_us(void)
{
    double now_us = clock_read_us(CLOCK_MONOTONIC);
    return now_us + skew.offset_us + skew.rate * (now_us - skew.since_us);
}

double clock_now_us(void)
{
    serialise();
    double now_us = clock_relaxed_us();
    serialise();
    return now_us;
}

double clock_thread_cpu_us(void)
{
    return clock_read_us(CLOCK_THREAD_CPUTIME_ID);
}

double clock_process_cpu_us(void)
{
    return clock_read_us(CLOCK_PROCESS_CPUTIME_ID);
}

void clock_spin_until(double time_us)
{
    while (clock_relaxed_us() < time_us)
        continue;
}

void clock_sleep_until(double time_us)
{
    int64_t left_ns = (int64_t)((time_us - clock_relaxed_us()) * 1e3);
    if (left_ns <= 0)
        return;
    struct timespec left = {left_ns / 1000000000, left_ns % 1000000000};
    while (clock_nanosleep(CLOCK_MONOTONIC, 0, &left, &left) == EINTR)
        continue;
}

void clock_skew(double offset_us, double drift_ppm)
{
    skew.since_us = clock_read_us(CLOCK_MONOTONIC);
    skew.offset_us = offset_us;
    skew.rate = drift_ppm * 1e-6;
}
