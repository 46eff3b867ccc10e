/* Sorted sets. */
#pragma once

#include <stddef.h>

typedef int sort_compare_fn(const void *left, const void *right);
sort_compare_fn sort_compare_int, sort_compare_int64;

/* As qsort, but keeps only one of equal elements. Returns how many are left. */
size_t sort_distinct(void *elements, size_t count, size_t size_bytes, sort_compare_fn *compare);
