/* Puts the monotonic clock of test host b a second ahead, and makes it run fast: by DRIFT_PPM, or
 * by 50 ppm. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t id, struct timespec *tp)
{
    static int (*real)(clockid_t, struct timespec *);
    static bool skewed;
    static double drift = 50e-6;
    if (!real) {
        const char *drift_ppm = getenv("DRIFT_PPM");
        if (drift_ppm)
            drift = strtod(drift_ppm, NULL) * 1e-6;
        char host[256] = "";
        gethostname(host, sizeof host);
        skewed = strcmp(host, "b") == 0;
        *(void **)&real = dlsym(RTLD_NEXT, "clock_gettime");
    }
    int error = real(id, tp);
    if (skewed && id == CLOCK_MONOTONIC) {
        long time_ns = tp->tv_sec * 1000000000 + tp->tv_nsec;
        time_ns += 1000000000 + (long)((double)time_ns * drift);
        *tp = (struct timespec){time_ns / 1000000000, time_ns % 1000000000};
    }
    return error;
}
