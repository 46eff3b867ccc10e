#include "cli/output/columns.h"

#include <math.h>
#include <string.h>

struct visitor {
    column_visit_fn *visit;
    void *context;
};

static void text_cell(const struct visitor *visitor, struct column column, const char *text)
{
    visitor->visit(visitor->context, column, text ? text : "");
}

static void number_cell(const struct visitor *visitor, struct column column, double number,
                        int decimals)
{
    char text[VALUE_TEXT_BYTES] = "";
    if (isfinite(number))
        snprintf(text, sizeof text, "%.*f", decimals, number);
    text_cell(visitor, column, text);
}

const char *columns_flags(const struct result *result, char buffer[FLAGS_TEXT_BYTES])
{
    int length = 0;
    buffer[0] = '\0';
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        if (result->flags & (1U << flag))
            length += snprintf(buffer + length, FLAGS_TEXT_BYTES - length, "%s%s",
                               length ? " " : "", result_flag_name(flag));
    return buffer;
}

static void visit_point(const struct visitor *v, const struct row *row)
{
    const struct identity *identity = row->identity;
    number_cell(v, (struct column){"point", "index", "its number in the plan, as --only takes it"},
                (double)row->index, 0);
    text_cell(v, (struct column){"benchmark", "identity", "what ran"}, identity->benchmark->name);
    text_cell(v, (struct column){"library", "identity", "the MPI library"}, identity->library);
    number_cell(v, (struct column){"ranks", "identity", "ghosts included"}, identity->ranks, 0);
    number_cell(v, (struct column){"nodes", "identity", "shared-memory domains"}, identity->nodes,
                0);
    for (int axis = 0; axis < AXES; axis++) {
        const struct option *option = &option_axes[axis];
        char buffer[VALUE_TEXT_BYTES];
        text_cell(v, (struct column){option->column, "axis", option->help},
                  value_format_axis(identity->benchmark, row->point, axis, false, buffer));
    }
    text_cell(v, (struct column){"status", "status", "ok, skipped, failed or timeout"},
              error_status_name(row->error.status));
    text_cell(v, (struct column){"reason", "status", "why it is not ok"}, row->error.reason);
}

static void visit_measurement(const struct visitor *v, const struct identity *identity,
                              const struct result *result)
{
    char flags[FLAGS_TEXT_BYTES];
    text_cell(v, (struct column){"flags", "status", "doubts, separated by spaces"},
              columns_flags(result, flags));
    text_cell(v, (struct column){"verified", "status", "true once the data has been checked"},
              result->verified ? "true" : NULL);
    text_cell(v, (struct column){"path", "text", "where partners are: on-node, off-node or mixed"},
              path_name(result->path));
    text_cell(
        v, (struct column){"helper_on", "text", "the helper thread's core: spare, sibling or own"},
        result->helper_on);
    text_cell(v, (struct column){"thread_level", "text", "what MPI_Init_thread granted"},
              identity->thread_level);
#define X(name, decimals, help)                                                                    \
    number_cell(v, (struct column){#name, "metric", help}, result->name, decimals);
    RESULT_METRICS(X)
#undef X

    for (int event = 0; identity->counters && event < identity->counters->count; event++) {
        for (int phase = 0; phase < PHASE_COUNT; phase++) {
            char name[256];
            snprintf(name, sizeof name, "papi_%s_%s", identity->counters->names[event],
                     result_phase_name(phase));
            number_cell(v, (struct column){name, "metric", "events in the phase"},
                        result->events[event][phase], 2);
        }
    }
}

void columns_each(const struct row *row, column_visit_fn *visit, void *context)
{
    struct visitor visitor = {visit, context};
    struct result nothing = result_empty();
    visit_point(&visitor, row);
    visit_measurement(&visitor, row->identity,
                      row->result && row->error.status == STATUS_OK ? row->result : &nothing);
}

void columns_write_cell(FILE *file, const char *cell, bool is_text)
{
    bool quoted = strpbrk(cell, ",\"\r\n");
    fputs(quoted ? "\"" : "", file);
    /* A spreadsheet would run text that starts like a formula. */
    if (is_text && *cell && strchr("=+-@\t\r", *cell))
        putc('\'', file);
    for (; *cell; cell++) {
        if (*cell == '"')
            putc('"', file);
        putc(*cell, file);
    }
    fputs(quoted ? "\"" : "", file);
}

struct line {
    FILE *file;
    unsigned kind;
    int cells;
};

static void write_cell(void *context, struct column column, const char *cell)
{
    struct line *line = context;
    bool is_metric = strcmp(column.role, "metric") == 0;
    if ((line->kind & CSV_PLAN) && strcmp(column.role, "identity") == 0 &&
        strcmp(column.name, "benchmark") != 0)
        return;
    if (line->kind & CSV_HEADER)
        cell = column.name;

    fputs(line->cells++ ? "," : "", line->file);
    columns_write_cell(line->file, cell, !is_metric);
}

void columns_write(FILE *file, const struct row *row, unsigned kind)
{
    struct line line = {.file = file, .kind = kind};
    if (kind & CSV_PLAN)
        visit_point(&(struct visitor){write_cell, &line}, row);
    else
        columns_each(row, write_cell, &line);
    fputs("\r\n", file);
}
