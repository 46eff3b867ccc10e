/* Call sites: the first frame outside MPI and its language bindings. */
#pragma once

#include "preload/handles.h"
#include "trace/writer.h"

/* Every site so far, among entries that are unused or inside the bindings. The key is the return
 * address, and the detail is the function's name. */
extern struct handles sites;

static inline struct handle *sites_at(uintptr_t address, const char *function)
{
    int32_t number = handles_find_detail(&sites, address, function, INT32_MAX);
    return number ? &sites.entries[number] : NULL;
}

/* As sites_find, for a caller that is new or inside the bindings. */
struct handle *sites_resolve(struct trace_writer *writer, const char *function, const void *caller,
                             const void *frame);

/* The site of a call to `function` that returns to `caller`, written to the trace if it is new.
 * `frame` is an address in the wrapper's stack frame. NULL if there is no memory. */
static inline struct handle *sites_find(struct trace_writer *writer, const char *function,
                                        const void *caller, const void *frame)
{
    struct handle *site = sites_at((uintptr_t)caller, function);
    return site && site->site.number >= 0 ? site : sites_resolve(writer, function, caller, frame);
}

struct trace_site sites_describe(const struct handle *site);
