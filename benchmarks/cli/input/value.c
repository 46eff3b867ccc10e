#include "cli/input/value.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/input/names.h"

struct unit {
    const char *name;
    double scale;
};

/* Units are in rising order. Of several spellings of one unit, the first is printed. */
static const struct unit size_units[] = {
    {"B", 1},    {"", 1},     {"KiB", KIB},          {"K", KIB},
    {"KB", KIB}, {"Ki", KIB}, {"MiB", MIB},          {"M", MIB},
    {"MB", MIB}, {"Mi", MIB}, {"GiB", GIB},          {"G", GIB},
    {"GB", GIB}, {"Gi", GIB}, {"TiB", 1024.0 * GIB}, {"T", 1024.0 * GIB},
    {NULL, 0}};
static const struct unit count_units[] = {{"", 1}, {"K", KIB}, {"M", MIB}, {NULL, 0}};
static const struct unit time_units[] = {{"ns", 1e-3}, {"us", 1},  {"\u00b5s", 1}, {"\u03bcs", 1},
                                         {"ms", 1e3},  {"s", 1e6}, {NULL, 0}};
static const struct unit share_units[] = {{"%", 0.01}, {"", 1}, {NULL, 0}};

static const struct notation {
    const struct unit *units;
    const char *example;
    bool whole;
} notations[] = {
    [OPTION_SIZE] = {size_units, "a whole number of bytes, such as 512, 64K or 1MiB", true},
    [OPTION_INTEGER] = {count_units, "a whole number", true},
    [OPTION_DURATION] = {time_units, "a time with its unit, such as 50us, 2ms or 1s", false},
    [OPTION_NUMBER] = {share_units, "a number", false},
    [OPTION_WORK] = {time_units, "a time such as 2ms, or a multiple such as 1.5x", false},
};

static char *trimmed(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text;
}

static bool parse_quantity(enum option_type type, const char *text, struct value *value)
{
    char *suffix;
    /* strtod would also read nan, inf and hexadecimal, which 0x..2x is not. */
    if (!strchr("0123456789.+-", *text) || strncasecmp(text, "0x", 2) == 0)
        return false;
    value->number = strtod(text, &suffix) + 0.0;
    if (suffix == text || isnan(value->number))
        return false;
    suffix += strspn(suffix, " ");
    value->relative = type == OPTION_WORK && strcasecmp(suffix, "x") == 0;
    if (value->relative || (value->number == 0 && !*suffix))
        return true;
    for (const struct unit *unit = notations[type].units; unit->name; unit++) {
        if (strcasecmp(suffix, unit->name) == 0) {
            value->number *= unit->scale;
            return !notations[type].whole || value->number == floor(value->number);
        }
    }
    return false;
}

static char *check_limits(const struct option *option, const char *text, struct value value)
{
    const double most_times_comm = 1000;
    struct value low = {option->min, value.relative, NULL};
    struct value high = {value.relative ? most_times_comm : option->max, value.relative, NULL};
    if (value.number >= low.number && value.number <= high.number)
        return NULL;
    char low_text[VALUE_TEXT_BYTES], high_text[VALUE_TEXT_BYTES];
    return memory_format("--%s %s is outside the limits, %s to %s", option->name, text,
                         value_format(option, NULL, low, true, low_text),
                         value_format(option, NULL, high, true, high_text));
}

char *value_parse(const struct option *option, name_fn *names, const char *text,
                  struct value *value)
{
    *value = (struct value){0};
    if (!*text)
        return memory_format("--%s has an empty value", option->name);
    if (option->type == OPTION_TEXT) {
        value->text = text;
        return NULL;
    }
    if (option->type == OPTION_CHOICE) {
        char kind[VALUE_TEXT_BYTES];
        snprintf(kind, sizeof kind, "--%s value", option->name);
        names = names ? names : option->names;
        value->number = names_find(names, text);
        return value->number >= 0 ? NULL : names_unknown_message(names, kind, "", text);
    }
    if (!parse_quantity(option->type, text, value))
        return memory_format("--%s takes %s, not '%s'", option->name,
                             notations[option->type].example, text);
    return check_limits(option, text, *value);
}

