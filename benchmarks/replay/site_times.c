#include "replay/site_times.h"

#include <string.h>

#include "base/memory.h"
#include "measure/stats.h"

enum { RUNS_KEPT = 128 };

struct site_times site_times_create(int64_t site_count)
{
    return (struct site_times){site_count,
                               .all_us = memory_new(RUNS_KEPT * site_count, sizeof(double))};
}

void site_times_begin(struct site_times *times)
{
    times->now_us = times->all_us + times->runs++ % RUNS_KEPT * times->site_count;
    memset(times->now_us, 0, times->site_count * sizeof *times->now_us);
}

double site_times_centre(const struct site_times *times, int64_t site)
{
    double times_us[RUNS_KEPT] = {0};
    int count = (int)MIN(times->runs, RUNS_KEPT);
    for (int run = 0; run < count; run++)
        times_us[run] = times->all_us[run * times->site_count + site];
    return stats_centre(times_us, count);
}
