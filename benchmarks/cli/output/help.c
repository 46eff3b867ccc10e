#include "cli/output/help.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "build_info.h"
#include "cli/input/registry.h"
#include "cli/output/columns.h"
#include "cli/output/json.h"
#include "measure/load.h"
#include "micro/ops/operation.h"

enum { INDENT = 20, WIDTH = 100 };

static name_fn *names_of(const struct benchmark *benchmark, enum axis axis)
{
    return benchmark->axes[axis].names ? benchmark->axes[axis].names : option_axes[axis].names;
}

static void print_names(const char *label, name_fn *names)
{
    int column = printf("  %-*s", INDENT - 2, label);
    for (int index = 0; names(index); index++) {
        if (column + (int)strlen(names(index)) >= WIDTH)
            column = printf("\n%*s", INDENT, "") - 1;
        column += printf("%s%s", names(index), names(index + 1) ? ", " : "\n");
    }
}

static void print_option(const struct option *option, name_fn *names, const char *defaults)
{
    printf("  --%-*s%s", INDENT - 4, option->name, option->help);
    printf(defaults && *defaults ? " [%s]\n" : "\n", defaults);
    if (names) {
        print_names("", names);
    } else if (option->max > 0) {
        char low[VALUE_TEXT_BYTES], high[VALUE_TEXT_BYTES];
        printf("%*s%s to %s\n", INDENT, "",
               value_format(option, NULL, (struct value){.number = option->min}, true, low),
               value_format(option, NULL, (struct value){.number = option->max}, true, high));
    }
}

static void print_benchmarks(void)
{
    puts("Benchmarks:");
    for (int index = 0; registry_get(index); index++)
        printf("  %-*s%s\n", INDENT - 2, registry_name(index), registry_get(index)->summary);
}

static void print_settings(const struct benchmark *benchmark)
{
    puts("\nOther options [defaults]:");
    for (int index = AXES; option_get(index); index++)
        print_option(option_get(index), option_get(index)->names,
                     option_default(option_get(index), benchmark));
}

void help_usage(void)
{
    puts("Measures how much MPI communication is hidden behind computation.\n\n"
         "  mpirun -n 2 headway-bench pww --op isend,iallreduce --size 1K..4M --csv out.csv\n"
         "  headway-bench BENCHMARK --help    its axes and their defaults\n"
         "  headway-bench list [--json]       operations, designs, and what this build lacks\n"
         "  headway-bench describe DIR        a trace of headway-exec --record, as JSON\n"
         "  headway-bench --version\n");
    print_benchmarks();
    print_settings(NULL);
}

void help_benchmark(const struct benchmark *benchmark)
{
    printf(
        "headway-bench %s: %s\n\n"
        "An axis takes a list (8,1K), a range that doubles (1K..4M), one with a step (1K..4M:x4,\n"
        "0..100:+10), or for names `all`. A launch runs the product. K, M and G are powers of "
        "1024.\n\n"
        "Axes [defaults]:\n",
        benchmark->name, benchmark->summary);
    for (int axis = 0; axis < AXES; axis++) {
        const struct axis_use *use = &benchmark->axes[axis];
        if (!use->defaults)
            continue;
        print_option(&option_axes[axis], use->only ? NULL : names_of(benchmark, axis),
                     use->defaults);
        if (use->only)
            printf("%*s%s\n", INDENT, "", use->only);
        if (use->relay_defaults)
            printf("%*swith --rma relay: [%s]\n", INDENT, "", use->relay_defaults);
    }
    print_settings(benchmark);
}

static void print_lacks(void)
{
    int count = 0;
    puts("\nThis build lacks:");
    for (int index = 0; registry_get(index); index++)
        if (registry_get(index)->lacks)
            count += printf("  %s, for %s\n", registry_get(index)->lacks, registry_name(index));
    for (int kind = 0; kind < LOAD_KINDS; kind++)
        if (load_get(kind)->lacks)
            count += printf("  %s, for --load %s\n", load_get(kind)->lacks, load_name(kind));
    if (counters_lacks)
        count += printf("  %s, for --papi\n", counters_lacks);
    for (int index = 0; operation_name(index); index++)
        if (operation_lacks(index))
            count += printf("  %s, for --op %s\n", operation_lacks(index), operation_name(index));
    if (count == 0)
        puts("  nothing");
}