bool value_equals(struct value a, struct value b)
{
    return a.text && b.text ? strcmp(a.text, b.text) == 0
                            : a.number == b.number && a.relative == b.relative;
}

/* Ignores a duplicate. Lists mostly rise, and a new largest value needs no search for one. */
void values_add(struct values *values, struct value value)
{
    for (int index = 0; value.number <= values->largest && index < values->count; index++)
        if (value_equals(values->items[index], value))
            return;
    value.text = value.text ? memory_format("%s", value.text) : NULL;
    MEMORY_APPEND(values->items, values->count, value);
    values->largest = fmax(values->largest, value.number);
}

bool values_have(const struct values *values, double number)
{
    for (int index = 0; index < values->count; index++)
        if (values->items[index].number == number)
            return true;
    return false;
}

void values_free(struct values *values)
{
    for (int index = 0; index < values->count; index++)
        free((char *)values->items[index].text);
    free(values->items);
    *values = (struct values){0};
}

/* What follows the colon of a range: xFACTOR or +STEP. */
static bool parse_step(const struct option *option, const char *text, struct value first,
                       double *factor, double *step)
{
    struct value value;
    if (*text == 'x' || *text == '*') {
        bool valid = parse_quantity(OPTION_NUMBER, text + 1, &value) && value.number > 1;
        *factor = valid ? value.number : 1;
        return valid;
    }
    bool valid = *text == '+' && parse_quantity(option->type, text + 1, &value) &&
                 value.number > 0 && value.relative == first.relative;
    *factor = 1;
    *step = valid ? value.number : 0;
    return valid;
}

static char *add_range(const struct option *option, char *text, struct values *values)
{
    char *last_text = strstr(text, ".."), *step_text = strchr(last_text, ':');
    *last_text = '\0';
    if (step_text)
        *step_text++ = '\0';
    last_text = trimmed(last_text + 2);
    text = trimmed(text);

    struct value first, last;
    char *error = value_parse(option, NULL, text, &first);
    if (error || (error = value_parse(option, NULL, last_text, &last)))
        return error;
    if (first.relative != last.relative)
        return memory_format("--%s %s..%s mixes a time with a multiple", option->name, text,
                             last_text);
    if (first.number > last.number)
        return memory_format("--%s %s..%s is an empty range", option->name, text, last_text);

    bool whole = notations[option->type].whole;
    double factor = 2, step = 0;
    if (step_text && !parse_step(option, trimmed(step_text), first, &factor, &step))
        return memory_format("--%s: a range's step is :x4 to multiply or :+N to add, not ':%s'",
                             option->name, step_text);
    if (first.number == 0 && step == 0 && !whole)
        return memory_format("--%s %s..%s cannot double from 0; add a step, as :+N", option->name,
                             text, last_text);

    double exact = first.number, previous = -1;
    for (int index = 1; exact <= last.number * (1 + 1e-12); index++) {
        if (index > VALUES_MAX || values->count == VALUES_MAX)
            return memory_format("--%s has more than %d values", option->name, VALUES_MAX);
        struct value value = {whole ? round(exact) : round(exact * 1e6) / 1e6, first.relative,
                              NULL};
        if (value.number > previous)
            values_add(values, value);
        previous = value.number;
        exact = step ? first.number + index * step : exact ? exact * factor : 1;
    }
    return NULL;
}

static char *add_item(const struct option *option, name_fn *names, char *text,
                      struct values *values)
{
    if (option->type == OPTION_CHOICE && strcasecmp(text, "all") == 0) {
        for (int index = 0; (names ? names : option->names)(index); index++)
            values_add(values, (struct value){.number = index});
        return NULL;
    }
    if (option->type != OPTION_CHOICE && option->type != OPTION_TEXT && strstr(text, ".."))
        return add_range(option, text, values);
    struct value value;
    char *error = value_parse(option, names, text, &value);
    if (!error)
        values_add(values, value);
    return error;
}

/* 1,000 and 65,536 are one number each, and would otherwise run as 1, 0, 65 and 536. */
static bool has_thousands(const char *list)
{
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++) {
        if (strspn(comma + 1, "0123456789") != 3)
            continue;
        const char *before = comma;
        while (before > list && isdigit((unsigned char)before[-1]))
            before--;
        unsigned long joined = 1000 * strtoul(before, NULL, 10) + strtoul(comma + 1, NULL, 10);
        bool is_power_of_two = joined > 1000 && (joined & (joined - 1)) == 0;
        if (comma[1] == '0' || (before < comma && is_power_of_two))
            return true;
    }
    return false;
}

