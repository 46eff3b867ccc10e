/* Option values: from text as people type it, to fields, and back to text. No MPI. */
#pragma once

#include "cli/input/options.h"

/* A choice is its index. Sizes and counts are exact, being far below 2^53. */
struct value {
    double number;
    bool relative; /* --work */
    const char *text;
};

struct values {
    struct value *items;
    int count;
    double largest;
};

enum { VALUES_MAX = 1000000, VALUE_TEXT_BYTES = 40 };

/* These return NULL, or a message that the caller frees. `names` overrides the option's. */
char *value_parse(const struct option *option, name_fn *names, const char *text,
                  struct value *value);

/* Parses a list, such as `0,1K..1M:x4`, and adds the values that are not yet present. */
char *values_parse(const struct option *option, name_fn *names, const char *list,
                   struct values *values);

void values_add(struct values *values, struct value value);
bool values_have(const struct values *values, double number);
void values_free(struct values *values);

/* `record` is the struct point or struct launch that the option's offset refers to. */
void value_store(const struct option *option, void *record, struct value value);
struct value value_load(const struct option *option, const void *record);

#define VALUE_NONE ((struct value){.number = -1})

bool value_equals(struct value a, struct value b);

/* Every axis is VALUE_NONE. */
struct point value_empty_point(void);

/* value_format for the point's value on one axis. */
const char *value_format_axis(const struct benchmark *benchmark, const struct point *point,
                              enum axis axis, bool with_units, char buffer[VALUE_TEXT_BYTES]);

/* Empty for VALUE_NONE. Sizes and times are bare numbers, as in a CSV cell, unless `with_units`.
 * The result is the buffer or a string that outlives it. */
const char *value_format(const struct option *option, name_fn *names, struct value value,
                         bool with_units, char buffer[VALUE_TEXT_BYTES]);
