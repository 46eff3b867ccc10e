#include "preload/ticks.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

uint64_t ticks_period;

int64_t ticks_system_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}

#if defined(__x86_64__)
/* The kernel takes the counter only if it is steady, and alike on all cores. */
static bool kernel_uses_counter(void)
{
    char name[8] = "";
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    bool uses = file && fgets(name, sizeof name, file) && strcmp(name, "tsc\n") == 0;
    if (file)
        fclose(file);
    return uses;
}

/* Both clocks at one instant: the closest of a few tries, since any may be interrupted. */
static int64_t read_both_ns(uint64_t *count)
{
    int64_t time_ns = 0;
    uint64_t closest = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        uint64_t before = __builtin_ia32_rdtsc();
        int64_t now_ns = ticks_now_ns();
        uint64_t apart = __builtin_ia32_rdtsc() - before;
        if (apart <= closest) {
            closest = apart;
            *count = before + apart / 2;
            time_ns = now_ns;
        }
    }
    return time_ns;
}
#endif

void ticks_calibrate(void)
{
#if defined(__x86_64__)
    if (!kernel_uses_counter())
        return;
    uint64_t first = 0, count = 0;
    int64_t began_ns = read_both_ns(&first), span_ns = 0;
    while (span_ns < 1000000)
        span_ns = read_both_ns(&count) - began_ns;
    ticks_period = (uint64_t)(0x1p32 * (double)span_ns / (double)(count - first));
#endif
}

int64_t ticks_cost_ns(void)
{
    const int readings = 32;
    int64_t least_ns = INT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        int64_t began_ns = ticks_now_ns(), now_ns = began_ns;
        for (int reading = 0; reading < readings; reading++)
            now_ns = ticks_now_ns();
        least_ns = MIN(least_ns, (now_ns - began_ns) / readings);
    }
    return least_ns;
}
