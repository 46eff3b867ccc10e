/* A model operation whose true overlap is known. Its costs fall in the order of the fields. */
#pragma once

#include "base/base.h"

struct model_costs {
    double post_us;   /* CPU, in the call that starts it */
    double hidden_us; /* wall time only */
    double stolen_us; /* CPU, taken by an interrupt from whatever is running */
    double finish_us; /* CPU, in the wait */
};

/* Reads post/hidden/stolen/finish. False unless each is 0 to 1e6 and one is not 0. */
bool model_parse(const char *text, struct model_costs *costs);

/* The overlap that the model has with `work_us` of computation and no polling. */
double model_true_overlap(struct model_costs costs, double work_us);

/* Only one model is open at a time, and only the thread that opened it may use it. */
void model_open(struct model_costs costs);
void model_close(void);
void model_post(void);
void model_wait(void);