void help_list(void)
{
    static const enum axis designs[] = {AXIS_RMA, AXIS_SYNC, AXIS_AGGREGATE, AXIS_STRIDED,
                                        AXIS_SCHEDULE};
    print_benchmarks();
    puts("\nOperations of pww:");
    print_names("op", operation_name);
    puts("\nOne-sided designs:");
    for (int index = 0; index < COUNT_OF(designs); index++)
        print_names(option_axes[designs[index]].name, option_axes[designs[index]].names);
    puts("\nProgress strategies:");
    for (int kind = 0; progress_name(kind); kind++)
        printf("  %-*s%s\n", INDENT - 2, progress_name(kind), progress_strategy(kind)->summary);
    puts("\nLoads:");
    for (int kind = 0; kind < LOAD_KINDS; kind++)
        printf("  %-*s%s\n", INDENT - 2, load_name(kind), load_get(kind)->summary);
    print_lacks();
}

static void describe_option(struct json *json, const struct option *option)
{
    json_open(json, NULL, '{');
    json_text(json, "name", option->name);
    json_text(json, "column", option->column);
    json_text(json, "type", option_type_name(option->type));
    json_text(json, "help", option->help);
    json_number(json, "min", option->max > 0 ? option->min : NAN);
    json_number(json, "max", option->max > 0 ? option->max : NAN);
    json_names(json, "choices", option->names);
    json_text(json, "default", option->default_text);
    json_close(json, '}');
}

static void describe_benchmark(struct json *json, const struct benchmark *benchmark)
{
    json_open(json, NULL, '{');
    json_text(json, "name", benchmark->name);
    json_text(json, "summary", benchmark->summary);
    json_number(json, "min_ranks", benchmark->min_ranks);
    json_text(json, "lacks", benchmark->lacks);
    json_text(json, "budget", benchmark->budget);
    json_open(json, "axes", '{');
    for (int axis = 0; axis < AXES; axis++) {
        if (!benchmark->axes[axis].defaults)
            continue;
        json_open(json, option_axes[axis].name, '{');
        json_text(json, "defaults", benchmark->axes[axis].defaults);
        json_names(json, "choices", names_of(benchmark, axis));
        json_close(json, '}');
    }
    json_close(json, '}');
    json_close(json, '}');
}

static void describe_column(void *json, struct column column, const char *cell)
{
    (void)cell;
    json_open(json, NULL, '{');
    json_text(json, "name", column.name);
    json_text(json, "role", column.role);
    json_text(json, "help", column.help);
    json_close(json, '}');
}

void help_list_json(void)
{
    struct json json = {.file = stdout};
    json_open(&json, NULL, '{');
    json_number(&json, "format_version", FORMAT_VERSION);
    json_text(&json, "version", BUILD_VERSION);
    json_open(&json, "options", '[');
    for (int index = 0; option_get(index); index++)
        describe_option(&json, option_get(index));
    json_close(&json, ']');
    json_open(&json, "benchmarks", '[');
    for (int index = 0; registry_get(index); index++)
        describe_benchmark(&json, registry_get(index));
    json_close(&json, ']');

    struct point point = value_empty_point();
    struct row row = {.identity = &(struct identity){.benchmark = registry_get(0)},
                      .point = &point};
    json_open(&json, "columns", '[');
    columns_each(&row, describe_column, &json);
    json_close(&json, ']');

    json_open(&json, "flags", '[');
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        json_open(&json, NULL, '{');
        json_text(&json, "name", result_flag_name(flag));
        json_text(&json, "advice", result_flag_advice(flag));
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}
