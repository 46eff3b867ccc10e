/* Every other function of the library's header. These are not recorded, but at
 * MPI_THREAD_SERIALIZED they too must exclude the helper thread. scripts/configure lists them all,
 * and the definitions of wrappers.c take the place of these weak ones.
 *
 * MPI's functions take at most 13 arguments, each an integer or a pointer, and those listed return
 * one. On Linux's calling conventions, passing on 13 words passes on any such arguments. Those
 * beyond the real ones lie in the caller's frame and must only be read, so the Makefile forbids
 * tail calls. */
#include "preload/assist.h"
#include "preload/nesting.h"

typedef intptr_t word;

#define WORDS                                                                                      \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k,        \
        word l, word m
#define PASSED a, b, c, d, e, f, g, h, i, j, k, l, m

__attribute__((noinline)) static word pass_on(WORDS, struct next *called)
{
    word (*next)(WORDS) = nesting_next(called);
    struct helper *helper = assist_hold();
    if (!helper)
        return next(PASSED);
    nesting_is_inside = true;
    word result = next(PASSED);
    helper_release(helper);
    nesting_is_inside = false;
    return result;
}

#define STUB(symbol)                                                                               \
    __attribute__((weak)) EXPORTED word symbol(WORDS)                                              \
    {                                                                                              \
        static struct next next = {.name = #symbol};                                               \
        return pass_on(PASSED, &next);                                                             \
    }
#define FUNCTION(name) STUB(name) STUB(P##name)
#include "mpi_functions.def"