char *values_parse(const struct option *option, name_fn *names, const char *list,
                   struct values *values)
{
    if (option->type != OPTION_TEXT && has_thousands(list))
        return memory_format("--%s %s: commas separate values, so write one number without them, "
                             "or repeat the option for two",
                             option->name, list);
    char *copy = memory_format("%s", list), *rest = copy, *error = NULL;
    while (rest && !error)
        error = add_item(option, names,
                         option->is_path ? strsep(&rest, "") : trimmed(strsep(&rest, ",")), values);
    free(copy);
    return error;
}

void value_store(const struct option *option, void *record, struct value value)
{
    void *field = (char *)record + option->offset;
    switch (option->type) {
    case OPTION_CHOICE:
        *(int *)field = (int)value.number;
        break;
    case OPTION_SIZE:
    case OPTION_INTEGER:
        *(int64_t *)field = (int64_t)value.number;
        break;
    case OPTION_DURATION:
    case OPTION_NUMBER:
        *(double *)field = value.number;
        break;
    case OPTION_WORK:
        *(struct work *)field = (struct work){value.number, value.relative};
        break;
    case OPTION_TEXT:
        *(const char **)field = value.text;
        break;
    case OPTION_FLAG:
        *(bool *)field = value.number > 0;
        break;
    }
}

struct value value_load(const struct option *option, const void *record)
{
    const void *field = (const char *)record + option->offset;
    switch (option->type) {
    case OPTION_CHOICE:
        return (struct value){.number = *(const int *)field};
    case OPTION_SIZE:
    case OPTION_INTEGER:
        return (struct value){.number = (double)*(const int64_t *)field};
    case OPTION_DURATION:
    case OPTION_NUMBER:
        return (struct value){.number = *(const double *)field};
    case OPTION_WORK: {
        const struct work *work = field;
        return (struct value){.number = work->amount, .relative = work->relative};
    }
    case OPTION_TEXT: {
        const char *text = *(const char *const *)field;
        return (struct value){.number = text ? 0 : -1, .text = text};
    }
    case OPTION_FLAG:
        return (struct value){.number = *(const bool *)field};
    }
    return VALUE_NONE;
}

struct point value_empty_point(void)
{
    struct point point = {0};
    for (int axis = 0; axis < AXES; axis++)
        value_store(&option_axes[axis], &point, VALUE_NONE);
    return point;
}

/* The largest unit that leaves at least 1, and for a size a whole number. */
static const struct unit *best_unit(const struct notation *notation, double number)
{
    const struct unit *best = notation->units;
    for (const struct unit *unit = best; unit->name; unit++)
        if (unit->scale > best->scale && number >= unit->scale &&
            (!notation->whole || fmod(number, unit->scale) == 0))
            best = unit;
    return best;
}

const char *value_format(const struct option *option, name_fn *names, struct value value,
                         bool with_units, char buffer[VALUE_TEXT_BYTES])
{
    if (value.number < 0)
        return "";
    if (option->type == OPTION_TEXT)
        return value.text;
    if (option->type == OPTION_FLAG)
        return value.number > 0 ? "true" : "false";
    if (option->type == OPTION_CHOICE)
        return (names ? names : option->names)((int)value.number);

    struct unit unit = {value.relative ? "x" : "", 1};
    bool has_units = option->type == OPTION_SIZE || option->type == OPTION_DURATION;
    if (!value.relative && (option->type == OPTION_WORK || (with_units && has_units)))
        unit = *best_unit(&notations[option->type], value.number);
    snprintf(buffer, VALUE_TEXT_BYTES, "%.12g%s", value.number / unit.scale, unit.name);
    return buffer;
}

const char *value_format_axis(const struct benchmark *benchmark, const struct point *point,
                              enum axis axis, bool with_units, char buffer[VALUE_TEXT_BYTES])
{
    const struct option *option = &option_axes[axis];
    return value_format(option, benchmark->axes[axis].names, value_load(option, point), with_units,
                        buffer);
}
