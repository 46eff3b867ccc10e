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

/* Where the next block would start in the memory. */
static int64_t used_bytes(const struct buffer_set *buffers)
{
    const struct block *last =
        buffers->block_count ? &buffers->blocks[buffers->block_count - 1] : NULL;
    return last ? last->offset + last->bytes : 0;
}

/* Each buffer keeps its place in its page. So those that adjoined in the program adjoin here, and
 * thousands of small receives do not take a page each. */
static void add_block(struct buffer_set *buffers, const struct span *span)
{
    const int64_t page_bytes = 4 * KIB, end = used_bytes(buffers);
    struct block block = {span->space, span->address,
                          .offset = end + ((span->address - end) & (page_bytes - 1))};
    MEMORY_APPEND(buffers->blocks, buffers->block_count, block);
}

double buffers_merge(struct buffer_set *buffers)
{
    if (buffers->span_count > 0)
        qsort(buffers->spans, buffers->span_count, sizeof *buffers->spans, by_place);
    for (int64_t index = 0; index < buffers->span_count; index++) {
        const struct span *span = &buffers->spans[index];
        if (index == 0 || !starts_in(span, &buffers->blocks[buffers->block_count - 1]))
            add_block(buffers, span);
        struct block *block = &buffers->blocks[buffers->block_count - 1];
        block->bytes = MAX(block->bytes, span->address + span->bytes - block->address);
    }
    return (double)used_bytes(buffers);
}

void buffers_allocate(struct buffer_set *buffers)
{
    buffers->memory = memory_buffer(used_bytes(buffers));
    int64_t next = 0;
    for (int64_t index = 0; index < buffers->block_count; index++) {
        const struct block *block = &buffers->blocks[index];
        for (; next < buffers->span_count && starts_in(&buffers->spans[next], block); next++)
            *buffers->spans[next].user =
                buffers->memory + block->offset + (buffers->spans[next].address - block->address);
    }
}

void buffers_fill(const struct buffer_set *buffers, enum space space, int byte)
{
    for (int64_t index = 0; index < buffers->block_count; index++)
        if (buffers->blocks[index].space == space)
            memset(buffers->memory + buffers->blocks[index].offset, byte,
                   buffers->blocks[index].bytes);
}

void buffers_free(struct buffer_set *buffers)
{
    free(buffers->memory);
    free(buffers->blocks);
    free(buffers->spans);
}
