/* What the one-sided test programs share: a back end, with one window, around a scenario. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rma/rma.h"

#define EXPECT(condition) ((condition) ? (void)0 : fatal("line %d: %s", __LINE__, #condition))

struct fixture {
    struct progress *progress;
    struct team *team; /* the workers */
    struct rma *rma;
    struct rma_window *window;
    void *base, *local;
};

static inline int index_of(name_fn *names, const char *name)
{
    for (int i = 0; names(i); i++)
        if (strcmp(names(i), name) == 0)
            return i;
    fatal("unknown name: %s", name);
}

static inline struct rma_design design_of(int sync, int aggregate)
{
    return (struct rma_design){RMA_RELAY, sync, -1, aggregate, RMA_PACKED, -1};
}

/* Runs a test on every worker, with size_bytes in the window and as much local memory. */
static inline void with_window(struct team *world, int strategy, struct rma_design design,
                               size_t size_bytes, void (*test)(const struct fixture *fixture))
{
    struct error error = {0};
    struct progress_plan plan = {strategy, HELPER_OWN, HELPER_BACKOFF, 1, 10};
    struct fixture fixture = {.progress = progress_create(world, plan, &error)};
    if (fixture.progress)
        fixture.rma = rma_start(fixture.progress, design, &error);
    if (!fixture.rma)
        fatal("%s", error.reason);
    fixture.team = fixture.progress->workers;
    if (fixture.team) {
        fixture.window = rma_window_create(fixture.rma, size_bytes, size_bytes, &error);
        if (!fixture.window)
            fatal("%s", error.reason);
        fixture.base = rma_window_base(fixture.window);
        fixture.local = rma_window_local(fixture.window);
        test(&fixture);
        rma_window_free(fixture.window);
    } else {
        rma_serve(fixture.rma);
    }
    rma_stop(fixture.rma);
    progress_free(fixture.progress);
}

static inline struct team *begin_job(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    struct team *world = team_create(MPI_COMM_WORLD);
    cores_bind(&world->cores);
    return world;
}

static inline int end_job(struct team *world)
{
    team_free(world);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
