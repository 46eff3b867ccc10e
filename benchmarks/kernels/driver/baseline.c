#include "kernels/driver/baseline.h"

#include <string.h>

#include "base/memory.h"

static struct entry {
    const struct benchmark *benchmark;
    struct point point;
    struct baseline baseline;
    struct entry *next;
} * entries;

struct point baseline_point(const struct point *point)
{
    struct point blocking = *point;
    blocking.exchange = EXCHANGE_BLOCKING;
    blocking.rma = blocking.sync = blocking.window = blocking.aggregate = -1;
    blocking.strided = blocking.schedule = -1;
    blocking.progress = blocking.helper_core = blocking.helper_wait = -1;
    blocking.chunks = blocking.ghosts = -1;
    blocking.poll_interval_us = -1;
    return blocking;
}

static bool same_problem(const struct point *a, const struct point *b)
{
    bool same_matrix =
        a->matrix && b->matrix ? !strcmp(a->matrix, b->matrix) : a->matrix == b->matrix;
    return same_matrix && a->problem_class == b->problem_class && a->shape == b->shape &&
           a->scaling == b->scaling && a->phase == b->phase && a->grid == b->grid &&
           a->halo == b->halo && a->block == b->block && a->steps == b->steps;
}

static struct entry *entry_of(const struct run *run)
{
    struct entry *entry = entries;
    while (entry &&
           !(entry->benchmark == run->benchmark && same_problem(&entry->point, run->point)))
        entry = entry->next;
    return entry;
}

const struct baseline *baseline_find(const struct run *run)
{
    const struct entry *entry = entry_of(run);
    return entry ? &entry->baseline : NULL;
}

void baseline_keep(const struct run *run, const double *total_us, int count, double operations)
{
    struct entry *entry = entry_of(run);
    if (!entry) {
        entry = memory_new(1, sizeof *entry);
        *entry = (struct entry){.benchmark = run->benchmark, .point = *run->point, .next = entries};
        entries = entry;
    }
    double *copy = memory_resize(entry->baseline.total_us, count, sizeof(double));
    for (int i = 0; i < count; i++)
        copy[i] = total_us[i];
    entry->baseline = (struct baseline){copy, count, operations};
}
