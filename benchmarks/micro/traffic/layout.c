/* Sets up the transfers: tells each target what is coming, and gives every transfer its memory. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "micro/traffic/private.h"
#include "runtime/notes.h"

static size_t slot_bytes_of(const struct traffic_plan *plan, size_t item_bytes, bool at_origin)
{
    if (at_origin && rma_kind_is_atomic(plan->kind))
        return sizeof(struct rma_atomic);
    return at_origin && plan->form == TRAFFIC_SCATTERED ? item_bytes : 2 * item_bytes;
}

static void add_end(struct traffic *traffic, int origin, int target, int64_t item_bytes,
                    bool at_origin)
{
    const struct team *team = traffic->team;
    const struct traffic_plan *plan = &traffic->plan;
    size_t slot_bytes = slot_bytes_of(plan, (size_t)item_bytes, at_origin);
    bool holds_operands = at_origin && rma_kind_is_atomic(plan->kind);
    struct traffic_end end = {
        .peer = at_origin ? target : origin,
        .path = team_path_to(team, origin == team->rank ? target : origin),
        .is_source = at_origin != (plan->kind == RMA_GET),
        .moved_bytes = (size_t)item_bytes,
        .block = {.item_bytes = holds_operands ? slot_bytes : (size_t)item_bytes,
                  .count = (size_t)plan->count,
                  .slot_bytes = slot_bytes},
        .data = {.key = (uint64_t)origin << 32 | (uint64_t)target,
                 .adds = plan->kind == RMA_ACCUMULATE},
    };
    MEMORY_APPEND(traffic->ends, traffic->end_count, end);
}

static void find_ends(struct traffic *traffic)
{
    const struct team *team = traffic->team;
    int count = traffic->plan.transfer_count, sources;
    struct note *sizes = memory_new((size_t)count, sizeof *sizes);
    for (int i = 0; i < count; i++) {
        const struct traffic_transfer *transfer = &traffic->plan.transfers[i];
        sizes[i] = (struct note){transfer->target, transfer->item_bytes};
        add_end(traffic, team->rank, transfer->target, transfer->item_bytes, true);
    }
    traffic->origin_count = traffic->end_count;
    struct note *coming = notes_exchange(team, sizes, count, &sources);
    for (int i = 0; i < sources; i++)
        add_end(traffic, coming[i].peer, team->rank, coming[i].value, false);
    free(sizes);
    free(coming);
}

static bool can_run(const struct traffic *traffic, struct error *error)
{
    /* An indexed list needs the most memory for each item: its piece and two MPI datatypes. */
    const double list_bytes_per_item = traffic->plan.form == TRAFFIC_SCATTERED ? 64 : 0;
    if (rma_kind_is_atomic(traffic->plan.kind) &&
        rma_design_of(traffic->rma).aggregate == RMA_AGGREGATE_INDEXED)
        error_skip(error, "%s takes no datatype, so it cannot be indexed",
                   rma_kind_name(traffic->plan.kind));
    double needed_bytes = 0;
    for (int i = 0; i < traffic->end_count; i++) {
        const struct traffic_block *block = &traffic->ends[i].block;
        if (traffic->plan.kind == RMA_ACCUMULATE && block->item_bytes % sizeof(double) != 0)
            error_skip(error, "an accumulate adds doubles, and %zu B is not a multiple of 8",
                       block->item_bytes);
        size_t each_bytes = block->count > 1 ? block->slot_bytes : block->item_bytes;
        needed_bytes += (double)block->count * ((double)each_bytes + list_bytes_per_item);
    }
    return team_agree(traffic->team, error) && team_fits(traffic->team, needed_bytes, error);
}

/* Lays blocks one after another, each on a page or cache line of its own. Returns their size. */
static size_t assign_addresses(struct traffic_end *ends, int count, char *memory)
{
    size_t used_bytes = 0;
    for (int i = 0; i < count; i++) {
        struct traffic_block *block = &ends[i].block;
        size_t extent = traffic_block_extent(block->item_bytes, block->count, block->slot_bytes);
        size_t alignment = extent >= 4 * KIB ? 4 * KIB : 64;
        used_bytes = ROUND_UP(used_bytes, alignment);
        block->start = memory ? memory + used_bytes : NULL;
        used_bytes += extent;
    }
    return used_bytes;
}

/* Tells each origin where its transfer lies in this rank's window. */
static void exchange_offsets(struct traffic *traffic, const struct traffic_end *targets, int count)
{
    const char *base = rma_window_base(traffic->window);
    struct note *mine = memory_new((size_t)count, sizeof *mine);
    for (int i = 0; i < count; i++)
        mine[i] = (struct note){targets[i].peer, targets[i].block.start - base};
    int received;
    struct note *theirs = notes_exchange(traffic->team, mine, count, &received);
    for (int i = 0; i < traffic->origin_count; i++)
        traffic->ends[i].offset_bytes =
            (size_t)notes_from(traffic->ends[i].peer, theirs, received)->value;
    free(mine);
    free(theirs);
}

