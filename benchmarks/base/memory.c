#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *checked(void *block, size_t count, size_t size_bytes)
{
    if (!block)
        fatal("out of memory: could not allocate %.0f bytes", (double)count * (double)size_bytes);
    return block;
}

static void *aligned(size_t size_bytes, size_t alignment_bytes)
{
    void *block = NULL;
    if (posix_memalign(&block, alignment_bytes, MAX(size_bytes, 1)) != 0)
        block = NULL;
    return checked(block, 1, size_bytes);
}

void *memory_new(size_t count, size_t size_bytes)
{
    return checked(calloc(MAX(count, 1), MAX(size_bytes, 1)), count, size_bytes);
}

void *memory_resize(void *block, size_t count, size_t size_bytes)
{
    size_t total_bytes;
    bool overflows = __builtin_mul_overflow(count, size_bytes, &total_bytes);
    return checked(overflows ? NULL : realloc(block, MAX(total_bytes, 1)), count, size_bytes);
}

void *memory_buffer(size_t size_bytes)
{
    /* Without the padding, a buffer of whole pages puts the library's next allocation 16 bytes past
     * a page boundary. Copies between the two then alias in the cache: MPICH's allreduce ran a
     * third slower, or not, depending on the points before it. */
    const size_t padding_bytes = 2032;
    return memset(aligned(size_bytes + padding_bytes, (size_t)sysconf(_SC_PAGESIZE)), 0,
                  size_bytes);
}

void *memory_array(size_t size_bytes)
{
    if (size_bytes < MEMORY_HUGE_PAGE_BYTES)
        return memory_buffer(size_bytes);
    void *block = aligned(size_bytes, MEMORY_HUGE_PAGE_BYTES);
    madvise(block, size_bytes, MADV_HUGEPAGE);
    return memset(block, 0, size_bytes);
}

void memory_use_huge_pages(void *block, size_t size_bytes)
{
    const int collapse = 25; /* MADV_COLLAPSE of Linux 6.1, which older headers lack */
    size_t skipped_bytes = -(uintptr_t)block % MEMORY_HUGE_PAGE_BYTES;
    if (size_bytes < skipped_bytes + MEMORY_HUGE_PAGE_BYTES)
        return;
    size_t pages = (size_bytes - skipped_bytes) / MEMORY_HUGE_PAGE_BYTES;
    madvise((char *)block + skipped_bytes, pages * MEMORY_HUGE_PAGE_BYTES, collapse);
}

char *memory_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text, 1, strlen(format));
}
