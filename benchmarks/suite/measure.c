/* The instruments that benchmark.h offers to a benchmark. */
#include <math.h>

#include "base/memory.h"
#include "measure/sampler.h"
#include "runtime/host.h"
#include "suite/run.h"

static void keep_raw(void *observer, int round, enum bracket bracket, const struct sample *mine)
{
    struct instruments *instruments = ((struct run *)observer)->instruments;
    if (round < 0) {
        instruments->raw_count = 0;
        return;
    }
    MEMORY_RESERVE(instruments->raw, instruments->raw_count, instruments->raw_capacity);
    const double *field = mine->field;
    instruments->raw[instruments->raw_count++] =
        (struct raw_sample){round,
                            bracket,
                            {field[FIELD_TOTAL_US], field[FIELD_POST_US], field[FIELD_WORK_US],
                             field[FIELD_TEST_US], field[FIELD_WAIT_US], field[FIELD_LATE_US]}};
}

bool run_measure(struct run *run, const struct subject *subject)
{
    const struct point *point = run->point;
    bool cold = point->buffers == BUFFERS_COLD;
    if (cold && !host_can_evict)
        return error_skip(run->error, "cold buffers need an x86-64, Arm or POWER processor");

    int load = MAX(point->load, LOAD_FLOPS);
    if (load_get(load)->memory_bytes && !run->is_first &&
        !team_fits(run->team, subject->works ? load_needs_bytes(load) : 0, run->error))
        return false;

    struct sampler_job job = {
        .team = run->team,
        .subject = subject,
        .progress = run->progress,
        .rma = run->rma,
        .poll_interval_us = fmax(point->poll_interval_us, 0),
        .settings = run->settings,
        .load = load,
        .threads = (int)MAX(point->threads, 1),
        .work = point->work.amount,
        .work_relative = point->work.relative,
        .cold = cold,
        .clock_per_rank = point->clocks == CLOCKS_SKEWED,
        .background = &run->instruments->background,
        .counters = run->aside ? NULL : run->instruments->counters,
        .observe = run->instruments->keeps_raw && !run->aside ? keep_raw : NULL,
        .observer = run,
    };
    if (run->is_first)
        run->instruments->first = first_time(&job);
    else
        sampler_run(&job, run->result, run->error);
    return run->error->status == STATUS_OK;
}
