#include "base/sort.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int sort_compare_int(const void *left, const void *right)
{
    int a = *(const int *)left, b = *(const int *)right;
    return (a > b) - (a < b);
}

int sort_compare_int64(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

size_t sort_distinct(void *elements, size_t count, size_t size_bytes, sort_compare_fn *compare)
{
    char *bytes = elements;
    size_t kept = 0;
    qsort(elements, count, size_bytes, compare);
    for (const char *next = bytes; next < bytes + count * size_bytes; next += size_bytes)
        if (kept == 0 || compare(bytes + (kept - 1) * size_bytes, next) != 0)
            memmove(bytes + kept++ * size_bytes, next, size_bytes);
    return kept;
}
