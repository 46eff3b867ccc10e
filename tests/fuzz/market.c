/* A libFuzzer target for the Matrix Market reader. From the project's root:
 *
 *     OMPI_CC=clang mpicc -D_GNU_SOURCE -Ibenchmarks -O1 -g -fsanitize=fuzzer,address,undefined \
 *         tests/fuzz/market.c benchmarks/kernels/sparse/{market,lines}.c \
 *         benchmarks/base/{base,memory}.c -o build/fuzz-market
 *     build/fuzz-market -max_total_time=60 FOLDER_OF_SMALL_MATRICES
 */
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/spmv/market.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    int file = memfd_create("matrix", 0);
    if (file < 0 || write(file, data, size_bytes) != (ssize_t)size_bytes)
        fatal("could not store the input");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    struct market *market = market_open(path);
    struct market_size size = market_size(market);
    struct market_entry entry;
    for (int64_t count = 1; market_next(market, &entry); count++) {
        assert(count <= size.entries && isfinite(entry.value));
        assert(entry.row >= 0 && entry.row < size.rows);
        assert(entry.column >= 0 && entry.column < size.columns);
    }
    assert(!market_error(market) || strstr(market_error(market), path));
    market_close(market);
    close(file);
    return 0;
}
