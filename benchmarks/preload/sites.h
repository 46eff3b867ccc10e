/* Call sites: the first frame outside MPI and its language bindings. */
#pragma once

#include "preload/handles.h"
#include "trace/writer.h"

/* The site of a call to `function` that returns to `caller`, written to the trace if it is new.
 * `frame` is an address in the wrapper's stack frame. NULL if there is no memory. */
struct handle *sites_find(struct trace_writer *writer, const char *function, const void *caller,
                          const void *frame);

/* Every site so far, among entries that are unused or inside the bindings. */
const struct handles *sites_all(void);

struct trace_site sites_describe(const struct handle *site);
