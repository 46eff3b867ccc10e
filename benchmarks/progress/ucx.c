#include "progress/ucx.h"

#include <dlfcn.h>

#include "base/base.h"

/* The start of ucp_worker_params_t and its constants, which are part of UCX's binary interface. */
struct worker_parameters {
    uint64_t field_mask;
    int thread_mode;
};

enum { FIELD_THREAD_MODE = 1, THREAD_MODE_SINGLE = 0, THREAD_MODE_SERIALIZED = 1 };

typedef int create_fn(void *context, struct worker_parameters *parameters, void **worker);
__attribute__((weak, visibility("default"))) create_fn ucp_worker_create;

static bool serializes;

void ucx_serialize_workers(void)
{
    serializes = true;
}

/* A plug-in that was loaded privately has a UCX that only it can see. */
static create_fn *next_definition(const void *caller)
{
    void *next = dlsym(RTLD_NEXT, "ucp_worker_create");
    Dl_info info;
    if (!next && dladdr(caller, &info))
        next = dlsym(dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "ucp_worker_create");
    return (create_fn *)next;
}

int ucp_worker_create(void *context, struct worker_parameters *parameters, void **worker)
{
    create_fn *create = next_definition(__builtin_return_address(0));
    if (!serializes || !(parameters->field_mask & FIELD_THREAD_MODE) ||
        parameters->thread_mode != THREAD_MODE_SINGLE)
        return create(context, parameters, worker);
    /* Changed in place, since the size of the whole depends on UCX's version. */
    parameters->thread_mode = THREAD_MODE_SERIALIZED;
    int status = create(context, parameters, worker);
    parameters->thread_mode = THREAD_MODE_SINGLE;
    return status;
}