static bool create_window(struct traffic *traffic, struct error *error)
{
    struct traffic_end *targets = traffic->ends + traffic->origin_count;
    int target_count = traffic->end_count - traffic->origin_count;
    traffic->local_bytes = assign_addresses(traffic->ends, traffic->origin_count, NULL);
    traffic->window_bytes = assign_addresses(targets, target_count, NULL);
    traffic->window =
        rma_window_create(traffic->rma, traffic->window_bytes, traffic->local_bytes, error);
    if (!traffic->window)
        return false;
    const char *refusal = rma_window_refusal(traffic->window, traffic->plan.kind);
    if (refusal)
        return error_skip(error, "%s", refusal);
    assign_addresses(traffic->ends, traffic->origin_count, rma_window_local(traffic->window));
    assign_addresses(targets, target_count, rma_window_base(traffic->window));
    exchange_offsets(traffic, targets, target_count);
    return true;
}

static uint32_t *shuffled(size_t count, uint64_t seed)
{
    uint32_t *order = memory_new(count, sizeof *order);
    random_order(&seed, order, (uint32_t)count);
    return order;
}

size_t traffic_target_offset(const struct traffic *traffic, const struct traffic_end *end,
                             size_t item)
{
    size_t slot = traffic->slot_of ? traffic->slot_of[item] : item;
    return end->offset_bytes + slot * slot_bytes_of(&traffic->plan, end->moved_bytes, false);
}

static struct rma_list *list_for(const struct traffic *traffic, const struct traffic_end *end)
{
    size_t item_bytes = end->block.item_bytes, count = end->block.count;
    struct rma_piece *pieces = memory_new(count, sizeof *pieces);
    for (size_t i = 0; i < count; i++)
        pieces[i] =
            (struct rma_piece){i * item_bytes, traffic_target_offset(traffic, end, i), item_bytes};
    struct rma_list *list = rma_list_create(traffic->window, pieces, count);
    free(pieces);
    return list;
}

static void describe_ends(struct traffic *traffic, uint64_t seed)
{
    bool listed = traffic->plan.form == TRAFFIC_SCATTERED && traffic->plan.count > 1;
    if (listed && traffic->end_count > 0)
        traffic->slot_of = shuffled((size_t)traffic->plan.count, seed);
    for (int i = 0; i < traffic->end_count; i++) {
        struct traffic_end *end = &traffic->ends[i];
        struct traffic_block *block = &end->block;
        if (i >= traffic->origin_count)
            block->slot_of = traffic->slot_of;
        else if (rma_kind_is_atomic(traffic->plan.kind))
            continue;
        else if (listed)
            end->list = list_for(traffic, end);
        else
            end->shape = (struct rma_shape){
                block->item_bytes, {block->count, 1}, {block->slot_bytes}, {block->slot_bytes}};
        if (end->is_source)
            traffic_data_fill(block, &end->data);
    }
}

static struct rma_group *group_for(const struct traffic *traffic)
{
    int *peers = memory_new((size_t)traffic->end_count, sizeof *peers);
    for (int i = 0; i < traffic->end_count; i++)
        peers[i] = traffic->ends[i].peer;
    struct rma_group *group = rma_group_create_directed(
        traffic->window, peers, traffic->origin_count, peers + traffic->origin_count,
        traffic->end_count - traffic->origin_count);
    free(peers);
    return group;
}

struct traffic *traffic_create(struct run *run, const struct traffic_plan *plan)
{
    struct traffic *traffic = memory_new(1, sizeof *traffic);
    *traffic = (struct traffic){.plan = *plan, .team = run->team, .rma = run->rma};
    find_ends(traffic);
    if (!can_run(traffic, run->error) || !create_window(traffic, run->error)) {
        traffic_free(traffic);
        return NULL;
    }
    describe_ends(traffic, (uint64_t)run->settings->seed);
    traffic->group = plan->all_to_all ? NULL : group_for(traffic);
    traffic->notifications = memory_new((size_t)traffic->end_count, sizeof(MPI_Request));
    return traffic;
}

void traffic_free(struct traffic *traffic)
{
    if (!traffic)
        return;
    for (int i = 0; i < traffic->origin_count; i++)
        rma_list_free(traffic->ends[i].list);
    rma_group_free(traffic->group);
    rma_window_free(traffic->window);
    free(traffic->ends);
    free(traffic->slot_of);
    free(traffic->notifications);
    free(traffic->served_us);
    free(traffic);
}
