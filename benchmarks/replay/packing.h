/* A program writes a message before it sends it, so the data lies in the sender's caches and in no
 * other. A replay does the same, at the end of a gap and as a part of its work. */
#pragma once

#include "progress/progress.h"
#include "replay/transfers.h"

/* The buffers that are written in one gap. */
struct packing {
    int64_t step;  /* that the gap comes before */
    int64_t first; /* among the transfers */
    int count;
    float time_us; /* that it took last; at first a guess */
};

struct packings {
    struct packing *all; /* in the order of the steps; the last is at no step */
    const struct transfer **transfers;
    int64_t count, transfer_count;
};

/* A message is written after the last call that waited, if a gap there is long enough for that. */
struct packings packing_plan(const struct script *script, double work_scale);
void packing_free(struct packings *packings);

/* Leaves the data as it was, and sets the packing's time. Returns the time spent in polls. */
double packing_run(const struct packings *packings, struct packing *packing,
                   struct progress *progress, progress_step_fn *step, void *context);
