/* A libFuzzer target for the trace reader, and for the replay's walk over what it accepts. The
 * checksums are made right first, or no changed input would get past them. From the project's root:
 *
 *     OMPI_CC=clang mpicc -D_GNU_SOURCE -Ibenchmarks -O1 -g -fsanitize=fuzzer,address,undefined \
 *         tests/fuzz/trace.c benchmarks/trace/{format,reader}.c \
 *         benchmarks/replay/{cursor,flushes,group,tallies}.c \
 *         benchmarks/base/{base,memory}.c -o build/fuzz-trace
 *     build/fuzz-trace -max_total_time=60 COPY_OF_A_SMALL_TRACE
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "replay/cursor.h"

static void correct_checksums(uint8_t *bytes, size_t count)
{
    uint64_t header[2], checksum = 0;
    for (size_t at = TRACE_MAGIC_BYTES + 2; at + sizeof header < count;) {
        memcpy(header, bytes + at, sizeof header);
        header[0] = MIN(header[0], count - at - sizeof header);
        header[1] = checksum = trace_checksum(checksum, bytes + at + sizeof header, header[0]);
        memcpy(bytes + at, header, sizeof header);
        at += sizeof header + header[0];
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    uint8_t *bytes = memcpy(memory_new(size_bytes, 1), data, size_bytes);
    if (size_bytes % 16)
        correct_checksums(bytes, size_bytes);
    struct trace trace;
    char *error = trace_parse(&trace, bytes, size_bytes);
    if (!error && trace.header.ranks <= 1024) {
        free(trace_find_obstacle(&trace));
        struct cursor *cursor = cursor_create(&trace);
        free(cursor_walk(cursor));
        cursor_free(cursor);
    }
    free(error);
    trace_free(&trace);
    free(bytes);
    return 0;
}
