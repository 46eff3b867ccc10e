/* What a benchmark declares, and what it is given to run one point. */
#pragma once

#include "measure/result.h"
#include "measure/settings.h"
#include "measure/subject.h"
#include "rma/rma.h"
#include "suite/point.h"

struct run {
    const struct benchmark *benchmark;
    const struct point *point;
    const struct settings *settings;
    struct team *team; /* the workers: ghosts never enter a benchmark */
    struct progress *progress;
    struct rma *rma; /* started with the point's design; NULL if the point has no --rma */
    struct result *result;
    struct error *error;
    struct instruments *instruments;
    bool aside;    /* a measurement that only supports the row: no raw samples, no counters */
    bool unpaired; /* a kernel's baseline is measured before and after it, not in its rounds */
    bool is_first; /* see run_first: the ranks must not communicate, but for the operation itself */
};

/* Values are written as on the command line. */
struct axis_use {
    const char *defaults;       /* NULL: not an axis of this benchmark. "": empty unless given */
    const char *relay_defaults; /* instead, where --rma is relay */
    const char *only;           /* the choices allowed; NULL for all */
    name_fn *names;             /* for --op, --pattern, --shape and --phase */
    bool is_required;
};

/* Axes that every benchmark with a progress strategy has. */
#define AXES_OF_PROGRESS                                                                           \
    [AXIS_PROGRESS] = {.defaults = "none"}, [AXIS_POLL_INTERVAL] = {.defaults = "20us"},           \
    [AXIS_HELPER_CORE] = {.defaults = "auto"}, [AXIS_HELPER_WAIT] = {.defaults = "auto"},          \
    [AXIS_GHOSTS] = {.defaults = "1"}

/* A little longer than the communication, so that all of it could be hidden. */
#define DEFAULT_WORK "1.1x"

/* Axes that run_measure reads, with the default amount of work. */
#define AXES_OF_WORK(work)                                                                         \
    [AXIS_LOAD] = {.defaults = "flops"}, [AXIS_BUFFERS] = {.defaults = "warm"},                    \
    [AXIS_WORK] = {.defaults = (work)}

struct benchmark {
    const char *name;
    const char *summary;
    int min_ranks;
    bool polls;         /* its method polls, under every progress strategy */
    bool has_sites;     /* it fills instruments->sites */
    const char *lacks;  /* what this build lacks to run it, such as "FFTW"; otherwise NULL */
    const char *budget; /* its own default for --budget, or NULL */
    struct axis_use axes[AXES];

    /* Optional. False if the axis has no meaning, given the axes before it. The rules that hold
     * everywhere (--sync needs --rma, --ghosts needs --progress ghost) are in
     * cli/input/combination.c. */
    bool (*means)(const struct point *point, enum axis axis);

    /* Optional. Looks at a value of --matrix or --model before anything runs, on rank 0 only.
     * If it is bad input, returns a message to be freed, and the launch ends with it. */
    char *(*reject)(const char *text);

    /* Optional. The same for a value of --trace, but collective. Any rank may have a message. */
    char *(*reject_together)(const char *text, const struct team *world);

    /* Optional; without it there is no --first. Skips a point that cannot be timed that way. */
    void (*check_first)(const struct point *point, struct error *error);

    /* Optional. Called instead of `measure` on every rank, with the whole team and no progress or
     * rma, for what must be measured without them. `measure` starts them and calls `run`. */
    void (*surround)(struct run *run, void (*measure)(const struct run *run));

    /* Collective over run->team. Sets up, measures and cleans up. All ranks must take the same way
     * out: see team_agree. */
    void (*run)(struct run *run);
    const void *hooks; /* for a `run` that several benchmarks share */
};

/* Collective. Measures the subject under the point's work, load, buffers and progress strategy,
 * and fills the result on every rank. Bad data fails it. Returns whether it is ok. */
bool run_measure(struct run *run, const struct subject *subject);
