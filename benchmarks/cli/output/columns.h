/* The columns of a row, and rows as RFC 4180 CSV. No MPI. */
#pragma once

#include <stdio.h>

#include "cli/input/value.h"
#include "measure/counters.h"

enum { FORMAT_VERSION = 2 };

/* What all rows of a launch share. */
struct identity {
    const struct benchmark *benchmark;
    const char *library, *thread_level;
    int ranks, nodes;
    const struct counters *counters; /* or NULL */
};

struct row {
    const struct identity *identity;
    int64_t index;
    const struct point *point;
    struct error error;
    const struct result *result; /* NULL for empty cells, as after an error */
};

struct column {
    const char *name, *role, *help;
};

/* Calls visit for each column, with its cell in the row. PAPI's columns come last. */
typedef void column_visit_fn(void *context, struct column column, const char *cell);
void columns_each(const struct row *row, column_visit_fn *visit, void *context);

/* The flags, separated by spaces. */
enum { FLAGS_TEXT_BYTES = 256 };
const char *columns_flags(const struct result *result, char buffer[FLAGS_TEXT_BYTES]);

/* A plan has only the columns that are known before a launch. */
enum csv_line { CSV_HEADER = 1, CSV_PLAN = 2 };
void columns_write(FILE *file, const struct row *row, unsigned kind);

/* One cell of any CSV file, quoted if need be. */
void columns_write_cell(FILE *file, const char *cell, bool is_text);
