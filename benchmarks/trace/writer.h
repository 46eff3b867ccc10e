/* Writes one rank's trace, in a fixed amount of memory. It allocates nothing and never ends the
 * process: after a failure it only keeps the error. No MPI. */
#pragma once

#include <sys/types.h>

#include "trace/format.h"

enum { WRITER_SLOTS = 1 << 15, WRITER_WORDS = 1 << 19 };

/* Starts zeroed. It is several megabytes, of which only the part in use is ever touched. */
struct trace_writer {
    int file;
    int error; /* an errno value, or 0 */
    pid_t process;
    uint64_t checksum;
    int64_t file_bytes, calls;

    size_t used_bytes;
    uint8_t block[TRACE_BLOCK_HEADER_BYTES + TRACE_BLOCK_BYTES];

    /* The calls defined so far, each as its number, the call that last followed it, its fields and
     * its list. When this is full it starts again, and calls are defined anew as they recur. */
    uint32_t slots[WRITER_SLOTS]; /* the index of the fields in words, or 0 */
    int64_t words[WRITER_WORDS];
    uint32_t used_slots, used_words, latest;
};

/* Takes over the open file. */
void trace_writer_open(struct trace_writer *writer, int file, const struct trace_header *header);
RARE void trace_writer_flush(struct trace_writer *writer);
void trace_writer_close(struct trace_writer *writer);

/* Sites are numbered from 0, in the order of these calls. */
void trace_write_site(struct trace_writer *writer, const struct trace_site *site);

/* Defines the call first, if it is new. */
void trace_write_event(struct trace_writer *writer, const struct trace_call *call, int64_t gap_ns,
                       int64_t time_ns);

/* Follows the event of a TRACE_POLL: how many more polls it stands for, and the part of its time
 * that lay between them. */
void trace_write_repeats(struct trace_writer *writer, int64_t repeats, int64_t between_ns);
