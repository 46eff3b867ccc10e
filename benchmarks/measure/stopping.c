#include "measure/stopping.h"

#include "measure/estimates.h"

enum { CONTROL_ROUNDS = 4, BRIEF_ROUNDS = 16, MAX_ROUNDS = 200000 };

/* Long brackets cost much. Two are the fewest that give an interval. */
static int fewest_rounds(const struct rounds *rounds)
{
    double first_us = rounds->count ? rounds->series[BRACKET_BOTH][FIELD_TOTAL_US][0] : 0;
    if (first_us < LONG_BRACKET_US)
        return first_us < LONG_BRACKET_US / 10 ? 7 : 5;
    return first_us < 20 * LONG_BRACKET_US ? 3 : 2;
}

bool stopping_enough(struct rounds *rounds, const struct settings *settings, double elapsed_us)
{
    /* The control takes a third of each round, which a slow operation needs for itself. */
    if (!rounds->controlled && rounds->count >= CONTROL_ROUNDS &&
        elapsed_us > settings->budget_us / 4)
        rounds->controlled = rounds->count;
    if (rounds->brief_baseline && !rounds->compared &&
        (rounds->controlled || rounds->count >= BRIEF_ROUNDS))
        rounds->compared = rounds->count;

    if (rounds->count < (settings->min_rounds ? settings->min_rounds : fewest_rounds(rounds)))
        return false;
    if (elapsed_us >= settings->budget_us || rounds->count >= MAX_ROUNDS)
        return true;

    /* Rounds that all fall in one instant share its disturbances, which no interval shows. */
    if (elapsed_us < settings->budget_us / 16)
        return false;

    /* Stopping at the first narrow interval favours samples whose spread is small by luck. So look
     * seldom, and ask more of an interval that rests on few rounds. */
    if (rounds->count < rounds->next_look)
        return false;
    rounds->next_look = rounds->count + MAX(rounds->count / 4, 2);
    double wanted = settings->precision * (rounds->count < SAFE_ROUNDS ? 0.6 : 1);

    struct estimates estimates = estimates_of(rounds);
    return estimates.uncertainty <= wanted && (!rounds_wants(rounds, BRACKET_CONTROL) ||
                                               stats_margin(estimates.control) <= 1.25 * wanted);
}
