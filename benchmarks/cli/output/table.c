#include "cli/output/table.h"

#include <math.h>
#include <string.h>

#define METRIC(field, places)                                                                      \
    .name = #field, .offset = offsetof(struct result, field), .decimals = (places)
#define WITH_INTERVAL(field, places)                                                               \
    METRIC(field, places), .upper_offset = offsetof(struct result, field##_hi)

static const struct metric {
    const char *name;
    size_t offset, upper_offset;
    int decimals;
} metrics[] = {
    {METRIC(comm_us, 2)},
    {METRIC(work_us, 2)},
    {METRIC(total_us, 2)},
    {METRIC(exposed_us, 2)},
    {METRIC(ideal_us, 2)},
    {METRIC(recorded_us, 2)},
    {METRIC(target_cpu_us, 2)},
    {METRIC(helper_cpu_us, 1)},
    {METRIC(steals_won, 1)},
    {WITH_INTERVAL(overlap, 2)},
    {METRIC(true_overlap, 2)},
    {METRIC(bandwidth_mb_s, 0)},
    {WITH_INTERVAL(availability, 2)},
    {METRIC(mops, 0)},
    {WITH_INTERVAL(speedup, 2)},
    {METRIC(samples, 0)},
};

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

void table_begin(struct table *table, const struct identity *identity,
                 const struct plan_summary *summary)
{
    *table = (struct table){.summary = summary};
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

static unsigned metrics_of(const struct result *result)
{
    unsigned present = 0;
    for (int index = 0; index < COUNT_OF(metrics); index++) {
        bool is_availability = metrics[index].offset == offsetof(struct result, availability);
        if (!isnan(number_at(result, metrics[index].offset)) &&
            !(is_availability && !isnan(result->overlap)))
            present |= 1U << index;
    }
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
    unsigned shown = table->shown | (ok ? metrics_of(result) : 0);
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
    table->counts[row->error.status]++;
}

void table_end(const struct table *table)
{
    putchar('\n');
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        if (table->flags & (1U << flag))
            printf("%s: %s\n", result_flag_name(flag), result_flag_advice(flag));
    printf("%lld ok, %lld skipped, %lld failed\n", (long long)table->counts[STATUS_OK],
           (long long)table->counts[STATUS_SKIPPED], (long long)table->counts[STATUS_FAILED]);
}
