#include "preload/sites.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

/* A loop that does nothing but poll spends less than this between two calls, its language's
 * bindings included. A longer gap is work. */
enum { C_SPIN_NS = 50, FORTRAN_SPIN_NS = 200, PYTHON_SPIN_NS = 500 };

struct handles sites;
static int64_t site_count;

static const struct link_map *module_of(uintptr_t address)
{
    Dl_info info;
    struct link_map *module = NULL;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers */
    return dladdr1((void *)address, &info, (void **)&module, RTLD_DL_LINKMAP) ? module : NULL;
}

static bool is_inside_mpi(uintptr_t address)
{
    const struct link_map *module = module_of(address);
    return module && (module == module_of((uintptr_t)&sites) ||
                      strncmp(basename(module->l_name), "libmpi", strlen("libmpi")) == 0);
}

struct trace_site sites_describe(const struct handle *site)
{
    /* One byte back is inside the call instruction, and so on its line. */
    const struct link_map *module = module_of(site->key - 1);
    struct trace_site described = {.offset = module ? site->key - 1 - module->l_addr : 0};
    const char *name = !module ? "" : *module->l_name ? module->l_name : "/proc/self/exe";
    char *path = realpath(name, NULL);
    snprintf(described.function, sizeof described.function, "%s", (const char *)site->detail);
    snprintf(described.module, sizeof described.module, "%s", path ? path : name);
    free(path);
    return described;
}

static struct handle *add(struct trace_writer *writer, uintptr_t address, const char *function,
                          bool inside_mpi, int64_t spin_ns)
{
    int32_t number = handles_add(&sites, address, function);
    if (!number)
        return NULL;
    struct handle *site = &sites.entries[number];
    site->site.number = inside_mpi ? -1 : site_count++;
    if (!inside_mpi) {
        struct trace_site described = sites_describe(site);
        trace_write_site(writer, &described);
        site->site.spin_ns = strstr(described.module, "/mpi4py/") ? PYTHON_SPIN_NS : spin_ns;
    }
    return site;
}

struct outer_frame {
    uintptr_t address, stack;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *found)
{
    uintptr_t address = _Unwind_GetIP(context);
    if (is_inside_mpi(address))
        return _URC_NO_REASON;
    *(struct outer_frame *)found = (struct outer_frame){address, _Unwind_GetCFA(context)};
    return _URC_END_OF_STACK;
}

__attribute__((no_sanitize("address"))) static uintptr_t stack_word(const void *frame,
                                                                    int64_t depth_bytes)
{
    return *(const uintptr_t *)((const char *)frame + depth_bytes);
}

/* Unwinding takes microseconds. But a binding's frames have the same size each time, so it is done
 * once, to learn how far up the stack the program's return address lies. After that the word there
 * is believed whenever it is a known site of this function. */
static struct handle *find_beyond(struct trace_writer *writer, struct handle *binding,
                                  const char *function, const void *frame)
{
    const int64_t deepest_bytes = 8 * KIB;
    int64_t depth_bytes = binding->site.depth_bytes;
    struct handle *site = depth_bytes ? sites_at(stack_word(frame, depth_bytes), function) : NULL;
    if (site && site->site.number >= 0)
        return site;

    struct outer_frame outer = {0};
    _Unwind_Backtrace(visit_frame, &outer);
    depth_bytes = (int64_t)(outer.stack - sizeof outer.address - (uintptr_t)frame);
    bool is_there = depth_bytes > 0 && depth_bytes < deepest_bytes &&
                    stack_word(frame, depth_bytes) == outer.address;
    binding->site.depth_bytes = is_there ? depth_bytes : 0;
    site = sites_at(outer.address, function);
    return site ? site : add(writer, outer.address, function, false, FORTRAN_SPIN_NS);
}

struct handle *sites_resolve(struct trace_writer *writer, const char *function, const void *caller,
                             const void *frame)
{
    uintptr_t address = (uintptr_t)caller;
    struct handle *site = sites_at(address, function);
    if (!site)
        site = add(writer, address, function, is_inside_mpi(address), C_SPIN_NS);
    return site && site->site.number < 0 ? find_beyond(writer, site, function, frame) : site;
}
