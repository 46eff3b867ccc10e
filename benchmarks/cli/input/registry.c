#include "cli/input/registry.h"

#define BENCHMARKS(X)                                                                              \
    X(pww)                                                                                         \
    X(polling)                                                                                     \
    X(busy_target)                                                                                 \
    X(fence)                                                                                       \
    X(aggregate)                                                                                   \
    X(strided)                                                                                     \
    X(schedule)                                                                                    \
    X(selftest)                                                                                    \
    X(stencil)                                                                                     \
    X(mg)                                                                                          \
    X(cg)                                                                                          \
    X(ft)                                                                                          \
    X(is)                                                                                          \
    X(spmv)                                                                                        \
    X(summa)                                                                                       \
    X(bspmm)                                                                                       \
    X(replay)

#define DECLARE(name) extern const struct benchmark name##_benchmark;
BENCHMARKS(DECLARE)

#define ADDRESS(name) &name##_benchmark,
static const struct benchmark *const benchmarks[] = {BENCHMARKS(ADDRESS)};

const struct benchmark *registry_get(int index)
{
    return index < COUNT_OF(benchmarks) ? benchmarks[index] : NULL;
}

const char *registry_name(int index)
{
    return registry_get(index) ? registry_get(index)->name : NULL;
}
