/* Loads a trace on every rank, and chooses the part of it to replay. All of this is collective. */
#pragma once

#include "replay/cursor.h"
#include "runtime/team.h"

struct recorded_run {
    struct trace trace;
    struct cursor *end; /* has walked all of it, and so knows every group */
};

/* Returns whether the trace can be replayed on this team. If not, some ranks get a message, to be
 * freed. stretch_unload is due in either case. */
bool stretch_load(struct recorded_run *run, const char *directory, const struct team *team,
                  char **message);
void stretch_unload(struct recorded_run *run);

/* This rank's events between two cuts. No matched message and no collective crosses a cut. */
struct stretch {
    int64_t first, end;
    double from_us, length_us, run_us; /* each the largest over ranks */
};

/* What MPI_Pcontrol marked, or else about `wanted_us` from the middle. */
struct stretch stretch_choose(const struct recorded_run *run, const struct team *team,
                              double wanted_us);
