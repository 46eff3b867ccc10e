#include "cli/input/plan.h"

#include <string.h>

#include "base/memory.h"
#include "cli/input/combination.h"
#include "suite/run.h"

struct walk {
    const struct request *request;
    plan_visit_fn *visit;
    void *context;
    struct point point;
    int64_t count;         /* of points, selected or not, up to one more than the limit */
    uint64_t filled, used; /* the axes that have a value in this point, and in any so far */
    int thread_level;      /* for --threads; of every point, so that --only does not change a row */
};

static bool visit_point(struct walk *walk)
{
    struct error skip = {0};
    if (!combination_exists(walk->request, &walk->point, &skip))
        return true;
    walk->used |= walk->filled;
    walk->thread_level = MAX(walk->thread_level, run_thread_level(&walk->point));
    int64_t index = walk->count++;
    if (index == PLAN_POINTS_MAX)
        return false;
    return !request_selects(walk->request, index) ||
           walk->visit(walk->context, index, &walk->point, &skip);
}

/* NOLINTNEXTLINE(misc-no-recursion): one level per axis */
static bool expand(struct walk *walk, enum axis axis)
{
    if (axis == AXES)
        return visit_point(walk);
    const struct values *values = combination_values(walk->request, &walk->point, axis);
    if (!values)
        return expand(walk, axis + 1);

    bool go_on = true;
    walk->filled |= 1ULL << axis;
    for (int index = 0; index < values->count && go_on; index++) {
        value_store(&option_axes[axis], &walk->point, values->items[index]);
        go_on = expand(walk, axis + 1);
    }
    value_store(&option_axes[axis], &walk->point, VALUE_NONE);
    walk->filled &= ~(1ULL << axis);
    return go_on;
}

static struct walk walk_all(const struct request *request, plan_visit_fn *visit, void *context)
{
    struct walk walk = {.request = request,
                        .visit = visit,
                        .context = context,
                        .point = value_empty_point(),
                        .thread_level = MPI_THREAD_SINGLE};
    for (int axis = 0; axis < AXES; axis++)
        walk.point.asked |= (uint64_t)(request->asked[axis].count > 0) << axis;
    expand(&walk, 0);
    return walk;
}

void plan_walk(const struct request *request, plan_visit_fn *visit, void *context)
{
    walk_all(request, visit, context);
}

struct summary_builder {
    const struct request *request;
    struct plan_summary *summary;
    struct point previous;
};

static bool add_to_summary(void *context, int64_t index, const struct point *point,
                           const struct error *skip)
{
    (void)index;
    struct summary_builder *builder = context;
    struct plan_summary *summary = builder->summary;
    bool is_first = summary->points++ == 0;
    if (is_first)
        summary->first = *point;
    if (skip->status == STATUS_OK && progress_strategy(point->progress)->threaded)
        summary->thread_level = MPI_THREAD_SERIALIZED;

    for (int axis = 0; axis < AXES; axis++) {
        const struct option *option = &option_axes[axis];
        if (option->is_quiet && !point_asks(point, axis))
            continue;
        struct value value = value_load(option, point);
        if (!is_first && value_equals(value, value_load(option, &builder->previous)))
            continue;
        char buffer[VALUE_TEXT_BYTES];
        const char *text =
            value_format_axis(builder->request->benchmark, point, axis, true, buffer);
        summary->widths[axis] = MAX(summary->widths[axis], (int)strlen(text));
        summary->varying |= (uint64_t)!is_first << axis;
        summary->constant =
            (summary->constant | (uint64_t)(*text != 0) << axis) & ~summary->varying;
    }
    builder->previous = *point;
    return true;
}

char *plan_summarize(const struct request *request, struct plan_summary *summary)
{
    *summary = (struct plan_summary){.thread_level = MPI_THREAD_SINGLE};
    struct summary_builder builder = {.request = request, .summary = summary};
    struct walk walk = walk_all(request, add_to_summary, &builder);
    int64_t count = walk.count;
    summary->thread_level = MAX(summary->thread_level, walk.thread_level);
    summary->unused = request->ignored | (walk.point.asked & ~walk.used);
    if (count > PLAN_POINTS_MAX)
        return memory_format("these options make more than %d points", PLAN_POINTS_MAX);
    if (count == 0)
        return memory_format("no design of %s goes with these options", request->benchmark->name);
    if (request->only && request->only[request->only_count - 1].last >= count)
        return memory_format("--only goes past the plan's last point, %lld", (long long)count - 1);
    return NULL;
}
