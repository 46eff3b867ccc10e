/* The instruments that benchmark.h offers to a benchmark. */
#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "measure/sampler.h"
#include "runtime/clock.h"
#include "runtime/host.h"
#include "suite/run.h"

static void keep_raw(struct run *run, int round, const char *bracket, struct raw_sample sample)
{
    struct instruments *instruments = run->instruments;
    if (!instruments->keeps_raw || run->aside)
        return;
    if (instruments->raw_count == instruments->raw_capacity) {
        instruments->raw_capacity = MAX(2 * instruments->raw_capacity, 256);
        instruments->raw =
            memory_resize(instruments->raw, instruments->raw_capacity, sizeof sample);
    }
    sample.round = round;
    snprintf(sample.bracket, sizeof sample.bracket, "%s", bracket);
    instruments->raw[instruments->raw_count++] = sample;
}

static void observe(void *observer, int round, enum bracket bracket, const struct sample *mine)
{
    struct run *run = observer;
    if (round < 0) {
        run->instruments->raw_count = 0;
        return;
    }
    keep_raw(run, round, rounds_bracket_name(bracket),
             (struct raw_sample){.total_us = mine->field[FIELD_TOTAL_US],
                                 .post_us = mine->field[FIELD_POST_US],
                                 .work_us = mine->field[FIELD_WORK_US],
                                 .test_us = mine->field[FIELD_TEST_US],
                                 .wait_us = mine->field[FIELD_WAIT_US],
                                 .late_us = mine->field[FIELD_LATE_US]});
}

void run_record(struct run *run, int round, const char *bracket, double total_us)
{
    keep_raw(run, round, bracket,
             (struct raw_sample){.total_us = total_us,
                                 .post_us = NAN,
                                 .work_us = NAN,
                                 .test_us = NAN,
                                 .wait_us = NAN,
                                 .late_us = NAN});
}

/* Of threads that are not ours. */
static double others_cpu_us(const struct progress *progress)
{
    return clock_process_cpu_us() - clock_thread_cpu_us() - progress_helper_cpu_us(progress);
}

void run_begin_launch(struct instruments *instruments)
{
    instruments->began_us = clock_read_us(CLOCK_MONOTONIC);
    instruments->others_cpu_us = others_cpu_us(NULL);
}

static bool library_is_busy(void *observer)
{
    const struct run *run = observer;
    double cpu_us = others_cpu_us(run->progress) - run->instruments->others_cpu_us;
    return cpu_us > 0.05 * (clock_read_us(CLOCK_MONOTONIC) - run->instruments->began_us);
}

bool run_measure(struct run *run, const struct subject *subject)
{
    const struct point *point = run->point;
    bool cold = point->buffers == BUFFERS_COLD;
    if (cold && !host_can_evict)
        return error_skip(run->error, "cold buffers need an x86-64, Arm or POWER processor");

    struct sampler_job job = {
        .team = run->team,
        .subject = subject,
        .progress = run->progress,
        .rma = run->rma,
        .poll_interval_us = fmax(point->poll_interval_us, 0),
        .settings = run->settings,
        .load = MAX(point->load, LOAD_FLOPS),
        .work = point->work.amount,
        .work_relative = point->work.relative,
        .cold = cold,
        .clock_per_rank = point->clocks == CLOCKS_SKEWED,
        .library_is_busy = library_is_busy,
        .counters = run->aside ? NULL : run->instruments->counters,
        .observe = run->aside ? NULL : observe,
        .observer = run,
    };
    sampler_run(&job, run->result, run->error);
    return run->error->status == STATUS_OK;
}

void run_count_begin(struct run *run)
{
    if (run->instruments->counters)
        counters_read(run->instruments->counters, run->instruments->counted);
}

void run_count_end(struct run *run)
{
    const struct counters *counters = run->instruments->counters;
    if (!counters)
        return;
    long long totals[RESULT_EVENTS_MAX];
    counters_read(counters, totals);
    for (int event = 0; event < counters->count; event++)
        run->result->events[event][PHASE_WORK] =
            (double)(totals[event] - run->instruments->counted[event]);
}
