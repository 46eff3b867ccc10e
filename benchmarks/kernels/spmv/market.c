#include "kernels/spmv/market.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"
#include "kernels/spmv/lines.h"

enum format { FORMAT_COORDINATE, FORMAT_ARRAY };
enum field { FIELD_REAL, FIELD_INTEGER, FIELD_PATTERN };
/* The factor between an entry and its mirror image. */
enum symmetry { SYMMETRY_SKEW = -1, SYMMETRY_GENERAL, SYMMETRY_SYMMETRIC };

struct keyword {
    const char *name;
    int meaning;
};

static const struct keyword objects[] = {{"matrix", 0}, {0}};
static const struct keyword formats[] = {
    {"coordinate", FORMAT_COORDINATE},
    {"array", FORMAT_ARRAY},
    {0},
};
static const struct keyword fields[] = {
    {"real", FIELD_REAL},       {"double", FIELD_REAL},
    {"integer", FIELD_INTEGER}, {"unsigned-integer", FIELD_INTEGER},
    {"pattern", FIELD_PATTERN}, {0},
};
static const struct keyword symmetries[] = {
    {"general", SYMMETRY_GENERAL},
    {"symmetric", SYMMETRY_SYMMETRIC},
    {"skew-symmetric", SYMMETRY_SKEW},
    {"hermitian", SYMMETRY_SYMMETRIC},
    {0},
};

struct market {
    struct lines lines;
    int format, field, symmetry;
    int64_t rows, columns;
    int64_t declared, read;   /* lines of entries */
    struct market_entry last; /* that a line gave */
    bool owes_mirror;
};

static bool read_keyword(struct lines *lines, int word, const char *what,
                         const struct keyword *keywords, int *meaning)
{
    char known[128] = "";
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        if (strcasecmp(lines->words[word], keyword->name) == 0) {
            *meaning = keyword->meaning;
            return true;
        }
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", keyword->name);
    }
    return lines_fail(lines, "the %s '%.40s' is not supported; only %s", what, lines->words[word],
                      known);
}

static bool read_banner(struct market *market)
{
    struct lines *lines = &market->lines;
    if (!lines_next(lines, false))
        return lines_fail(lines, "the file is empty");
    /* A writer that gives the banner to printf as its format loses one %. */
    const char *banner = lines->words[0];
    if (lines->word_count != 5 ||
        (strcasecmp(banner, "%%MatrixMarket") != 0 && strcasecmp(banner, "%MatrixMarket") != 0))
        return lines_fail(lines, "expected a banner such as '%s'",
                          "%%MatrixMarket matrix coordinate real general");
    int object;
    if (!read_keyword(lines, 1, "object", objects, &object) ||
        !read_keyword(lines, 2, "format", formats, &market->format) ||
        !read_keyword(lines, 3, "field", fields, &market->field) ||
        !read_keyword(lines, 4, "symmetry", symmetries, &market->symmetry))
        return false;
    if (market->format == FORMAT_ARRAY && market->field == FIELD_PATTERN)
        return lines_fail(lines, "an array cannot be a pattern");
    return true;
}

static int index_words(const struct market *market)
{
    return market->format == FORMAT_COORDINATE ? 2 : 0;
}

static int entry_words(const struct market *market)
{
    return index_words(market) + (market->field != FIELD_PATTERN);
}

/* An array lists each column from here down. */
static int64_t first_array_row(const struct market *market, int64_t column)
{
    return market->symmetry == SYMMETRY_GENERAL ? 0 : column + (market->symmetry == SYMMETRY_SKEW);
}

/* As a double, which cannot overflow, and is exact for any count that a file can hold. */
static double array_entries(const struct market *market)
{
    double rows = (double)market->rows, columns = (double)market->columns;
    return market->symmetry == SYMMETRY_GENERAL ? rows * columns
                                                : rows * (rows + market->symmetry) / 2;
}

/* The file's length bounds its entries, but nothing else bounds its rows and columns. */
static bool check_declared_size(struct market *market, double entries)
{
    struct lines *lines = &market->lines;
    double memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double vector_bytes = ((double)market->rows + (double)market->columns) * sizeof(double);
    if (vector_bytes > memory_bytes)
        return lines_fail(lines,
                          "the vectors of a %" PRId64 " x %" PRId64
                          " matrix take %.3g GB, and this node has %.3g GB of memory",
                          market->rows, market->columns, vector_bytes / 1e9, memory_bytes / 1e9);
    if (entries * 2 * entry_words(market) > (double)lines->size_bytes)
        return lines_fail(lines,
                          "%.0f entries cannot be in a file of %" PRId64
                          " bytes; it is cut short, or this line is wrong",
                          entries, lines->size_bytes);
    market->declared = (int64_t)entries;
    return true;
}

