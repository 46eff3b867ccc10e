#include "cli/input/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "cli/input/names.h"
#include "cli/input/registry.h"

static char *parse_axis(struct request *request, enum axis axis, const char *text)
{
    const struct axis_use *use = &request->benchmark->axes[axis];
    const struct option *option = &option_axes[axis];
    if (axis == AXIS_PAIR && use->defaults && strcasecmp(text, "each") == 0) {
        request->each_pair = true;
        return NULL;
    }
    if (use->defaults)
        return values_parse(option, use->names, text, &request->asked[axis]);

    request->ignored |= 1ULL << axis;
    if (option->type == OPTION_CHOICE && !option->names)
        return NULL;
    struct values unused = {0};
    char *error = values_parse(option, NULL, text, &unused);
    values_free(&unused);
    return error;
}

static char *parse_setting(struct request *request, const struct option *option, const char *text)
{
    struct value value = {.number = 1};
    char *error = option->type == OPTION_FLAG ? NULL : value_parse(option, NULL, text, &value);
    if (!error)
        value_store(option, &request->launch, value);
    return error;
}

/* Reads --name, --name=value or --name value, and moves *next past it. */
static char *parse_option(struct request *request, int count, char **arguments, int *next)
{
    const char *argument = arguments[(*next)++];
    if (argument[0] != '-')
        return memory_format("unexpected '%s': a list takes commas and no spaces, and a launch "
                             "runs one benchmark",
                             argument);
    argument += strspn(argument, "-");
    const char *text = strchr(argument, '=');
    char *name = memory_format("%.*s", (int)strcspn(argument, "="), argument);
    int index = names_find(option_name, name);
    char *error = index < 0 ? names_unknown_message(option_name, "option", "--", name) : NULL;
    free(name);
    if (error)
        return error;

    const struct option *option = option_get(index);
    if (option->type == OPTION_FLAG)
        return text ? memory_format("--%s takes no value", option->name)
                    : parse_setting(request, option, NULL);
    if (text)
        text++;
    else if (*next < count && strncmp(arguments[*next], "--", 2) != 0)
        text = arguments[(*next)++];
    else
        return memory_format("--%s needs a value", option->name);
    return index < AXES ? parse_axis(request, index, text) : parse_setting(request, option, text);
}

static int by_first(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

static char *parse_only(struct request *request)
{
    const char *text = request->launch.only;
    request->only = memory_new(strlen(text), sizeof *request->only);
    for (char *end = (char *)text; isdigit((unsigned char)*end);) {
        struct span span = {.first = strtoll(end, &end, 10)};
        bool is_range = end[0] == '-' && isdigit((unsigned char)end[1]);
        span.last = is_range ? strtoll(end + 1, &end, 10) : span.first;
        request->only[request->only_count++] = span;
        if (span.last < span.first || (*end && *end++ != ','))
            break;
        if (*end)
            continue;
        /* With rising ends as well as starts, a binary search finds a point's span. */
        qsort(request->only, request->only_count, sizeof span, by_first);
        for (int index = 1; index < request->only_count; index++)
            request->only[index].last =
                MAX(request->only[index].last, request->only[index - 1].last);
        return NULL;
    }
    return memory_format("--only takes point numbers, such as 0-9,14, not '%s'", text);
}

static int compare_with_span(const void *key, const void *element)
{
    int64_t index = *(const int64_t *)key;
    const struct span *span = element;
    return (index > span->last) - (index < span->first);
}

bool request_selects(const struct request *request, int64_t index)
{
    return !request->only || bsearch(&index, request->only, request->only_count,
                                     sizeof *request->only, compare_with_span);
}

static void parse_declared(const struct request *request, enum axis axis, const char *list,
                           struct values *values)
{
    if (!list || !*list)
        return;
    char *error =
        values_parse(&option_axes[axis], request->benchmark->axes[axis].names, list, values);
    if (error)
        fatal("%s declares a bad default: %s", request->benchmark->name, error);
}

static void set_defaults(struct request *request)
{
    for (int axis = 0; axis < AXES; axis++) {
        const struct axis_use *use = &request->benchmark->axes[axis];
        parse_declared(request, axis, use->defaults, &request->defaults[axis]);
        parse_declared(request, axis, use->relay_defaults ? use->relay_defaults : use->defaults,
                       &request->relay_defaults[axis]);
        parse_declared(request, axis, use->only, &request->allowed[axis]);
    }
    for (int index = AXES; option_get(index); index++)
        if (option_get(index)->default_text)
            free(parse_setting(request, option_get(index),
                               option_default(option_get(index), request->benchmark)));
}

char *request_parse(struct request *request, int count, char **arguments)
{
    *request = (struct request){0};
    int index = names_find(registry_name, arguments[0]);
    if (index < 0)
        return names_unknown_message(registry_name, "benchmark", "", arguments[0]);
    request->benchmark = registry_get(index);
    set_defaults(request);

    char *error = NULL;
    for (int next = 1; next < count && !error;)
        error = parse_option(request, count, arguments, &next);
    for (int axis = 0; axis < AXES && !error; axis++)
        if (request->benchmark->axes[axis].is_required && request->asked[axis].count == 0)
            error = memory_format("%s needs --%s: %s", request->benchmark->name,
                                  option_axes[axis].name, option_axes[axis].help);
    if (!error && request->launch.settings.first && !request->benchmark->check_first)
        error = memory_format("--first is an option of busy-target, not of %s",
                              request->benchmark->name);
    return !error && request->launch.only ? parse_only(request) : error;
}

char *request_set_ranks(struct request *request, int ranks)
{
    const struct benchmark *benchmark = request->benchmark;
    if (request->launch.ranks && request->launch.ranks != ranks)
        return memory_format("--ranks is %lld, but the launcher started %d",
                             (long long)request->launch.ranks, ranks);
    if (ranks < benchmark->min_ranks)
        return memory_format("%s needs at least %d ranks, and has %d: start it with mpirun -n %d",
                             benchmark->name, benchmark->min_ranks, ranks, benchmark->min_ranks);
    for (int pair = 0; request->each_pair && pair < ranks / 2; pair++)
        values_add(&request->asked[AXIS_PAIR], (struct value){.number = pair});
    return NULL;
}

char *request_check_texts(const struct request *request)
{
    char *error = NULL;
    for (int axis = 0; axis < AXES && request->benchmark->reject; axis++) {
        const struct values *asked = &request->asked[axis];
        for (int index = 0; index < asked->count && asked->items[index].text && !error; index++)
            error = request->benchmark->reject(asked->items[index].text);
    }
    return error;
}

void request_free(struct request *request)
{
    for (int axis = 0; axis < AXES; axis++) {
        values_free(&request->asked[axis]);
        values_free(&request->defaults[axis]);
        values_free(&request->relay_defaults[axis]);
        values_free(&request->allowed[axis]);
    }
    free(request->only);
}
