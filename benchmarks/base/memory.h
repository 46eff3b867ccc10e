/* Allocation. Every block is zeroed, is never NULL, and is released with free(). */
#pragma once

#include "base/base.h"

/* Bookkeeping. */
void *memory_new(size_t count, size_t size_bytes);

/* Resizes a block from memory_new, or NULL. New elements are not zeroed. */
void *memory_resize(void *block, size_t count, size_t size_bytes);

/* Adds an element to an array that starts as NULL, and doubles whenever its count is a power of 2.
 */
#define MEMORY_APPEND(array, count, element)                                                       \
    do {                                                                                           \
        if (((count) & ((count)-1)) == 0)                                                          \
            (array) = memory_resize(array, MAX(2 * (size_t)(count), 1), sizeof(element));          \
        (array)[(count)++] = (element);                                                            \
    } while (0)

/* Makes room for one more element in an array that is emptied and filled again. */
#define MEMORY_RESERVE(array, count, capacity)                                                     \
    do {                                                                                           \
        if ((count) == (capacity)) {                                                               \
            (capacity) = 2 * (capacity) + 16;                                                      \
            (array) = memory_resize(array, capacity, sizeof(__typeof__(*(array))));                \
        }                                                                                          \
    } while (0)

/* A message buffer: page-aligned, on ordinary pages as an application's would be. */
void *memory_buffer(size_t size_bytes);

/* An array to compute on: as memory_buffer, on huge pages where the system grants them. */
void *memory_array(size_t size_bytes);

enum { MEMORY_HUGE_PAGE_BYTES = 2 * MIB };

/* Moves memory that came from elsewhere, shared or not, into huge pages where the kernel can. */
void memory_use_huge_pages(void *block, size_t size_bytes);

/* A formatted string. */
char *memory_format(const char *format, ...) PRINTF_LIKE(1);
