/* The samples of one point, round by round. No MPI, no clock. */
#pragma once

#include "measure/subject.h"

/* What a round times, in a random order. */
enum bracket {
    BRACKET_COMM,     /* post, wait; or a section with no work */
    BRACKET_WORK,     /* work */
    BRACKET_BOTH,     /* post, work, wait; or a whole section */
    BRACKET_EMPTY,    /* nothing: the cost of timing */
    BRACKET_CONTROL,  /* post, wait, work */
    BRACKET_BASELINE, /* the baseline's section; or the blocking call, with no work */
    BRACKET_IDEAL,    /* a section with minimal messages */
    BRACKET_FLOOR,    /* the same with no work */
    BRACKETS
};

/* One bracket, over all ranks. */
enum field {
    /* Of the slowest timed rank. */
    FIELD_TOTAL_US,
    FIELD_POST_US,
    FIELD_TEST_US,
    FIELD_WAIT_US,
    FIELD_BANDWIDTH_MB_S,
    FIELD_ROUND_TRIPS,
    /* The largest over ranks. */
    FIELD_WORK_US,
    FIELD_SPAN_US, /* from the deadline until the last timed or working rank finished */
    FIELD_LATE_US,
    FIELD_EARLY_US, /* a post made before the deadline */
    FIELD_OFF_CPU,  /* the share of the work's time that it was not running */
    FIELD_HELPER_US,
    FIELD_UNASSISTED, /* 1 if the strategy should have stepped during the work, and did not */
    FIELD_DONE_US,    /* when a test first saw completion; infinite if none did, 0 if none could */
    FIELD_POLLS,      /* the tests until then */
    FIELD_BAD_RANK,   /* one more than a rank whose data was wrong */
    FIELD_ELAPSED_US,
    /* Summed over ranks. */
    FIELD_TIMED_SUM_US,
    FIELD_TIMED_RANKS,
    FIELD_STEALS_TRIED,
    FIELD_STEALS_WON,
    FIELDS,
    FIELD_FIRST_LARGEST = FIELD_WORK_US,
    FIELD_FIRST_SUMMED = FIELD_TIMED_SUM_US
};

struct sample {
    double field[FIELDS];
};

struct rounds {
    /* What is measured. rounds_clear keeps these. */
    enum goal goal;
    bool has_baseline, has_floor;
    bool brief_baseline;  /* only the first rounds have it */
    bool has_background;  /* threads of the library are paused in BRACKET_WORK */
    double payload_bytes; /* of the busiest rank */
    double operations;    /* of all ranks */

    int count, capacity, next_look;
    int controlled; /* once the control has had its share of the budget, the rounds that have it */
    int compared;   /* the same for a brief baseline */
    double *series[BRACKETS][FIELDS];
};

name_fn rounds_bracket_name;

/* Whether the next round has the bracket. */
bool rounds_wants(const struct rounds *rounds, enum bracket bracket);

void rounds_add(struct rounds *rounds, const struct sample samples[BRACKETS]);
void rounds_clear(struct rounds *rounds);

/* Of one field over the rounds: see stats.h. */
double rounds_centre(const struct rounds *rounds, enum bracket bracket, enum field field);
double rounds_mean(const struct rounds *rounds, enum bracket bracket, enum field field);
