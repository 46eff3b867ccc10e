/* Every other function of the library's header. These are not recorded, but at
 * MPI_THREAD_SERIALIZED they too must exclude the helper thread. scripts/configure lists them all,
 * and the definitions of wrappers.c take the place of these weak ones.
 *
 * MPI's functions take at most 13 arguments, each an integer or a pointer, and those listed return
 * one. On Linux's calling conventions, passing on 13 words passes on any such arguments. */
#include "preload/assist.h"
#include "preload/nesting.h"

typedef intptr_t word;

#define WORDS                                                                                      \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l, word m
#define PASSED a, b, c, d, e, f, g, h, i, j, k, l, m

/* Not an argument, so that each exported function is only a store and a jump. */
static _Thread_local struct next *called __attribute__((tls_model("initial-exec")));

__attribute__((noinline)) static word pass_on(WORDS)
{
    word (*next)(WORDS) = nesting_next(called);
    struct helper *helper = assist_helper;
    if (nesting_is_inside || !helper)
        return next(PASSED);
    nesting_is_inside = true;
    helper_hold(helper);
    word result = next(PASSED);
    helper_release(helper);
    nesting_is_inside = false;
    return result;
}

#define STUB(symbol)                                                                               \
    __attribute__((weak)) EXPORTED word symbol(WORDS)                                              \
    {                                                                                              \
        static struct next next = {.name = #symbol};                                               \
        called = &next;                                                                            \
        return pass_on(PASSED);                                                                    \
    }
#define FUNCTION(name) STUB(name) STUB(P##name)
#include "mpi_functions.def"
