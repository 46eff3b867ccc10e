/* Turns the rounds of a point into the numbers and flags of its row. */
#pragma once

#include "measure/result.h"
#include "measure/rounds.h"
#include "measure/settings.h"

/* The caller has put the clocks' error in skew_us, or left it NAN. */
void summary_fill(const struct rounds *rounds, const struct settings *settings,
                  struct result *result);

/* Adds the speed-up and the ideal, from a baseline that could not take turns with the section and
 * was measured before and after it. The rates are compared, since the two may solve problems of
 * unequal size. */
void summary_add_speedup(const struct result *before, const struct result *after,
                         const struct settings *settings, struct result *result);
