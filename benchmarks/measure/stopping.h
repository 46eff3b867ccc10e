/* The stopping rule: when a point has rounds enough. */
#pragma once

#include "measure/rounds.h"
#include "measure/settings.h"

/* A bracket this long amortises what only the first one pays for, and varies little. */
#define LONG_BRACKET_US 0.5e6

/* From this many rounds on, their spread is known well. */
enum { SAFE_ROUNDS = 24 };

/* Call it after every round. */
bool stopping_enough(struct rounds *rounds, const struct settings *settings, double elapsed_us);
