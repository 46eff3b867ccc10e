/* The groups of rma/rma.h. Back ends create groups too, so these lie below them. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/sort.h"
#include "rma/backend.h"

/* Takes over the array. */
static struct rma_ranks distinct_others(int *ranks, int count, int me)
{
    size_t others = 0;
    for (int i = 0; i < count; i++)
        if (ranks[i] != me)
            ranks[others++] = ranks[i];
    return (struct rma_ranks){ranks,
                              (int)sort_distinct(ranks, others, sizeof *ranks, sort_compare_int)};
}

static int *joined(const int *a, int a_count, const int *b, int b_count)
{
    int *both = memory_new((size_t)a_count + (size_t)b_count, sizeof *both);
    for (int i = 0; i < a_count + b_count; i++)
        both[i] = i < a_count ? a[i] : b[i - a_count];
    return both;
}

struct rma_group *rma_group_create(struct rma_window *window, const int *ranks, int count)
{
    int *with_me = joined(ranks, count, &window->rma->progress->workers->rank, 1);
    struct rma_group *group = rma_group_create_directed(window, with_me, count + 1, ranks, count);
    free(with_me);
    return group;
}

struct rma_group *rma_group_create_directed(struct rma_window *window, const int *targets,
                                            int target_count, const int *sources, int source_count)
{
    int me = window->rma->progress->workers->rank;
    struct rma_ranks all = distinct_others(joined(targets, target_count, sources, source_count),
                                           target_count + source_count, me);
    struct rma_group *group = memory_new(1, sizeof *group);
    *group = (struct rma_group){
        .window = window,
        .ranks = all.ranks,
        .count = all.count,
        .targets = distinct_others(joined(targets, target_count, NULL, 0), target_count, me),
        .sources = distinct_others(joined(sources, source_count, NULL, 0), source_count, me),
    };
    for (int i = 0; i < target_count; i++)
        group->self |= targets[i] == me;
    if (window->backend->group_create)
        window->backend->group_create(group);
    return group;
}

void rma_group_free(struct rma_group *group)
{
    if (!group)
        return;
    if (group->window->backend->group_free)
        group->window->backend->group_free(group);
    free(group->ranks);
    free(group->targets.ranks);
    free(group->sources.ranks);
    free(group);
}
