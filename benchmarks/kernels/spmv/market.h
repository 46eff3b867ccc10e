/* Reads a Matrix Market file, one entry at a time, in constant memory. Needs no MPI.
 *
 * Formats: coordinate and array. Fields: real, double, integer, unsigned-integer and pattern.
 * Symmetries: general, symmetric, skew-symmetric, and hermitian, which for these is symmetric. */
#pragma once

#include "base/base.h"

struct market;

struct market_size {
    int64_t rows, columns;
    int64_t entries; /* at most so many are returned */
};

/* Indices count from 0. Entries come in any order, and repeated ones add up. */
struct market_entry {
    int64_t row, column;
    double value;
};

/* Reads the header. Never NULL: see market_error. The path must outlive the reader. */
struct market *market_open(const char *path);
void market_close(struct market *market);

struct market_size market_size(const struct market *market);

/* False after the last entry, or on an error. The mirror images that a symmetry implies are
 * returned too; the zeros of an array are not. */
bool market_next(struct market *market, struct market_entry *entry);

/* NULL, or the file, the line and the cause. Valid until the close. */
const char *market_error(const struct market *market);

/* Reads a whole file. Returns NULL, or its error, to be freed. */
char *market_check(const char *path);
