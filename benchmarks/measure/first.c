#include "measure/first.h"

#include <math.h>

#include "measure/sizing.h"
#include "runtime/clock.h"

/* For the receiver to leave MPI_Init, and begin to wait. */
static const double SENDER_DELAY_US = 50e3;

struct first first_time(const struct sampler_job *job)
{
    const struct subject *subject = job->subject;
    const double due_us = clock_now_us() + SENDER_DELAY_US;
    if (!subject->post) { /* this rank's next call would send a message to one of the pair */
        clock_sleep_until(due_us + job->work);
        return (struct first){0};
    }

    struct computation computation = {
        .subject = subject, .progress = job->progress, .load = load_get(job->load)};
    subject->prepare(subject->state, 0);
    if (subject->works) {
        struct sizing sizing = {.amount = job->work,
                                .interval_us = job->poll_interval_us,
                                .unit_us = load_unit_us(job->load)};
        computation.units = sizing_units(&sizing);
        computation.units_per_poll = sizing_units_per_poll(&sizing);
        clock_spin_until(due_us);
    }

    struct first first = {.posted = true, .timed = subject->timed, .posted_us = clock_now_us()};
    subject->post(subject->state);
    if (subject->works)
        computation_run(&computation, true);
    subject->wait(subject->state);
    first.ended_us = clock_now_us();
    first.is_wrong = subject->check && !subject->check(subject->state, 0);
    return first;
}

bool first_fill(const struct first *first, const struct team *team, struct result *result,
                struct error *error)
{
    /* A deadline is one instant on every rank's clock. */
    struct start *start = start_create(team, false);
    double instant_us = start_agree(start, 0);
    start_free(start);

    enum { POSTED_US, ENDED_US, IS_WRONG };
    double largest[] = {[POSTED_US] = first->posted ? first->posted_us - instant_us : -INFINITY,
                        [ENDED_US] = first->timed ? first->ended_us - instant_us : -INFINITY,
                        [IS_WRONG] = first->is_wrong};
    team_allreduce(team, largest, COUNT_OF(largest), MPI_DOUBLE, MPI_MAX);
    if (largest[IS_WRONG] > 0)
        return error_fail(error, "wrong data in the first message");
    /* It is negative if the clocks have drifted apart by more than the message took. */
    double first_us = largest[ENDED_US] - largest[POSTED_US];
    result->first_us = first_us > 0 ? first_us : NAN;
    return true;
}
