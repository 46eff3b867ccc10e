#include "measure/result.h"

#include <math.h>

static const struct {
    const char *name, *advice;
} flags[FLAG_COUNT] = {
    [FLAG_NOISY] = {"noisy", "The interval is wider than --precision. Raise --budget, or use a "
                             "quieter machine."},
    [FLAG_TOO_SHORT] = {"too-short", "Communication or work took under 1 us, close to what the "
                                     "clock resolves. Trust larger sizes."},
    [FLAG_HEAVY_TAIL] = {"heavy-tail", "Some rounds stalled, so the mean is well above the typical "
                                       "time. Read total_mean_us and total_p95_us."},
    [FLAG_BIASED] = {"biased", "The blocking control did not read 0, so overlap is off by about "
                               "control_overlap. Check that the ranks are alike and bound."},
    [FLAG_SKEWED] = {"skewed", "The ranks may have started too far apart for so short a transfer. "
                               "Compare skew_us with comm_us, and trust larger sizes."},
    [FLAG_SHARED_CORE] = {"shared-core", "A rank did not have a core to itself. Start fewer ranks "
                                         "per node, or bind them to separate cores."},
    [FLAG_BACKGROUND_LOAD] = {"background-load",
                              "A thread of the library slowed the work, and was charged for it. "
                              "Give each rank a spare core."},
};

struct result result_empty(void)
{
    struct result result = {0};
#define X(name, decimals, meaning) result.name = NAN;
    RESULT_METRICS(X)
#undef X
    for (int event = 0; event < RESULT_EVENTS_MAX; event++)
        for (int phase = 0; phase < PHASE_COUNT; phase++)
            result.events[event][phase] = NAN;
    return result;
}

void result_flag(struct result *result, enum flag flag)
{
    result->flags |= 1U << flag;
}

const char *result_flag_name(int index)
{
    return index < FLAG_COUNT ? flags[index].name : NULL;
}

const char *result_flag_advice(int index)
{
    return index < FLAG_COUNT ? flags[index].advice : NULL;
}

const char *result_phase_name(int index)
{
    static const char *const names[] = {"post", "work", "wait", "work_alone"};
    return NAME_AT(names, index);
}
