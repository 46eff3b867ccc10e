#include "cli/input/combination.h"

#include "measure/load.h"
#include "micro/traffic/pattern.h"

static unsigned progress_backends(int kind)
{
    const struct progress_strategy *strategy = progress_strategy(kind);
    return strategy->ghosts || strategy->steals ? RMA_ON_RELAY : RMA_ON_BOTH;
}

/* The axes some of whose values exist on one back end only. */
static const struct design_axis {
    enum axis axis;
    unsigned (*backends)(int choice);
} design_axes[] = {
    {AXIS_SYNC, rma_sync_backends},
    {AXIS_AGGREGATE, rma_aggregate_backends},
    {AXIS_STRIDED, rma_strided_backends},
    {AXIS_PROGRESS, progress_backends},
};

static int choice_of(const struct point *point, enum axis axis)
{
    return (int)value_load(&option_axes[axis], point).number;
}

static bool axis_applies(const struct benchmark *benchmark, const struct point *point,
                         enum axis axis)
{
    if (!benchmark->axes[axis].defaults || (benchmark->means && !benchmark->means(point, axis)))
        return false;
    switch (axis) {
    case AXIS_SEGMENT:
        return point->datatype == DATATYPE_VECTOR;
    case AXIS_SYNC:
    case AXIS_AGGREGATE:
    case AXIS_STRIDED:
        return point->rma >= 0;
    case AXIS_WINDOW:
        return point->rma == RMA_MPI;
    case AXIS_SCHEDULE:
        return point->rma == RMA_RELAY && !rma_sync_is_passive(point->sync);
    case AXIS_POLL_INTERVAL:
        return benchmark->polls || progress_strategy(point->progress)->polls;
    case AXIS_HELPER_CORE:
    case AXIS_HELPER_WAIT:
        return progress_strategy(point->progress)->threaded;
    case AXIS_GHOSTS:
        return progress_strategy(point->progress)->ghosts;
    default:
        return true;
    }
}

/* Whether the user named a design that the default back ends do not have. */
static bool needs_other_backend(const struct request *request)
{
    const struct values *defaults = &request->defaults[AXIS_RMA];
    unsigned present = (values_have(defaults, RMA_MPI) ? RMA_ON_MPI : 0) |
                       (values_have(defaults, RMA_RELAY) ? RMA_ON_RELAY : 0);
    for (int index = 0; index < COUNT_OF(design_axes); index++) {
        const struct values *asked = &request->asked[design_axes[index].axis];
        for (int item = 0; item < asked->count; item++)
            if (!(design_axes[index].backends((int)asked->items[item].number) & present))
                return true;
    }
    return request->asked[AXIS_SCHEDULE].count > 0 && !(present & RMA_ON_RELAY);
}

const struct values *combination_values(const struct request *request, const struct point *point,
                                        enum axis axis)
{
    static struct value items[] = {{.number = RMA_MPI}, {.number = RMA_RELAY}};
    static struct value cold = {.number = BUFFERS_COLD};
    static const struct values both_backends = {.items = items, .count = COUNT_OF(items)};
    static const struct values only_cold = {.items = &cold, .count = 1};

    if (!axis_applies(request->benchmark, point, axis))
        return NULL;
    if (request->asked[axis].count > 0)
        return &request->asked[axis];
    if (axis == AXIS_RMA && needs_other_backend(request))
        return &both_backends;
    if (axis == AXIS_BUFFERS && point->load >= 0 && load_get(point->load)->cools_buffers)
        return &only_cold;
    const struct values *values =
        point->rma == RMA_RELAY ? &request->relay_defaults[axis] : &request->defaults[axis];
    return values->count > 0 ? values : NULL;
}

static bool check_backend(const struct request *request, const struct point *point,
                          struct error *error)
{
    unsigned possible = RMA_ON_BOTH, mine = 1U << MAX(point->rma, RMA_MPI);
    const struct design_axis *unsupported = NULL;
    for (const struct design_axis *design = design_axes;
         design < design_axes + COUNT_OF(design_axes); design++) {
        int choice = choice_of(point, design->axis);
        unsigned backends = choice < 0 ? RMA_ON_BOTH : design->backends(choice);
        if (!point_asks(point, design->axis) && !(backends & mine))
            return false;
        if (point_asks(point, design->axis))
            possible &= backends;
        if (!(backends & mine))
            unsupported = design;
    }
    if (!unsupported)
        return true;

    /* If the user named no back end, the row belongs to the one that has the design. If neither
     * has it, one skipped row is reported, under the first back end. */
    if (point->rma >= 0 && !point_asks(point, AXIS_RMA) &&
        (possible || point->rma != combination_values(request, point, AXIS_RMA)->items[0].number))
        return false;
    const struct option *option = &option_axes[unsupported->axis];
    error_skip(error, "%s %s needs %s--rma %s", option->name,
               option->names(choice_of(point, unsupported->axis)),
               point->rma < 0 ? "one-sided operations on " : "",
               rma_backend_name(mine == RMA_ON_MPI ? RMA_RELAY : RMA_MPI));
    return true;
}

static void check_allowed(const struct request *request, const struct point *point,
                          struct error *error)
{
    const struct benchmark *benchmark = request->benchmark;
    for (int axis = 0; axis < AXES; axis++) {
        const struct option *option = &option_axes[axis];
        struct value value = value_load(option, point);
        char text[VALUE_TEXT_BYTES];
        if (value.number >= 0 && request->allowed[axis].count > 0 &&
            !values_have(&request->allowed[axis], value.number))
            error_skip(error, "%s has no --%s %s", benchmark->name, option->name,
                       value_format_axis(benchmark, point, axis, true, text));
    }
}

static void check_load(const struct point *point, struct error *error)
{
    const struct load *load = load_get(point->load);
    if (load->lacks)
        error_skip(error, "load %s needs %s, which this build lacks", load->name, load->lacks);
    if (load->cools_buffers && point->buffers == BUFFERS_WARM)
        error_skip(error, "load %s evicts the buffers, so they cannot be warm", load->name);
}

bool combination_exists(const struct request *request, const struct point *point,
                        struct error *error)
{
    const struct benchmark *benchmark = request->benchmark;
    if (benchmark->lacks)
        error_skip(error, "%s needs %s, which this build lacks", benchmark->name, benchmark->lacks);
    check_allowed(request, point, error);
    if (point->communicators > point->in_flight)
        error_skip(error, "--communicators %lld needs at least as many operations --in-flight",
                   (long long)point->communicators);
    if (request->launch.settings.first)
        benchmark->check_first(point, error);
    if (point->load >= 0)
        check_load(point, error);
    return check_backend(request, point, error);
}

void combination_check_scale(const struct point *point, int ranks, struct error *error)
{
    const int opt_in_above = 1024;
    const bool has_neighbours = point->pattern != PATTERN_ALL_TO_ALL;
    if (ranks > opt_in_above && point->sync >= 0 && !point_asks(point, AXIS_SYNC) &&
        rma_sync_is_quadratic(point->sync, has_neighbours))
        error_skip(error,
                   "every rank would message every other; above %d ranks, ask for it "
                   "with --sync %s",
                   opt_in_above, rma_sync_name(point->sync));
}
