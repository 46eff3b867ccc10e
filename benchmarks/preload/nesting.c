#include "preload/nesting.h"

#include <dlfcn.h>

_Thread_local bool nesting_is_inside __attribute__((tls_model("initial-exec")));

void *nesting_look_up(struct next *next)
{
    void *function = dlsym(RTLD_NEXT, next->name);
    next->function = function;
    return function;
}