static bool read_size(struct market *market)
{
    struct lines *lines = &market->lines;
    bool array = market->format == FORMAT_ARRAY;
    if (!lines_next(lines, true))
        return lines_fail(lines, "the file ends before the matrix's size");
    if (lines->word_count != (array ? 2 : 3))
        return lines_fail(lines, "expected the size, as '%s'",
                          array ? "rows columns" : "rows columns entries");
    int64_t entries = 0;
    if (!lines_integer(lines, 0, "number of rows", 1, INT64_MAX, &market->rows) ||
        !lines_integer(lines, 1, "number of columns", 1, INT64_MAX, &market->columns) ||
        (!array && !lines_integer(lines, 2, "number of entries", 0, INT64_MAX, &entries)))
        return false;
    if (market->symmetry != SYMMETRY_GENERAL && market->rows != market->columns)
        return lines_fail(lines, "a matrix with a symmetry must be square");
    market->last.row = first_array_row(market, 0) - 1;
    return check_declared_size(market, array ? array_entries(market) : (double)entries);
}

struct market *market_open(const char *path)
{
    struct market *market = memory_new(1, sizeof *market);
    if (lines_open(&market->lines, path) && read_banner(market))
        read_size(market);
    return market;
}

void market_close(struct market *market)
{
    lines_close(&market->lines);
    free(market);
}

struct market_size market_size(const struct market *market)
{
    int copies = market->symmetry == SYMMETRY_GENERAL ? 1 : 2;
    return (struct market_size){market->rows, market->columns, copies * market->declared};
}

static bool read_position(struct market *market)
{
    struct market_entry *entry = &market->last;
    if (market->format == FORMAT_ARRAY) {
        if (++entry->row == market->rows)
            entry->row = first_array_row(market, ++entry->column);
        return true;
    }
    if (!lines_integer(&market->lines, 0, "row", 1, market->rows, &entry->row) ||
        !lines_integer(&market->lines, 1, "column", 1, market->columns, &entry->column))
        return false;
    entry->row--;
    entry->column--;
    return true;
}

static bool read_value(struct market *market)
{
    struct lines *lines = &market->lines;
    struct market_entry *entry = &market->last;
    int word = index_words(market);
    entry->value = 1;
    if (market->field != FIELD_PATTERN && !lines_real(lines, word, &entry->value))
        return false;
    if (market->field == FIELD_INTEGER && entry->value != floor(entry->value))
        return lines_fail(lines, "the value, %.40s, is not an integer, as the banner says it is",
                          lines->words[word]);
    if (market->symmetry == SYMMETRY_SKEW && entry->row == entry->column && entry->value != 0)
        return lines_fail(lines, "the diagonal of a skew-symmetric matrix must be zero");
    return true;
}

static bool read_entry(struct market *market)
{
    static const char *const forms[] = {
        [1] = "value", [2] = "row column", [3] = "row column value"};
    struct lines *lines = &market->lines;
    if (!lines_next(lines, true)) {
        if (market->read < market->declared)
            lines_fail(lines, "the file ends after %" PRId64 " of its %" PRId64 " entries",
                       market->read, market->declared);
        return false;
    }
    if (market->read++ == market->declared)
        return lines_fail(lines, "more entries than the %" PRId64 " that the header gives",
                          market->declared);
    if (lines->word_count != entry_words(market))
        return lines_fail(lines, "expected '%s', but the line has %d word%s",
                          forms[entry_words(market)], lines->word_count,
                          lines->word_count == 1 ? "" : "s");
    return read_position(market) && read_value(market);
}

bool market_next(struct market *market, struct market_entry *entry)
{
    const struct market_entry *last = &market->last;
    if (market->owes_mirror) {
        market->owes_mirror = false;
        *entry = (struct market_entry){last->column, last->row, market->symmetry * last->value};
        return true;
    }
    while (!market->lines.error && read_entry(market)) {
        if (market->format == FORMAT_ARRAY && last->value == 0)
            continue;
        market->owes_mirror = market->symmetry != SYMMETRY_GENERAL && last->row != last->column;
        *entry = *last;
        return true;
    }
    return false;
}

const char *market_error(const struct market *market)
{
    return market->lines.error;
}

char *market_check(const char *path)
{
    struct market *market = market_open(path);
    struct market_entry entry;
    while (market_next(market, &entry))
        continue;
    char *error = market_error(market) ? memory_format("%s", market_error(market)) : NULL;
    market_close(market);
    return error;
}
