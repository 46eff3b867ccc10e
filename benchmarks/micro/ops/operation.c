#include "micro/ops/operation.h"

#include "micro/traffic/one_sided.h"

static bool one_sided_means(int operation, const struct point *point, enum axis axis)
{
    return one_sided_kind_has(operation, axis) &&
           (axis != AXIS_STRIDED || point->datatype == DATATYPE_VECTOR);
}

static const struct operation_family one_sided_family = {
    .name = rma_kind_name, .means = one_sided_means, .run = one_sided_run};

static const struct operation_family *const families[] = {&send_family, &one_sided_family,
                                                          &collective_family};

const struct operation_family *operation_family(int index, int *operation)
{
    for (int family = 0; family < COUNT_OF(families); family++)
        for (*operation = 0; families[family]->name(*operation); ++*operation)
            if (index-- == 0)
                return families[family];
    return NULL;
}

const char *operation_name(int index)
{
    int operation;
    const struct operation_family *family = operation_family(index, &operation);
    return family ? family->name(operation) : NULL;
}

const char *operation_lacks(int index)
{
    int operation;
    const struct operation_family *family = operation_family(index, &operation);
    return family && family->lacks ? family->lacks(operation) : NULL;
}

const struct operation_family *operation_find(struct run *run, int *operation)
{
    const char *lacks = operation_lacks(run->point->op);
    if (!lacks)
        return operation_family(run->point->op, operation);
    error_skip(run->error, "this MPI library lacks %s", lacks);
    return NULL;
}

static bool family_means(const struct point *point, enum axis axis, bool only_two_sided)
{
    int operation;
    const struct operation_family *family = operation_family(point->op, &operation);
    return !(only_two_sided && family == &one_sided_family) &&
           family->means(operation, point, axis);
}

bool operation_means(const struct point *point, enum axis axis)
{
    switch (axis) {
    case AXIS_ARRIVAL:
    case AXIS_COUNT:
    case AXIS_IN_FLIGHT:
    case AXIS_COMMUNICATORS:
    case AXIS_IN_PLACE:
    case AXIS_ROOT:
    case AXIS_REDUCE_TYPE:
    case AXIS_REDUCE_OP:
        return family_means(point, axis, true);
    case AXIS_PLACEMENT:
    case AXIS_PAIR:
    case AXIS_SIDE:
    case AXIS_DATATYPE:
    case AXIS_RMA:
    case AXIS_STRIDED:
    case AXIS_BUFFERS:
    case AXIS_SIZE:
        return family_means(point, axis, false);
    default:
        return true;
    }
}
