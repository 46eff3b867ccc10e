/* This process's clocks, in microseconds. */
#pragma once

#include <time.h>

#include "base/base.h"

/* Monotonic wall time. No instruction moves across the reading, in either direction. */
double clock_now_us(void);

/* The same time, read more cheaply and without that promise. */
double clock_relaxed_us(void);

/* CPU time of the calling thread, and of the whole process. Each is a system call. */
double clock_thread_cpu_us(void);
double clock_process_cpu_us(void);

/* Any POSIX clock, such as the CPU time of another thread; 0 if that has ended. */
double clock_read_us(clockid_t clock);

/* Spins, or sleeps, until clock_now_us() reaches the time. Neither calls MPI. */
void clock_spin_until(double time_us);
void clock_sleep_until(double time_us);

/* Makes clock_now_us() wrong by an offset and a rate, to test clock synchronisation. */
void clock_skew(double offset_us, double drift_ppm);
