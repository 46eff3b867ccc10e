/* The option table. Parsing, limits, help, CSV columns and `list --json` all come from it. */
#pragma once

#include "measure/settings.h"
#include "suite/benchmark.h"

/* The comment gives the type of the field. */
enum option_type {
    OPTION_CHOICE,   /* int */
    OPTION_SIZE,     /* int64_t */
    OPTION_INTEGER,  /* int64_t */
    OPTION_DURATION, /* double, in microseconds */
    OPTION_NUMBER,   /* double */
    OPTION_WORK,     /* struct work */
    OPTION_TEXT,     /* const char * */
    OPTION_FLAG,     /* bool */
};

struct option {
    const char *name;
    const char *column; /* axes only */
    enum option_type type;
    bool is_quiet; /* an axis that the table names only if the user did */
    bool is_path;  /* commas and spaces are part of the value */
    size_t offset; /* in struct point for an axis, in struct launch for a setting */
    const char *help;
    double min, max;
    name_fn *names;
    const char *default_text; /* settings only */
};

enum bind { BIND_AUTO, BIND_NONE };

/* The options that are not axes. */
struct launch {
    struct settings settings;
    const char *csv, *raw, *papi, *library, *only;
    int64_t ranks;
    int bind;
    bool force, quiet, plan;
};

extern const struct option option_axes[AXES];

/* The axes, then the settings; NULL past the last. */
const struct option *option_get(int index);
/* A setting's default, or NULL if it has none. The benchmark may be NULL. */
const char *option_default(const struct option *option, const struct benchmark *benchmark);

name_fn option_name, option_type_name;
