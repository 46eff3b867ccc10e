#include "micro/ops/operation.h"

#include "micro/traffic/one_sided.h"

static bool one_sided_means(int operation, const struct point *point, enum axis axis)
{
    (void)operation;
    if (axis == AXIS_STRIDED)
        return point->datatype == DATATYPE_VECTOR;
    return axis != AXIS_ARRIVAL && axis != AXIS_COUNT;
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
