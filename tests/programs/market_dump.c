/* Prints a line for each Matrix Market file: what was read, as JSON, a tab, and any error. */
#include <inttypes.h>
#include <stdio.h>

#include "kernels/spmv/market.h"

static void dump(const char *path)
{
    struct market *market = market_open(path);
    struct market_size size = market_size(market);
    printf("{\"shape\": [%" PRId64 ", %" PRId64 "], \"at_most\": %" PRId64 ", \"entries\": [",
           size.rows, size.columns, size.entries);
    struct market_entry entry;
    for (const char *comma = ""; market_next(market, &entry); comma = ", ")
        printf("%s[%" PRId64 ", %" PRId64 ", %.16e]", comma, entry.row, entry.column, entry.value);
    printf("]}\t%s\n", market_error(market) ? market_error(market) : "");
    market_close(market);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        dump(argv[i]);
    return 0;
}
