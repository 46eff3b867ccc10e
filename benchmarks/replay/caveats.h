/* The reasons to distrust a replay that lie in its trace. */
#pragma once

#include "replay/script.h"
#include "suite/run.h"

/* Collective. Flags the measured row, which holds its recorded time. */
void caveats_flag(struct run *run, const struct trace *trace, const struct script *script);
