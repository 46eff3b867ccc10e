#include "micro/selftest/model.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/clock.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid /* named by glibc only from 2.41 */
#endif

static struct {
    struct model_costs costs;
    timer_t timer;
    struct sigaction replaced;
    double hidden_until_us;
    volatile sig_atomic_t interrupt_due;
} model;

static double sum_us(struct model_costs costs)
{
    return costs.post_us + costs.hidden_us + costs.stolen_us + costs.finish_us;
}

bool model_parse(const char *text, struct model_costs *costs)
{
    double us[4];
    for (int index = 0; index < COUNT_OF(us); index++) {
        char *end;
        us[index] = strtod(text, &end);
        char separator = index + 1 < COUNT_OF(us) ? '/' : '\0';
        if (end == text || *end != separator || !(us[index] >= 0 && us[index] <= 1e6))
            return false;
        text = end + 1;
    }
    *costs = (struct model_costs){us[0], us[1], us[2], us[3]};
    return sum_us(*costs) > 0;
}

double model_true_overlap(struct model_costs costs, double work_us)
{
    return fmin(costs.hidden_us, work_us) / fmin(sum_us(costs), work_us);
}

static void spin_for(double cost_us)
{
    clock_spin_until(clock_relaxed_us() + cost_us);
}

static void interrupt(int signal)
{
    (void)signal;
    spin_for(model.costs.stolen_us);
    model.interrupt_due = false;
}

void model_open(struct model_costs costs)
{
    model.costs = costs;
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    event.sigev_notify_thread_id = (int)syscall(SYS_gettid);
    if (sigaction(SIGRTMIN, &action, &model.replaced) != 0 ||
        timer_create(CLOCK_MONOTONIC, &event, &model.timer) != 0)
        fatal("cannot set the model operation's timer: %s", strerror(errno));
}

void model_close(void)
{
    timer_delete(model.timer);
    sigaction(SIGRTMIN, &model.replaced, NULL);
}

void model_post(void)
{
    spin_for(model.costs.post_us);
    model.hidden_until_us = clock_relaxed_us() + model.costs.hidden_us;
    model.interrupt_due = model.costs.stolen_us > 0;
    if (!model.interrupt_due)
        return;
    /* The interrupt must come after this call returns, or its cost would count as posting. */
    int64_t delay_ns = llround(fmax(model.costs.hidden_us, 10) * 1e3);
    struct itimerspec when = {.it_value = {delay_ns / 1000000000, delay_ns % 1000000000}};
    timer_settime(model.timer, 0, &when, NULL);
}

void model_wait(void)
{
    clock_spin_until(model.hidden_until_us);
    while (model.interrupt_due)
        spin_pause();
    spin_for(model.costs.finish_us);
}
