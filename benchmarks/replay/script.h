/* One rank's stretch as a list of steps, in which each receive knows what it matched. No MPI. */
#pragma once

#include "replay/cursor.h"
#include "trace/profile.h"

enum verb {
    VERB_CALL,
    VERB_INIT,      /* makes a persistent request */
    VERB_START,     /* starts one; `call` is the one that made it */
    VERB_CANCELLED, /* posts what nothing matches */
    VERB_SKIP,
};

struct step {
    const struct trace_call *call;
    const struct trace_completion *match; /* of a receive with a request */
    struct transfer *transfer;            /* left to transfers.c */
    int64_t event;
    int32_t group, site;
    enum verb verb;
    union {
        int32_t place;    /* of a transfer, and left to transfers.c: see objects_reserve_place */
        uint32_t repeats; /* of a poll */
    };
    float work_us; /* computation before it */
    float gap_us;  /* the time of a call that is not replayed */
};

/* The state of a window at a cut. */
struct epoch {
    bool is_fenced;
    const struct trace_call *lock_all;
};

struct script {
    /* The first steps are not timed. They make the requests that were there at the first cut. */
    struct step *steps;
    int64_t step_count, untimed_count;
    struct epoch *first_epochs, *last_epochs; /* by group */
    struct profile_row *sites;                /* by the trace's number */
    double work_us, gaps_us;
};

/* `end` has walked the whole trace. */
struct script script_create(const struct cursor *end, int64_t first_event, int64_t end_event);
void script_free(struct script *script);

/* Whether the step makes or frees a communicator or window, and waits for its other members. */
static inline bool script_meets(const struct step *step)
{
    const struct trace_call *call = step->call;
    return call->form == TRACE_BLOCKING &&
           (call->op == TRACE_COMM_CREATE || call->op == TRACE_WIN_CREATE ||
            call->op == TRACE_WIN_FREE);
}

/* What the step receives: its call's side, with what that matched. */
struct trace_data script_received(const struct step *step);
