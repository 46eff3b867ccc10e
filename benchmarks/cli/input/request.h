/* The command line, parsed. No MPI. */
#pragma once

#include "cli/input/value.h"

struct request {
    const struct benchmark *benchmark;
    struct launch launch;
    struct values asked[AXES];
    struct values defaults[AXES], relay_defaults[AXES], allowed[AXES];
    uint64_t ignored; /* axes that were named but that the benchmark does not have */
    bool each_pair;   /* --pair each, which request_set_ranks expands */
    struct span {
        int64_t first, last;
    } * only; /* --only, sorted */
    int only_count;
};

/* Parses the arguments after the program's name. Returns NULL, or a message that the caller frees.
 * Call request_free in either case. */
char *request_parse(struct request *request, int count, char **arguments);
void request_free(struct request *request);

/* Checks the number of ranks, and expands --pair each. Returns as request_parse does. */
char *request_set_ranks(struct request *request, int ranks);

/* Has the benchmark validate --matrix and --model. Returns as request_parse does. */
char *request_check_texts(const struct request *request);

/* Whether --only leaves this point of the plan in. */
bool request_selects(const struct request *request, int64_t index);
