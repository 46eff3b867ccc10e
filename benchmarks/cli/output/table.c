#include "cli/output/table.h"

#include <math.h>
#include <string.h>

#define METRIC(field, places)                                                                      \
    .name = #field, .offset = offsetof(struct result, field), .decimals = (places)
#define WITH_INTERVAL(field, places)                                                               \
    METRIC(field, places), .upper_offset = offsetof(struct result, field##_hi)

/* Groups of metrics that are printed only for the options that they explain. */
enum detail { DETAIL_PHASES = 1, DETAIL_BLOCKING = 2, DETAIL_RATE = 4, DETAIL_MEAN = 8 };

static const struct metric {
    const char *name;
    size_t offset, upper_offset;
    int decimals;
    enum detail detail;
} metrics[] = {
    {METRIC(blocking_us, 2), .detail = DETAIL_BLOCKING},
    {METRIC(comm_us, 2)},
    {METRIC(comm_mean_us, 2), .detail = DETAIL_MEAN},
    {METRIC(work_us, 2)},
    {METRIC(total_us, 2)},
    {METRIC(first_us, 2)},
    {METRIC(exposed_us, 2)},
    {METRIC(post_us, 2), .detail = DETAIL_PHASES},
    {METRIC(test_us, 2), .detail = DETAIL_PHASES},
    {METRIC(wait_us, 2), .detail = DETAIL_PHASES},
    {METRIC(done_us, 2)},
    {METRIC(polls, 0)},
    {METRIC(ideal_us, 2)},
    {METRIC(recorded_us, 2)},
    {METRIC(target_cpu_us, 2)},
    {METRIC(helper_cpu_us, 1)},
    {METRIC(steals_won, 1)},
    {WITH_INTERVAL(overlap, 2)},
    {METRIC(true_overlap, 2)},
    {METRIC(bandwidth_mb_s, 0)},
    {METRIC(operations_per_s, 0), .detail = DETAIL_RATE},
    {WITH_INTERVAL(availability, 2)},
    {METRIC(mops, 0)},
    {WITH_INTERVAL(speedup, 2)},
    {METRIC(samples, 0)},
};

/* A speed-up below this is worth a line of its own. */
static const double CLEAR_LOSS = 0.9;

static double number_at(const struct result *result, size_t offset)
{
    return *(const double *)((const char *)result + offset);
}

static int metric_width(const struct metric *metric)
{
    return MAX((int)strlen(metric->name), metric->upper_offset ? 13 : metric->decimals ? 10 : 7);
}

static int axis_width(const struct table *table, enum axis axis)
{
    return MAX(table->summary->widths[axis], (int)strlen(option_axes[axis].name));
}

static unsigned details_of(uint64_t asked, const struct settings *settings)
{
    /* These move time between the post, the tests and the wait. */
    const uint64_t phase_axes = 1ULL << AXIS_SIDE | 1ULL << AXIS_ARRIVAL | 1ULL << AXIS_PROGRESS |
                                1ULL << AXIS_THREADS | 1ULL << AXIS_WORK;
    return (asked & phase_axes ? DETAIL_PHASES : 0) |
           (asked & 1ULL << AXIS_IN_FLIGHT ? DETAIL_RATE : 0) |
           (asked & 1ULL << AXIS_LATE ? DETAIL_MEAN : 0) |
           (settings->blocking == BLOCKING_ON ? DETAIL_BLOCKING : 0);
}

void table_begin(struct table *table, const struct identity *identity,
                 const struct plan_summary *summary, const struct settings *settings)
{
    *table =
        (struct table){.summary = summary, .details = details_of(summary->first.asked, settings)};
    printf("%s on %s: %d rank%s, %d node%s\n", identity->benchmark->name, identity->library,
           identity->ranks, identity->ranks > 1 ? "s" : "", identity->nodes,
           identity->nodes > 1 ? "s" : "");
    const char *separator = "";
    for (int axis = 0; axis < AXES; axis++) {
        char buffer[VALUE_TEXT_BYTES];
        if (!(summary->constant & (1ULL << axis)))
            continue;
        printf("%s%s %s", separator, option_axes[axis].name,
               value_format_axis(identity->benchmark, &summary->first, axis, true, buffer));
        separator = ", ";
    }
    putchar('\n');
}

static bool hides_speedup(const struct table *table, const struct result *result)
{
    return !isnan(result->blocking_us) && !(table->details & DETAIL_BLOCKING);
}

static bool is_shown(const struct table *table, const struct result *result,
                     const struct metric *metric)
{
    if (isnan(number_at(result, metric->offset)) || (metric->detail & ~table->details))
        return false;
    switch (metric->offset) {
    case offsetof(struct result, availability):
        return isnan(result->overlap);
    case offsetof(struct result, speedup):
        return !hides_speedup(table, result);
    case offsetof(struct result, test_us):
        return result->test_us > 0 && !isnan(result->post_us);
    default:
        return true;
    }
}

static unsigned metrics_of(const struct table *table, const struct result *result)
{
    unsigned present = 0;
    for (int index = 0; index < COUNT_OF(metrics); index++)
        present |= (unsigned)is_shown(table, result, &metrics[index]) << index;
    return present;
}

static void print_heading(struct table *table)
{
    putchar('\n');
    for (int axis = 0; axis < AXES; axis++)
        if (table->summary->varying & (1ULL << axis))
            printf("%*s  ", axis_width(table, axis), option_axes[axis].name);
    for (int index = 0; index < COUNT_OF(metrics); index++)
        if (table->shown & (1U << index))
            printf("%*s  ", metric_width(&metrics[index]), metrics[index].name);
    puts(table->shown ? "flags" : "status");
    table->has_heading = true;
}

static void print_metric(const struct metric *metric, const struct result *result)
{
    char text[64] = "";
    double value = number_at(result, metric->offset);
    double upper = metric->upper_offset ? number_at(result, metric->upper_offset) : NAN;
    if (!isnan(upper))
        snprintf(text, sizeof text, "%.*f +/-%.*f", metric->decimals, value, metric->decimals,
                 upper - value);
    else if (!isnan(value))
        snprintf(text, sizeof text, "%.*f", metric->decimals, value);
    printf("%*s  ", metric_width(metric), text);
}

static void print_measurement(const struct table *table, const struct row *row)
{
    const struct result *result = row->result;
    const struct counters *counters = row->identity->counters;
    char flags[FLAGS_TEXT_BYTES];
    for (int index = 0; index < COUNT_OF(metrics); index++)
        if (table->shown & (1U << index))
            print_metric(&metrics[index], result);
    fputs(columns_flags(result, flags), stdout);
    if (result->flags & (1U << FLAG_HEAVY_TAIL))
        printf(" (mean total %.2f)", result->total_mean_us);

    for (int event = 0; counters && event < counters->count; event++) {
        printf("\n    %s:", counters->names[event]);
        for (int phase = 0; phase < PHASE_COUNT; phase++)
            if (!isnan(result->events[event][phase]))
                printf("  %s %.1f", result_phase_name(phase), result->events[event][phase]);
    }
}

void table_add(struct table *table, const struct row *row)
{
    const struct result *result = row->result;
    bool ok = row->error.status == STATUS_OK;
    unsigned shown = table->shown | (ok ? metrics_of(table, result) : 0);
    if (shown != table->shown || !table->has_heading) {
        table->shown = shown;
        print_heading(table);
    }

    for (int axis = 0; axis < AXES; axis++) {
        char buffer[VALUE_TEXT_BYTES];
        if (table->summary->varying & (1ULL << axis))
            printf("%*s  ", axis_width(table, axis),
                   value_format_axis(row->identity->benchmark, row->point, axis, true, buffer));
    }
    if (ok)
        print_measurement(table, row);
    else
        printf("%s: %s", error_status_name(row->error.status), row->error.reason);
    putchar('\n');
    fflush(stdout);

    table->flags |= ok ? result->flags : 0;
    table->losses += ok && hides_speedup(table, result) && result->speedup_hi < CLEAR_LOSS;
    table->unjudged += ok && result->unjudged;
    table->counts[row->error.status]++;
}

void table_end(const struct table *table)
{
    putchar('\n');
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        if (table->flags & (1U << flag))
            printf("%s: %s\n", result_flag_name(flag), result_flag_advice(flag));
    if (table->losses)
        printf("At %lld point%s, the blocking call and then the work was clearly faster. "
               "--blocking on shows it.\n",
               (long long)table->losses, table->losses > 1 ? "s" : "");
    if (table->unjudged)
        printf("%lld of the ok rows could not be compared with the truth: see their flags.\n",
               (long long)table->unjudged);
    printf("%lld ok, %lld skipped, %lld failed\n", (long long)table->counts[STATUS_OK],
           (long long)table->counts[STATUS_SKIPPED], (long long)table->counts[STATUS_FAILED]);
}
