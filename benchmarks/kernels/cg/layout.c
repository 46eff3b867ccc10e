#include "kernels/cg/layout.h"

#include <math.h>

enum { LINE_DOUBLES = 8 };

struct cg_layout cg_layout_create(int64_t order, int rank, int ranks, int chunks)
{
    int half = ranks / 2;
    int32_t longest = (int32_t)partition_span(order, ranks, 0).count;
    struct cg_layout layout = {
        .order = order,
        .rank = rank,
        .ranks = ranks,
        .near = (int)ceil(sqrt(half + 1)),
        .chunks = MIN(chunks, longest),
        .own_count = (int32_t)partition_span(order, ranks, rank).count,
        .own_capacity = ROUND_UP(longest, LINE_DOUBLES),
    };
    layout.peers = layout.near - 1 + half / layout.near;
    layout.stages = 2 * layout.chunks + 1;
    layout.chunk_capacity = DIVIDE_UP(longest, layout.chunks);
    layout.local_count = cg_layout_local(&layout, 0, layout.chunks);
    return layout;
}

/* The peers behind this rank come first, then those ahead. */
static int shift_of(const struct cg_layout *layout, int peer)
{
    int behind = layout->near - 1;
    return peer < behind ? -(peer + 1) : (peer - behind + 1) * layout->near;
}

int cg_layout_source(const struct cg_layout *layout, int peer)
{
    return (layout->rank + shift_of(layout, peer) + layout->ranks) % layout->ranks;
}

int cg_layout_destination(const struct cg_layout *layout, int peer)
{
    return (layout->rank - shift_of(layout, peer) + layout->ranks) % layout->ranks;
}

struct span cg_layout_chunk(const struct cg_layout *layout, int rank, int chunk)
{
    int64_t count = partition_span(layout->order, layout->ranks, rank).count;
    int64_t first = MIN((int64_t)chunk * layout->chunk_capacity, count);
    return (struct span){first, MIN(layout->chunk_capacity, count - first)};
}

int32_t cg_layout_local(const struct cg_layout *layout, int peer, int chunk)
{
    return layout->own_capacity + (chunk * layout->peers + peer) * layout->chunk_capacity;
}

bool cg_layout_locate(const struct cg_layout *layout, int64_t index, struct cg_index *out)
{
    int owner = partition_owner(layout->order, layout->ranks, index);
    int ahead = (owner - layout->rank + layout->ranks) % layout->ranks;
    int behind = layout->ranks - ahead;
    int peer = -1;
    if (behind < layout->near)
        peer = behind - 1;
    else if (ahead > layout->ranks / 2 || ahead % layout->near != 0)
        return false;
    else if (ahead > 0)
        peer = layout->near - 2 + ahead / layout->near;

    int32_t offset = (int32_t)(index - partition_span(layout->order, layout->ranks, owner).first);
    *out = (struct cg_index){.chunk = -1, .offset = offset, .local = offset};
    if (peer >= 0) {
        out->shift = shift_of(layout, peer);
        out->chunk = offset / layout->chunk_capacity;
        out->local = cg_layout_local(layout, peer, out->chunk) + offset % layout->chunk_capacity;
    }
    return true;
}

bool cg_layout_holds(const struct cg_layout *layout, struct cg_index row, struct cg_index column)
{
    int distance = column.shift - row.shift;
    if (row.shift > 0 || column.shift < 0 || 2 * distance > layout->ranks)
        return false;
    if (distance > 0 && 2 * distance < layout->ranks)
        return true;
    /* A block on the diagonal, or halfway round the ring, comes up twice: take one triangle. */
    if (row.offset != column.offset)
        return row.offset < column.offset;
    int row_owner = (layout->rank + row.shift + layout->ranks) % layout->ranks;
    return distance == 0 || row_owner < distance;
}

int cg_layout_stage(const struct cg_layout *layout, struct cg_index row, struct cg_index column)
{
    int low = MIN(row.chunk, column.chunk), high = MAX(row.chunk, column.chunk);
    /* The diagonal block needs no transfer, so half of it overlaps the first one, half the last. */
    if (high < 0)
        return column.offset < M_SQRT1_2 * layout->own_count ? 0 : layout->stages - 1;
    if (low < 0)
        low = high;
    /* Use an entry just after its later chunk arrives, or just before its earlier chunk is sent. */
    return low + high < layout->chunks ? high + 1 : low + layout->chunks;
}
