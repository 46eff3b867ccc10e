#include "measure/load.h"

#include <math.h>
#include <sched.h>

#include "base/memory.h"
#include "measure/blas.h"
#include "measure/stats.h"
#include "runtime/clock.h"
#include "runtime/host.h"

/* Each load reads this and writes its result here, so that the compiler cannot remove it. */
static _Thread_local volatile double sink = 1;

static _Thread_local struct {
    int thread, threads;
    int64_t stream_cursor;
} mine = {.threads = 1};

void load_set_thread(int thread, int threads)
{
    if (threads != mine.threads)
        mine.stream_cursor = 0;
    mine.thread = thread;
    mine.threads = threads;
}

static void flops_run(int64_t units)
{
    double a = sink, b = a + 1, c = a + 2, d = a + 3;
    for (int64_t unit = 0; unit < units; unit++) {
        a = a * 0.5 + 0.5;
        b = b * 0.25 + 0.75;
        c = c * 0.75 + 0.25;
        d = d * 0.125 + 0.875;
    }
    sink = (a + b + c + d) / 4;
}

enum { STREAM_UNIT_WORDS = 32 };

static struct {
    const uint64_t *words;
    int64_t units;
} stream;

static int64_t stream_bytes(void)
{
    return MIN(MAX(4 * (int64_t)host_last_cache(0).size_bytes, 64 * MIB), 256 * MIB);
}

static void stream_create(void)
{
    int64_t size_bytes = stream_bytes();
    stream.words = memory_array(size_bytes);
    stream.units = size_bytes / (int64_t)sizeof *stream.words / STREAM_UNIT_WORDS;
}

/* Only reads, and never starts over: dirty or cached lines would carry from bracket to bracket. */
VECTOR_CLONES static void stream_run(int64_t units)
{
    uint64_t sum = 0;
    const int64_t own_units = stream.units / mine.threads, first = mine.thread * own_units;
    while (units > 0) {
        int64_t stretch = MIN(units, own_units - mine.stream_cursor);
        const uint64_t *words = stream.words + (first + mine.stream_cursor) * STREAM_UNIT_WORDS;
        for (int64_t index = 0; index < stretch * STREAM_UNIT_WORDS; index++)
            sum += words[index];
        mine.stream_cursor = (mine.stream_cursor + stretch) % own_units;
        units -= stretch;
    }
    sink = 1 + (double)sum;
}

enum { DGEMM_EDGE = 32 };

static _Alignas(64) double dgemm_factor[DGEMM_EDGE * DGEMM_EDGE];
static _Thread_local _Alignas(64) double dgemm_product[DGEMM_EDGE * DGEMM_EDGE];

static void dgemm_create(void)
{
    for (int index = 0; index < COUNT_OF(dgemm_factor); index++)
        dgemm_factor[index] = 1.0 / (1 + index);
}

static void dgemm_run(int64_t units)
{
    for (int64_t unit = 0; unit < units; unit++)
        blas_multiply_add(DGEMM_EDGE, DGEMM_EDGE, DGEMM_EDGE, dgemm_factor, DGEMM_EDGE,
                          dgemm_factor, DGEMM_EDGE, dgemm_product, DGEMM_EDGE);
}

/* The kernel wakes a sleeper tens of microseconds late, so the last stretch is spent yielding. */
static void sleep_run(int64_t units)
{
    const double unit_us = 0.01, wake_up_us = 150;
    double end_us = clock_relaxed_us() + (double)units * unit_us;
    clock_sleep_until(end_us - wake_up_us);
    while (clock_relaxed_us() < end_us - 2)
        sched_yield();
    clock_spin_until(end_us);
}

static const struct load loads[LOAD_KINDS] = {
    [LOAD_FLOPS] = {"flops", "arithmetic in registers", .uses_cpu = true, .run = flops_run},
    [LOAD_STREAM] = {"stream", "reads from main memory", .uses_cpu = true, .cools_buffers = true,
                     .memory_bytes = stream_bytes, .create = stream_create, .run = stream_run},
    [LOAD_DGEMM] = {"dgemm", "products of 32 x 32 matrices", BLAS_LACKS, .uses_cpu = true,
                    .create = dgemm_create, .run = dgemm_run},
    [LOAD_SLEEP] = {"sleep", "no CPU: stands in for a core that the machine lacks",
                    .run = sleep_run},
};

static double guessed_unit_us[LOAD_KINDS];

const struct load *load_get(int kind)
{
    return &loads[kind];
}

const char *load_name(int index)
{
    return index < LOAD_KINDS ? loads[index].name : NULL;
}

static double time_us(const struct load *load, int64_t units)
{
    double start_us = clock_now_us();
    load->run(units);
    return clock_now_us() - start_us;
}

/* Trials are short, so that most of them escape whatever else runs on this core. */
static double time_unit(const struct load *load)
{
    const double trial_us = 60;
    int64_t units = 1;
    load->run(units);
    while (fmin(time_us(load, units), time_us(load, units)) < trial_us)
        units *= 2;
    double trials_us[12];
    for (int trial = 0; trial < COUNT_OF(trials_us); trial++)
        trials_us[trial] = time_us(load, units);
    return stats_quantile(trials_us, COUNT_OF(trials_us), 0.5) / (double)units;
}

double load_unit_us(int kind)
{
    if (guessed_unit_us[kind] == 0) {
        if (loads[kind].create)
            loads[kind].create();
        guessed_unit_us[kind] = time_unit(&loads[kind]);
    }
    return guessed_unit_us[kind];
}

double load_needs_bytes(int kind)
{
    bool allocates = guessed_unit_us[kind] == 0 && loads[kind].memory_bytes;
    return allocates ? (double)loads[kind].memory_bytes() : 0;
}
