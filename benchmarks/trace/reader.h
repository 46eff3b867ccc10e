/* Reads one rank's trace. Any bytes at all give a trace whose numbers are in range, or a message.
 * No MPI. */
#pragma once

#include "trace/format.h"

struct trace_event {
    uint32_t call;
    float gap_us, time_us; /* before the call, and in it */
    uint32_t repeats;      /* of a poll that the program made so many more times, without waiting */
};

struct trace {
    struct trace_header header;
    bool whole; /* it reaches MPI_Finalize; otherwise the program was killed, or the file is cut */
    struct trace_site *sites;
    struct trace_call *calls;
    struct trace_event *events;
    int64_t site_count, call_count, event_count, file_bytes;
};

/* Each returns NULL, or a message to be freed. trace_free is due in either case. */
char *trace_read(struct trace *trace, const char *directory, int rank);
/* Overwrites the bytes. The message completes "the file ...". */
char *trace_parse(struct trace *trace, uint8_t *bytes, size_t count);

/* Returns a message, to be freed, unless the trace is from the run of `first`, rank 0's header. */
char *trace_check_run(const struct trace *trace, const char *directory,
                      const struct trace_header *first);

void trace_free(struct trace *trace);

static inline const struct trace_call *trace_call_at(const struct trace *trace, int64_t event)
{
    return &trace->calls[trace->events[event].call];
}

/* "call 12, MPI_Send at app+0x11a8", to be freed. Calls are counted from 1. */
char *trace_name_event(const struct trace *trace, int64_t event);

/* Why this rank's trace cannot be replayed, to be freed; NULL if it shows no reason. */
char *trace_find_obstacle(const struct trace *trace);
