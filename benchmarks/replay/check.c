#include "replay/check.h"

#include <string.h>

static uint8_t byte_of(const struct checker *checker, int world_rank)
{
    return (uint8_t)(1 + ((uint64_t)world_rank + 31ULL * checker->iteration) % 255);
}

void check_prepare(const struct checker *checker)
{
    buffers_fill(&checker->transfers->buffers, SPACE_SENT, byte_of(checker, checker->rank));
}

enum action { SPOIL, FILL, COMPARE };

/* The first `bytes` of the data. */
static bool visit(enum action action, char *data, const struct layout *layout, int64_t bytes,
                  uint8_t byte)
{
    int64_t block_bytes = layout->block_bytes ? layout->block_bytes : bytes;
    for (; bytes > 0; bytes -= block_bytes, data += layout->stride_bytes) {
        int64_t count = MIN(bytes, block_bytes);
        if (action != COMPARE)
            memset(data, action == FILL ? byte : ~byte, count);
        else if ((uint8_t)*data != byte || memcmp(data, data + 1, count - 1) != 0)
            return false;
    }
    return true;
}

static bool visit_message(const struct checker *checker, const struct step *step,
                          enum action action)
{
    const struct layout *layout = &step->transfer->received[checker->sizes];
    struct trace_data matched = script_received(step);
    if (matched.peer < 0 || step->call->op == TRACE_PROBE || step->call->op == TRACE_MPROBE ||
        matched.bytes == 0)
        return true;
    int source = group_peer(checker->objects->all[step->group].group, matched.peer);
    return visit(action, step->transfer->in, layout, MIN(matched.bytes, layout->bytes),
                 byte_of(checker, source));
}

static bool visit_reduction(const struct checker *checker, const struct step *step,
                            enum action action)
{
    const struct group *group = checker->objects->all[step->group].group;
    const struct layout *layout = &step->transfer->received[checker->sizes];
    int64_t op = step->call->op;
    int members = op == TRACE_SCAN     ? group->comm.rank + 1
                  : op == TRACE_EXSCAN ? group->comm.rank
                                       : group->peers;
    uint8_t byte = 0;
    for (int member = 0; member < members; member++)
        byte ^= byte_of(checker, group_peer(group, member));
    int64_t count = layout->counts ? layout->counts[group->comm.rank] : layout->count;
    return members == 0 ||
           visit(action, step->transfer->in, layout, count * step->transfer->element_bytes, byte);
}

static bool visit_collective(const struct checker *checker, const struct step *step,
                             enum action action)
{
    const struct trace_shape *shape = trace_shape_of(step->call->op);
    const struct object *object = &checker->objects->all[step->group];
    const struct layout *layout = &step->transfer->received[checker->sizes];
    if (layout->bytes == 0)
        return true;
    if (shape->reduces)
        return visit_reduction(checker, step, action);

    bool is_from_root = shape->in.blocks == TRACE_ONE_BLOCK, right = true;
    int blocks = trace_exchange_of(step->call, &object->group->comm).in.count;
    for (int block = 0; block < blocks; block++) {
        int64_t source = is_from_root       ? step->call->out.peer
                         : shape->neighbors ? object->sources[block]
                                            : block;
        int64_t offset = layout->counts ? layout->offsets[block] : (int64_t)block * layout->count;
        if (source != MPI_PROC_NULL)
            right &= visit(action, step->transfer->in + offset, layout,
                           layout->counts ? layout->counts[block] : layout->count,
                           byte_of(checker, group_peer(object->group, source)));
    }
    return right;
}

static bool visit_step(const struct checker *checker, const struct step *step, enum action action)
{
    if (step->call->op <= TRACE_MRECV)
        return visit_message(checker, step, action);
    return !trace_shape_of(step->call->op) || visit_collective(checker, step, action);
}

void check_before(const struct checker *checker, const struct step *step)
{
    const struct layout *layout = &step->transfer->received[checker->sizes];
    if (step->call->flags & TRACE_IN_PLACE)
        check_fill(step->transfer->in, layout, byte_of(checker, checker->rank));
    else
        visit_step(checker, step, SPOIL);
}

bool check_after(const struct checker *checker, const struct step *step)
{
    return visit_step(checker, step, COMPARE);
}

void check_fill(char *data, const struct layout *layout, uint8_t byte)
{
    visit(FILL, data, layout, layout->bytes, byte);
}

bool check_holds(char *data, const struct layout *layout, uint8_t byte)
{
    return visit(COMPARE, data, layout, layout->bytes, byte);
}
