#include "micro/traffic/one_sided.h"

bool one_sided_kind_has(int kind, enum axis axis)
{
    return !rma_kind_is_atomic(kind) || (axis != AXIS_SIZE && axis != AXIS_DATATYPE);
}

int64_t one_sided_size_bytes(int kind, const struct point *point)
{
    return rma_kind_is_atomic(kind) ? (int64_t)sizeof(uint64_t) : MAX(point->size_bytes, 0);
}

void one_sided_plan_pair(struct traffic_plan *plan, const struct point *point,
                         const struct pairing *pairing)
{
    bool paired = pairing->partner >= 0;
    plan->transfer_count = paired && pairing->sender ? plan->transfer_count : 0;
    plan->works = paired && pairs_works(point, pairing);
    plan->timed = plan->works && pairing->selected;
    plan->targets_wait = point->side != SIDE_SENDER;
}

int64_t one_sided_plan_datatype(struct traffic_plan *plan, struct run *run)
{
    const struct point *point = run->point;
    plan->form = TRAFFIC_STRIDED;
    plan->count = 1;
    if (point->datatype != DATATYPE_VECTOR || point->size_bytes <= point->segment_bytes)
        return one_sided_size_bytes(plan->kind, point);
    if (point->size_bytes % point->segment_bytes != 0) {
        error_skip(run->error, "the size is not a multiple of --segment");
        return -1;
    }
    if (point->strided == RMA_CONTIGUOUS)
        return point->size_bytes;
    plan->count = point->size_bytes / point->segment_bytes;
    return point->segment_bytes;
}

void one_sided_run(struct run *run, int kind)
{
    struct pairing pairing;
    if (!pairs_find(run, &pairing))
        return;
    struct traffic_transfer transfer = {.target = pairing.partner};
    struct traffic_plan plan = {.kind = kind, .transfers = &transfer, .transfer_count = 1};
    one_sided_plan_pair(&plan, run->point, &pairing);
    transfer.item_bytes = one_sided_plan_datatype(&plan, run);
    if (transfer.item_bytes >= 0)
        traffic_run(run, &plan);
}
