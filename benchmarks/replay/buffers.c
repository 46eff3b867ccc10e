#include "replay/buffers.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void buffers_ask(struct buffer_set *buffers, struct span span)
{
    /* Aligned for any element, whatever the program's was. */
    span.address -= span.address % 8;
    span.bytes = MAX(span.bytes, 1);
    MEMORY_APPEND(buffers->spans, buffers->span_count, span);
}

static int by_place(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->space != b->space)
        return a->space < b->space ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static bool starts_in(const struct span *span, const struct block *block)
{
    return span->space == block->space && span->address <= block->address + block->bytes;
}

double buffers_merge(struct buffer_set *buffers)
{
    /* A block starts at a page, so that each buffer keeps its place in its page. */
    const int64_t page_bytes = 4 * KIB;
    if (buffers->span_count > 0)
        qsort(buffers->spans, buffers->span_count, sizeof *buffers->spans, by_place);
    for (int64_t index = 0; index < buffers->span_count; index++) {
        const struct span *span = &buffers->spans[index];
        if (index == 0 || !starts_in(span, &buffers->blocks[buffers->block_count - 1])) {
            struct block block = {span->space, .address = span->address / page_bytes * page_bytes};
            MEMORY_APPEND(buffers->blocks, buffers->block_count, block);
        }
        struct block *block = &buffers->blocks[buffers->block_count - 1];
        block->bytes = MAX(block->bytes, span->address + span->bytes - block->address);
    }
    double bytes = 0;
    for (int64_t index = 0; index < buffers->block_count; index++)
        bytes += (double)(buffers->blocks[index].bytes + page_bytes);
    return bytes;
}

void buffers_allocate(struct buffer_set *buffers)
{
    int64_t next = 0;
    for (int64_t index = 0; index < buffers->block_count; index++) {
        struct block *block = &buffers->blocks[index];
        block->memory = memory_buffer(block->bytes);
        for (; next < buffers->span_count && starts_in(&buffers->spans[next], block); next++)
            *buffers->spans[next].user =
                block->memory + (buffers->spans[next].address - block->address);
    }
}

void buffers_fill(const struct buffer_set *buffers, enum space space, int byte)
{
    for (int64_t index = 0; index < buffers->block_count; index++)
        if (buffers->blocks[index].space == space)
            memset(buffers->blocks[index].memory, byte, buffers->blocks[index].bytes);
}

void buffers_free(struct buffer_set *buffers)
{
    for (int64_t index = 0; index < buffers->block_count; index++)
        free(buffers->blocks[index].memory);
    free(buffers->blocks);
    free(buffers->spans);
}
