/* What one point produced. Each metric is declared here once: its field, CSV column and help. */
#pragma once

#include "runtime/path.h"

/* X(name, decimals, meaning) */
#define RESULT_METRICS(X)                                                                          \
    X(comm_us, 3, "communication alone")                                                           \
    X(work_us, 3, "work alone")                                                                    \
    X(total_us, 3, "both together; a kernel's timed section; busy-target's completion time")       \
    X(exposed_us, 3, "total_us less work_us, or 0: what communication still costs")                \
    X(overlap, 4, "(comm + work - total) / min(comm, work), never clamped")                        \
    X(overlap_lo, 4, "lower end of its 95% interval")                                              \
    X(overlap_hi, 4, "upper end of its 95% interval")                                              \
    X(samples, 0, "rounds taken")                                                                  \
    X(comm_lo_us, 3, "lower end of the 95% interval of comm_us")                                   \
    X(comm_hi_us, 3, "upper end of the 95% interval of comm_us")                                   \
    X(total_lo_us, 3, "lower end of the 95% interval of total_us")                                 \
    X(total_hi_us, 3, "upper end of the 95% interval of total_us")                                 \
    X(exposed_lo_us, 3, "lower end of the 95% interval of exposed_us")                             \
    X(exposed_hi_us, 3, "upper end of the 95% interval of exposed_us")                             \
    X(post_us, 3, "part of total_us spent starting the operation")                                 \
    X(test_us, 3, "part of total_us spent in calls between slices of work")                        \
    X(wait_us, 3, "part of total_us spent completing the operation")                               \
    X(comm_mean_us, 3, "communication alone, averaged over rounds and ranks")                      \
    X(total_mean_us, 3, "mean of total_us over rounds")                                            \
    X(total_p95_us, 3, "95th percentile of total_us over rounds")                                  \
    X(overlap_mean, 4, "overlap from plain means, stalls included")                                \
    X(control_overlap, 4, "overlap when the operation completes before the work; should be 0")     \
    X(true_overlap, 4, "selftest: the known answer")                                               \
    X(ideal_us, 3, "what total_us would be with perfect overlap: kernels, schedule and replay")    \
    X(bandwidth_mb_s, 2, "payload of one rank, in 10^6 bytes per second")                          \
    X(availability, 4, "work_us over total_us: the share of the CPU left to the work")             \
    X(availability_lo, 4, "lower end of its 95% interval")                                         \
    X(availability_hi, 4, "upper end of its 95% interval")                                         \
    X(slowdown, 4, "time of the work beside communication over its time alone")                    \
    X(helper_cpu_us, 3, "CPU time of a helper thread or ghost during total_us")                    \
    X(target_cpu_us, 3, "strided: CPU time that the target spent serving the transfer")            \
    X(steals_tried, 2, "steals tried during total_us, summed over ranks")                          \
    X(steals_won, 2, "steals that did work during total_us, summed over ranks")                    \
    X(cores_aside, 0, "cores per node given to helpers instead of the work")                       \
    X(skew_us, 3, "how far apart the ranks may have started")                                      \
    X(mops, 2, "kernels: millions of operations per second; NAS kernels count as NPB does")        \
    X(speedup, 4, "the blocking version, or blocking_us + work_us, over total_us")                 \
    X(speedup_lo, 4, "lower end of its 95% interval")                                              \
    X(speedup_hi, 4, "upper end of its 95% interval")                                              \
    X(blocking_us, 3, "the blocking call alone")                                                   \
    X(blocking_lo_us, 3, "lower end of the 95% interval of blocking_us")                           \
    X(blocking_hi_us, 3, "upper end of the 95% interval of blocking_us")                           \
    X(operations_per_s, 0, "messages of all timed pairs, or collectives, over comm_us")            \
    X(done_us, 3, "how long after the start a poll first saw the operation complete")              \
    X(polls, 1, "the polls that this took")                                                        \
    X(first_us, 3, "with --first: how long the launch's first message took to arrive")             \
    X(floor_us, 3, "replay: minimal messages and no work")                                         \
    X(recorded_us, 3, "replay: the time that the replayed stretch took when it was recorded")      \
    X(recorded_from_us, 3, "replay: how long after MPI_Init that stretch began")                   \
    X(recorded_share, 4, "replay: that stretch's share of the recorded run")

/* Reasons to distrust a row. result.flags has bit (1 << flag) for each. */
enum flag {
    FLAG_NOISY,
    FLAG_TOO_SHORT,
    FLAG_HEAVY_TAIL,
    FLAG_BIASED,
    FLAG_SKEWED,
    FLAG_SHARED_CORE,
    FLAG_BACKGROUND_LOAD,
    FLAG_UNASSISTED,
    FLAG_WRONG_WORK,
    FLAG_FEW_MESSAGES,
    FLAG_FIXED_ORDER,
    FLAG_UNLIKE_RECORDING,
    FLAG_COUNT
};

/* The parts of a round over which PAPI events are counted. */
enum phase { PHASE_POST, PHASE_WORK, PHASE_WAIT, PHASE_WORK_ALONE, PHASE_COUNT };

enum { RESULT_EVENTS_MAX = 8 };

/* Rank 0's result becomes the row. A metric that is NAN, or a NULL text, is an empty cell. */
struct result {
    unsigned flags;
    bool verified;
    bool unjudged;         /* too disturbed to be compared with true_overlap */
    enum path path;        /* where the partners are */
    const char *helper_on; /* where the helper thread ran */
#define X(name, decimals, meaning) double name;
    RESULT_METRICS(X)
#undef X
    double events[RESULT_EVENTS_MAX][PHASE_COUNT];
};

/* A result with every cell empty. */
struct result result_empty(void);

void result_flag(struct result *result, enum flag flag);

name_fn result_flag_name, result_flag_advice, result_phase_name;
