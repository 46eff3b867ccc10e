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
                                       "time. Read total_mean_us and total_p95_us in the CSV."},
    [FLAG_BIASED] = {"biased",
                     "A control that cannot overlap did not measure 0, or overlap is above 1, so "
                     "overlap is unreliable. "
                     "See control_overlap in the CSV. Check that the ranks are alike and bound."},
    [FLAG_SKEWED] = {"skewed", "The ranks may have started too far apart for so short a transfer. "
                               "Compare skew_us in the CSV with comm_us, and trust larger sizes."},
    [FLAG_SHARED_CORE] = {"shared-core", "A rank or thread did not have a core to itself. Start "
                                         "fewer ranks per node, or bind them to separate cores."},
    [FLAG_BACKGROUND_LOAD] =
        {"background-load",
         "A thread of the library took CPU time from a rank, which counts against overlap. "
         "Give each rank a spare core."},
    [FLAG_UNASSISTED] = {"unassisted", "In most rounds a rank's work ended before it was polled, "
                                       "or its helper thread had a turn, so the row shows nothing "
                                       "of that strategy. Raise --work, or lower --poll-interval."},
    [FLAG_WRONG_WORK] = {"wrong-work", "The machine kept changing speed, so the work did not take "
                                       "the time that was asked for. Read work_us."},
    [FLAG_FEW_MESSAGES] = {"few-messages",
                           "The work ended before enough messages had been answered to give a "
                           "bandwidth. Leave out --work, or raise it."},
    [FLAG_FIXED_ORDER] =
        {"fixed-order",
         "The program may synchronise through the contents of a window. The replay repeats the "
         "recorded calls however soon they succeed, so it may miss a gain."},
    [FLAG_UNLIKE_RECORDING] =
        {"unlike-recording",
         "The library and placement are the recording's, yet total_us is over 5% from "
         "recorded_us. Unless the network or the settings differ, the replay is off by that much. "
         "Find the calls in the table of call sites, and record again on idle nodes."},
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
